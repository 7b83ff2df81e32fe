"""The flags of `prove`."""

from pathlib import Path

from handrail.cli.flags.commands import Commands


def add_to(commands: Commands) -> None:
    arg = commands.add("prove", "prove", "check that the tests prove a change, with no agent")
    arg("--base", metavar="REV", help="compare with this (default: where the branch began)")
    arg("--test", metavar="CMD", help="runs the tests (default: `test` in the settings)")
    arg("--repo", type=Path, default=Path(), metavar="DIR", help="(default: this folder)")
    many = {"action": "append", "default": []}
    arg("--allow", **many, metavar="DOUBT", help="accept this kind of doubt")
    arg("--known-failure", **many, metavar="GLOB", help="tests with such a name may fail")
    arg("--report", **many, metavar="GLOB", help="JUnit XML files, for a runner that is not known")
    arg("--timeout", help="of each run of the tests, as 90s or 2h (default: 30m)")
    arg("--copy", **many, metavar="PATH", help="an ignored file or folder that the tests need")
    arg("--setup", **many, metavar="CMD", help="installs the dependencies in a checkout")
    arg("--pass-env", **many, metavar="NAME", help="a variable that the tests need")
    commands.flag("--json", "print the proof as one JSON object")
    commands.flag("--markdown", "print the proof as Markdown, for a pull request")
