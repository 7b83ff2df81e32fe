"""Clearing old runs and idle checkouts away."""

import shutil
import time
from contextlib import suppress

from handrail.records.events import ENDED
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.runs.results import workspace_of
from handrail.store.base import Store, StoreError
from handrail.system.process import end_orphans
from handrail.system.text import say
from handrail.workspace import collect_garbage


def make_room(settings: Settings) -> None:
    """Remove idle checkouts without the store, which does not even open on a full disk."""
    with suppress(HandrailError, OSError):  # `collect` tries again, and reports
        collect_garbage(settings.home)


def collect(settings: Settings, store: Store, age: float, *, dry_run: bool = False) -> list[str]:
    """Remove the runs that ended more than `age` seconds ago, and idle checkouts."""
    removed, cutoff = [], time.time() - age
    for row in store.runs():
        if row.status not in ENDED or not row.settled or row.updated > cutoff:
            continue
        with store.hold(row.id) as held:
            if not held or store.runs(id=row.id) != [row]:
                continue
            try:
                if store.inbox(row.id):
                    continue
                had_files = store.start(row.id)[0].snapshot
            except StoreError as error:
                say(f"warning: {error}; it is kept")
                continue
            if had_files and row.engine == "temporal" and not settings.remote:
                say(f"warning: run {row.id} is kept; give --remote to remove its files too")
                continue
            removed.append(row.id)
            if not dry_run:  # the log goes last, so that the next gc finishes one that was cut off
                end_orphans(settings.scratch(row.id))
                shutil.rmtree(settings.folder(row.id), ignore_errors=True)
                if had_files:
                    workspace_of(settings, row.id, row.repo).forget()
                store.delete(row.id)
    if not dry_run:
        collect_garbage(settings.home)
    return removed
