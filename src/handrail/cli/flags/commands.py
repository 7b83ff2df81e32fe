"""Declaring a command, and the flags that many share."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

RUN = "a run's id, a unique prefix of it, or `last`"
AGENT = "NAME[:MODEL]: an entry of `agents` or a provider (default: $HANDRAIL_AGENT)"


class Commands:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._all = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def add(self, name: str, module: str, summary: str, *, store: bool = True) -> Any:
        """Handled by the function `name` in `module`. Gives the way to add its arguments."""
        self._last = self._all.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        self._last.set_defaults(module=module)
        if store:
            shared = self._last.add_argument_group("many machines").add_argument
            shared("--store", metavar="URL", help="postgresql://... ($HANDRAIL_STORE)")
            shared("--engine", metavar="URL", help="temporal://HOST:PORT ($HANDRAIL_ENGINE)")
            shared("--remote", metavar="GIT_URL", help="carries commits ($HANDRAIL_REMOTE)")
        return self._last.add_argument

    def flag(self, name: str, summary: str) -> None:
        self._last.add_argument(name, action="store_true", help=summary)

    def budget(self) -> None:
        summary = "a limit for calls, tokens, usd or time; `none` lifts it"
        self._last.add_argument(
            "--budget", action="append", default=[], metavar="NAME=LIMIT", help=summary
        )

    def inputs(self) -> None:
        add = self._last.add_argument
        add("-i", "--input", action="append", default=[], metavar="KEY=VALUE", help="or KEY=@FILE")
        add("--inputs", type=Path, metavar="FILE", help="inputs as YAML or JSON")

    def run_flags(self, *, for_audit: bool = False, for_rerun: bool = False) -> None:
        """Those that change a contract for one run."""
        several = partial(self._last.add_argument, action="append", default=[])
        if not for_audit:
            several("--copy", metavar="GLOB", help="also bring these ignored files into checkouts")
            several("--setup", metavar="COMMAND", help="prepare each checkout with this")
        several("--pass-env", metavar="NAME", help="give this variable to agents and commands")
        self.budget()
        if not for_rerun:
            summary = "start from this revision, not the working tree"
            self._last.add_argument("--from", dest="from_", metavar="REV", help=summary)
            self.flag("--reuse", "take the answers of unchanged calls from any stored run")

    def driving(self) -> None:
        self.flag("--json", "print the result as one JSON object")
        self.flag("--no-input", "never prompt; a question ends the command with exit code 3")
        self.flag("--wait", "sleep until a provider's limit ends or a reply comes, and go on")
        self.flag("--detach", "on Temporal: print the run's id and return")
