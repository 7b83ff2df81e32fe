"""What an agent or a proof is doing right now. It is kept beside the log, and decides nothing."""

from msgspec import Struct


class LiveCall(Struct, frozen=True):
    """A tool call, as it started."""

    time: float
    name: str
    target: str  # its command, its paths or its input: redacted, and cut short
    denied: bool = False


class Activity(Struct, frozen=True):
    host: str
    checkout: str | None
    calls: int = 0  # tool calls so far
    latest: tuple[LiveCall, ...] = ()  # oldest first
    changed: int = 0  # files so far
    files: tuple[str, ...] = ()  # the first of them
    stage: str | None = None  # of a proof
    tests: int = 0  # that have ended in its current run of the tests


def activity_key(run: str, effect: str) -> str:
    """Its name among the store's `meta`."""
    return f"activity:{run}:{effect}"
