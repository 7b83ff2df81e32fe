"""The commands that prepare a repository and a machine."""

from pathlib import Path

from handrail.cli.flags.commands import Commands


def add_to(commands: Commands) -> None:
    arg = commands.add("init", "init", "write a starter contract and a scenario", store=False)
    arg("file", nargs="?", type=Path, default=Path("handrail.yaml"), metavar="FILE")

    commands.add("doctor", "doctor", "say which agents work here, and what to fix", store=False)
    commands.flag("--json", "print JSON")

    arg = commands.add("completion", "completion", "print a shell's completion script", store=False)
    arg("shell", choices=("bash", "zsh", "fish"))
