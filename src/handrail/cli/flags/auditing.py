"""The flags of `audit`."""

from pathlib import Path

from handrail.cli.flags.commands import AGENT, Commands


def add_to(commands: Commands) -> None:
    arg = commands.add("audit", "audit", "audit each package of a repository, in parallel")
    arg("path", nargs="?", type=Path, default=Path(), metavar="PATH")
    arg("--agent", help=f"{AGENT}; without one, `static`, which uses no model")
    arg("--scope", action="append", default=[], metavar="GLOB", help="audit these folders")
    commands.flag("--list", "print the scopes, and call nothing")
    arg("--task", metavar="TEXT", help="replace the question")
    arg("--jobs", type=int, default=4, help="agents at once (default: 4)")
    arg("--retries", type=int, default=1, help="for each scope (default: 1)")
    arg("--timeout", help="of each call, as 90s or 2h (default: 30m)")
    arg("--max-failure-rate", type=float, default=0.25, help="fail above this (default: 0.25)")
    commands.flag("--fail-fast", "start no more scopes once the audit is sure to fail")
    arg("--out", type=Path, metavar="DIR", help="for the reports (default: the run's folder)")
    arg("--format", action="append", default=[], help="also write any of sarif,junit,html")
    arg("--key", help="a second audit with this key joins the first")
    commands.driving()
