"""Declaring a command, and the flags that many share."""

import argparse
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

    def driving(self) -> None:
        self.flag("--json", "print the result as one JSON object")
        self.flag("--no-input", "never prompt; a question ends the command with exit code 3")
        self.flag("--wait", "sleep until a provider's limit ends or a reply comes, and go on")
        self.flag("--detach", "on Temporal: print the run's id and return")
