"""`handrail completion`: a script made from the parser itself, so the two cannot drift apart."""

import argparse

import shtab

from handrail.cli.flags import Flags
from handrail.cli.parser import build


def flags(add: Flags) -> None:
    add("shell", choices=("bash", "zsh", "fish"))


def main(args: argparse.Namespace) -> int:
    parser = build()
    _offer_files(parser)
    print(shtab.complete(parser, args.shell))
    return 0


def _offer_files(parser: argparse.ArgumentParser) -> None:
    """Wherever the parser lists no choices, as a shell does for a program that it does not know."""
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                _offer_files(command)
        elif action.nargs != 0 and not action.choices:
            action.complete = shtab.FILE  # type: ignore[attr-defined]
