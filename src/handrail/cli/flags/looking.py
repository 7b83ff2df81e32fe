"""The commands that show runs."""

from pathlib import Path

from handrail.cli.flags.commands import RUN, Commands


def add_to(commands: Commands) -> None:
    arg = commands.add("runs", "look", "list runs, newest first")
    commands.flag("--attention", "only those that need a person, each with its cause and command")
    arg("--status", action="append", default=[], help="only those with it, as failed,paused")
    commands.flag("--dead", "only those with dead letters")
    arg("--limit", type=int, default=50, help="0 lists all (default: 50)")
    commands.flag("--json", "print a JSON list")

    arg = commands.add("show", "show", "show a run, or each attempt at one of its steps")
    arg("run", metavar="RUN", help=RUN)
    arg("step", nargs="?", metavar="STEP", help="as fix or each[KEY].fix; or a lane")
    arg("--html", type=Path, metavar="FILE", help="write one self-contained page")
    commands.flag("--markdown", "print a pull request's body, for the run or a lane")
    commands.flag("--json", "print one JSON object")

    arg = commands.add("watch", "watch", "show what the running agents are doing")
    arg("run", nargs="?", metavar="RUN", help=f"{RUN} (default: all that are running)")
    commands.flag("--once", "print it once, and return")
    commands.flag("--json", "print it once, as a JSON list")

    commands.add("events", "look", "print a run's log as JSON Lines")(
        "run", metavar="RUN", help=RUN
    )
    commands.flag("--follow", "go on printing until the run ends or waits")

    arg = commands.add("ui", "ui", "serve a read-only web view of the runs, on loopback")
    arg("--port", type=int, default=0, help="(default: any that is free)")
