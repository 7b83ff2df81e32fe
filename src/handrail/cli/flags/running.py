"""The commands that start a run or take it further."""

from pathlib import Path

from handrail.cli.flags.commands import AGENT, RUN, Commands


def add_to(commands: Commands) -> None:
    arg = commands.add("run", "drive", "run a contract")
    arg(
        "workflow",
        metavar="WORKFLOW",
        help="a file, .handrail/NAME.yaml by its name, or a built-in",
    )
    commands.inputs()
    arg("--repo", type=Path, default=Path(), help="the folder to work on (default: this one)")
    arg("--agent", help=AGENT)
    arg("--key", help="a second run with this key joins or reports the first")
    commands.run_flags()
    commands.flag("--apply", "if it succeeds, bring its diff into the working tree")
    commands.driving()

    arg = commands.add("rerun", "drive", "run it again as edited, and pay only for what changed")
    arg("run", metavar="RUN", help=RUN)
    arg("--contract", metavar="FILE", help="(default: the run's own file, read again)")
    commands.inputs()
    arg("--again", action="append", default=[], metavar="STEP", help="reuse nothing for this step")
    # Under another name, since $HANDRAIL_AGENT must not replace the agent that the run had.
    arg("--agent", dest="other_agent", metavar="AGENT", help="(default: the run's own)")
    commands.run_flags(for_rerun=True)
    commands.flag("--dry-run", "say which calls would be reused, and run nothing")
    commands.driving()

    arg = commands.add("resume", "drive", "go on with a run that was interrupted or paused")
    arg("run", metavar="RUN", help=RUN)
    commands.budget()
    commands.driving()

    arg = commands.add("retry", "drive", "give a run's dead letters new retries")
    arg("run", metavar="RUN", help=RUN)
    arg("--patch", type=Path, metavar="FILE", help="your own patch, as the next attempt")
    arg("--step", metavar="ID", help="the step that the patch is for, if several failed")
    commands.budget()
    commands.driving()

    arg = commands.add("answer", "drive", "reply to a run's question, and go on")
    arg("run", metavar="RUN", help=RUN)
    arg("value", metavar="VALUE", help="text, or JSON for a reply of several fields")
    arg("--step", metavar="ID", help="the step that asks, if several do")
    commands.driving()

    commands.add("cancel", "drive", "stop a run, and compensate")("run", metavar="RUN", help=RUN)
    commands.driving()
