"""Feeding a run's logged inputs to the core, to confirm the transitions that the log holds."""

from collections import deque
from typing import NamedTuple

import msgspec

from handrail.contract.building.build import rebuild
from handrail.core.machine import Machine
from handrail.records.events import Entry
from handrail.records.inputs import Input
from handrail.store.base import Store

_ENTRY = msgspec.json.Decoder(Entry | None)


class Difference(NamedTuple):
    seq: int
    logged: Entry | None
    replayed: Entry | None


def replay(store: Store, run: str) -> Difference | None:
    """The first entry that differs. It starts no process."""
    start, _ = store.start(run)
    workflow = rebuild(start.document, start.agent)
    machine = Machine(run, start, workflow, lambda e, name: store.evidence(run, e).get(name, ""))
    expected: deque[Entry] = deque()
    seq = 0
    for seq, logged in enumerate(store.entries(run), 1):
        if isinstance(logged.event, Input) and not expected:
            expected += machine.feed(logged.event, logged.time).entries
        replayed = expected.popleft() if expected else None
        if replayed:
            replayed.seq = seq
        if _as_stored(replayed) != msgspec.json.encode(logged):
            return Difference(seq, logged, replayed)
    return Difference(seq + 1, None, expected[0]) if expected and seq > 1 else None


def _as_stored(entry: Entry | None) -> bytes:
    """Reading the log turns a whole number into a float where the record says float."""
    return msgspec.json.encode(_ENTRY.decode(msgspec.json.encode(entry)))
