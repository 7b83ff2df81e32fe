"""The commands that touch a run's files."""

from pathlib import Path

from handrail.cli.flags.commands import RUN, Commands


def add_to(commands: Commands) -> None:
    commands.add("diff", "take", "print a run's changes")("run", metavar="RUN", help=RUN)

    arg = commands.add("apply", "take", "bring a run's changes into the working tree")
    arg("run", metavar="RUN", help=RUN)
    arg("--branch", metavar="NAME", help="commit them onto the starting HEAD instead")
    arg("--repo", type=Path, help="with --remote: the repository's path on this machine")
    commands.flag("--partial", "take the last checkpoint of a run that has not succeeded")

    arg = commands.add("gc", "take", "remove old runs that have ended, and idle checkouts")
    arg("--older-than", default="30d", metavar="AGE", help="(default: 30d)")
    commands.flag("--dry-run", "say what would go")
