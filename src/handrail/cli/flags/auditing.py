"""The flags of `audit`."""

from pathlib import Path

from handrail.cli.flags.commands import AGENT, Commands


def add_to(commands: Commands) -> None:
    arg = commands.add("audit", "audit", "audit each package of a repository, in parallel")
    arg("path", nargs="?", type=Path, default=Path(), metavar="PATH")
    arg("--agent", help=f"{AGENT}; without one, `static`, which uses no model")
    arg("--scope", action="append", default=[], metavar="GLOB", help="audit these folders")
    arg("--exclude", action="append", default=[], metavar="GLOB", help="leave these paths out")
    arg("--since", metavar="REV", help="only the scopes touched since the branch left REV")
    commands.flag("--list", "print the scopes, their sizes and what is left out; call nothing")
    arg("--task", metavar="TEXT", help="replace the question")
    commands.flag("--verify", "have a second agent try to refute each finding")
    arg("--verify-agent", metavar="NAME[:MODEL]", help="--verify, by another agent than --agent")
    arg("--baseline", type=Path, metavar="FILE", help="an earlier summary.json, to compare with")
    arg("--fail-on", choices=("new", "any"), help="exit with 1 on such findings")
    arg("--jobs", type=int, default=4, help="agents at once (default: 4)")
    arg("--retries", type=int, default=1, help="for each scope (default: 1)")
    arg("--timeout", help="of each call, as 90s or 2h (default: 30m)")
    arg("--max-failure-rate", type=float, default=0.25, help="fail above this (default: 0.25)")
    commands.flag("--fail-fast", "start no more scopes once the audit is sure to fail")
    arg("--out", type=Path, metavar="DIR", help="for the reports (default: the run's folder)")
    arg("--format", action="append", default=[], help="also write sarif,junit,html,tickets")
    arg("--key", help="a second audit with this key joins the first")
    commands.run_flags(for_audit=True)
    commands.driving()
