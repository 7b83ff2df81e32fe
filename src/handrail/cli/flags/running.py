"""The commands that start a run or take it further."""

from pathlib import Path

from handrail.cli.flags.commands import AGENT, RUN, Commands


def add_to(commands: Commands) -> None:
    arg = commands.add("run", "drive", "run a contract")
    arg("workflow", metavar="WORKFLOW", help="a file, or the name of a built-in contract")
    arg("-i", "--input", action="append", default=[], metavar="KEY=VALUE", help="or KEY=@FILE")
    arg("--inputs", type=Path, metavar="FILE", help="inputs as YAML or JSON")
    arg("--repo", type=Path, default=Path(), help="the folder to work on (default: this one)")
    arg("--agent", help=AGENT)
    arg("--key", help="a second run with this key joins or reports the first")
    commands.flag("--apply", "if it succeeds, bring its diff into the working tree")
    commands.driving()

    for name, summary in (
        ("resume", "go on with a run that was interrupted or paused"),
        ("retry", "give a run's dead letters new retries"),
    ):
        arg = commands.add(name, "drive", summary)
        arg("run", metavar="RUN", help=RUN)
        limit = "a new limit for calls, tokens, usd or time; `none` lifts it"
        arg("--budget", action="append", default=[], metavar="NAME=LIMIT", help=limit)
        commands.driving()

    arg = commands.add("answer", "drive", "reply to a run's question, and go on")
    arg("run", metavar="RUN", help=RUN)
    arg("value", metavar="VALUE", help="text, or JSON for a reply of several fields")
    arg("--step", metavar="ID", help="the step that asks, if several do")
    commands.driving()

    commands.add("cancel", "drive", "stop a run, and compensate")("run", metavar="RUN", help=RUN)
    commands.driving()
