"""The commands that touch a run's files."""

from pathlib import Path
from typing import Any

from handrail.cli.flags.commands import RUN, Commands


def add_to(commands: Commands) -> None:
    _which_work(commands.add("diff", "take", "print a run's changes"))
    commands.flag("--stat", "list the files, with counts of their changed lines")

    arg = commands.add("apply", "take", "bring a run's changes into the working tree")
    _which_work(arg)
    arg("--branch", metavar="NAME", help="commit them onto the starting HEAD instead")
    arg(
        "--branches", metavar="PREFIX", help="make PREFIX/KEY for each unmerged lane that succeeded"
    )
    arg("-m", "--message", metavar="TEXT", help="the commit's (default: task, summary and proof)")
    commands.flag("--include-uncommitted", "also commit the uncommitted files that the run had")
    arg("--repo", type=Path, help="the repository's path, if it is not where the run started")
    commands.flag("--partial", "take the last checkpoint of a run or lane that has not succeeded")

    arg = commands.add("gc", "take", "remove old runs that have ended, and idle checkouts")
    arg("--older-than", default="30d", metavar="AGE", help="(default: 30d)")
    commands.flag("--dry-run", "say what would go")


def _which_work(arg: Any) -> None:
    arg("run", metavar="RUN", help=RUN)
    arg("--lane", metavar="KEY", help="one lane's result, by its key or as STEP[KEY]")
    arg("--step", metavar="ID", help="an attempt at this step, accepted or not")
    arg("--attempt", type=int, metavar="N", help="(default: the last one that changed files)")
