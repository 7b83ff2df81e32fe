"""Holding a log against what the core decides now, from the same inputs."""

from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec.json import encode

from handrail.core.machine import Machine
from handrail.records.events import Entry, StepFinished
from handrail.records.inputs import Input, Retired


class Difference(NamedTuple):
    seq: int
    logged: Entry | None
    replayed: Entry | None


def feed_and_compare(machine: Machine, log: Iterable[Entry]) -> Difference | None:
    """Feed the machine the log's inputs, up to the first entry that it would not have written."""
    expected: deque[Entry] = deque()
    seq = 0
    for logged in log:
        seq = logged.seq
        if isinstance(logged.event, Input) and not (expected or isinstance(logged.event, Retired)):
            expected += machine.feed(logged.event, logged.time).entries
        replayed = expected.popleft() if expected else None
        if replayed is None or (
            replayed.event is not logged.event and decision(replayed) != decision(logged)
        ):
            if replayed:
                replayed.seq = seq
            return Difference(seq, logged, replayed)
    return Difference(seq + 1, None, expected[0]) if expected else None


def decision(entry: Entry) -> tuple[Any, ...]:
    """What must stay the same. Hints and details are for people, and may be reworded."""
    event = entry.event
    cause = getattr(event, "failure", None) or getattr(event, "error", None)
    return (
        type(event),
        entry.step,
        entry.attempt,
        getattr(event, "effect", None),
        getattr(event, "status", None),
        cause and cause.code,
        getattr(event, "tree", None),
        getattr(event, "purpose", None) or getattr(event, "kind", None),
        encode(event.output) if isinstance(event, StepFinished) else None,
    )
