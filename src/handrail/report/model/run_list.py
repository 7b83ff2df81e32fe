"""Choosing runs for a list."""

from collections.abc import Collection
from itertools import islice

from handrail.store.base import RunRow, Store

STATUSES = ("running", "needs_input", "paused", "interrupted", "failed", "cancelled", "succeeded")


def runs_with(
    store: Store, *, statuses: Collection[str], dead: bool, limit: int | None
) -> list[tuple[RunRow, str]]:
    """Newest first, each with its status. No row says "interrupted", so this is not left to SQL."""
    rows = store.runs(limit=None if statuses else limit, dead=dead)
    listed = ((row, store.status(row)) for row in rows)
    return list(islice((each for each in listed if not statuses or each[1] in statuses), limit))
