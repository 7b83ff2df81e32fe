"""A short timeout that cannot run out before a slow machine has got to the point of the test."""

import time
from types import SimpleNamespace

_PATIENCE_SECONDS = 90  # after which it starts anyway, so that the test fails and does not hang


def hold_clock(monkeypatch, module, *, until):
    """The monotonic clock of that one module stands still until `until()` is true."""
    held_at, starts = time.monotonic(), []

    def monotonic():
        if not starts and (until() or time.monotonic() > held_at + _PATIENCE_SECONDS):
            starts.append(time.monotonic())
        return held_at + (time.monotonic() - starts[0] if starts else 0)

    monkeypatch.setattr(f"{module}.time", SimpleNamespace(monotonic=monotonic))
