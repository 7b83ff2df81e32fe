"""The commands that prepare a repository and a machine."""

from pathlib import Path

from handrail.cli.flags.commands import Commands

_REPO = "the repository (default: this folder)"


def add_to(commands: Commands) -> None:
    arg = commands.add(
        "init", "init", "write this repository's settings and a contract", store=False
    )
    arg("file", nargs="?", type=Path, metavar="FILE", help="the contract (default: handrail.yaml)")
    arg("--from", dest="from_", metavar="NAME", help="copy this built-in to .handrail/NAME.yaml")
    arg("--repo", type=Path, default=Path(), metavar="DIR", help=_REPO)

    summary = "say which agents work here, and try the repository's test command"
    arg = commands.add("doctor", "doctor", summary, store=False)
    arg("--repo", type=Path, default=Path(), metavar="DIR", help=_REPO)
    commands.flag("--json", "print JSON")

    arg = commands.add("completion", "completion", "print a shell's completion script", store=False)
    arg("shell", choices=("bash", "zsh", "fish"))
