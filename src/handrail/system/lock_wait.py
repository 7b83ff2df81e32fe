"""Waiting for a lock that another run holds. Nobody gives up, but a long wait is explained."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from handrail.system.text import say

_QUIET_SECONDS = 10


@contextmanager
def waiting_for(what: str) -> Iterator[None]:
    timer = threading.Timer(_QUIET_SECONDS, _explain, [what])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@cache  # so it is said once, however many lanes wait
def _explain(what: str) -> None:
    say(f"Waiting for {what}. If you stopped a run with Ctrl-Z, let it go on (fg), or end it.")
