"""Runs that no longer need a person, though their logs end badly. This is kept beside the log."""

from msgspec import json

from handrail.store.base import RunRow, Store


def dismiss(store: Store, run: str, why: str) -> None:
    """It holds until the run next does something."""
    store.set_meta(f"dismissed:{run}", json.encode([store.find(run).updated, why]).decode())


def why_dismissed(store: Store, row: RunRow) -> str | None:
    noted = store.meta(f"dismissed:{row.id}") or "[null, null]"
    updated, why = json.decode(noted, type=tuple[float | None, str | None])
    return why if updated == row.updated else None
