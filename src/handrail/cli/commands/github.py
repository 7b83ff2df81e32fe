"""`handrail github`: the three parts of a night. They are apart so that agents get no token."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TypeVar

import msgspec

from handrail.cli.flags import AGENT, Flags
from handrail.cli.run_flags import options_of
from handrail.github import inbox, night, outbox
from handrail.records.failures import HandrailError
from handrail.system.redaction import Redactor
from handrail.system.text import say

T = TypeVar("T", inbox.Thread, outbox.Post)


def flags(add: Flags) -> None:
    summary = "what is asked, from GitHub; then the runs; then pull requests and comments"
    add("part", choices=("read", "work", "post"), help=summary)
    add("--agent", help=AGENT)
    add.budget()
    add("--pass-env", action="append", default=[], metavar="NAME", help="as for `run`")
    add.many_machines()


def main(args: Namespace) -> int:
    """Each part prints JSON Lines for the next."""
    options = options_of(args) | {"repo": Path()}
    if args.part == "read":
        for thread in inbox.threads():
            _print(thread)
        return 0
    if args.part == "work":
        return _for_each(inbox.Thread, lambda thread: night.work_on(thread, options))
    return _for_each(outbox.Post, lambda post: outbox.send(post, Path()))


def _for_each(shape: type[T], act: Callable[[T], object]) -> int:
    """One that fails holds up no other."""
    try:
        items, code = msgspec.json.Decoder(shape).decode_lines(sys.stdin.buffer.read()), 0
    except (msgspec.DecodeError, UnicodeError) as error:
        raise HandrailError(f"stdin is not what the part before this one prints: {error}") from None
    for item in items:
        try:
            with redirect_stdout(sys.stderr):  # a Python agent may print
                result = act(item)
        except HandrailError as error:
            say(Redactor.from_environment().redact(f"error: #{item.number}: {error}"))
            code = 1
        else:
            if result:
                _print(result)
    return code


def _print(item: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(item) + b"\n")
    sys.stdout.buffer.flush()
