"""Feeding a run's logged inputs to the core, to confirm the transitions that the log holds."""

from functools import partial

from handrail.contract.building.build import workflow_of
from handrail.core.machine import Machine
from handrail.engines.comparison import Difference, feed_and_compare
from handrail.store.base import Store


def replay(store: Store, run: str) -> Difference | None:
    """The first entry that differs, or is missing. It starts no process."""
    row, last = store.find(run), store.last_seq(run)  # in this order, since the run may be live
    start, _ = store.start(run)
    if last == 1 and row.updated == row.created:
        return None  # it has yet to be driven
    machine = Machine(run, start, workflow_of(start), partial(store.evidence_named, run))
    if difference := feed_and_compare(machine, store.entries(run, until=last)):
        return difference
    # The run's row is written with its last entry, so it knows of a tail that the log has lost.
    (final,) = store.entries(run, last - 1, until=last)
    is_cut = final.time < row.updated or (
        final.time == row.updated and machine.announced.status != row.status
    )
    return Difference(last + 1, None, None) if is_cut else None
