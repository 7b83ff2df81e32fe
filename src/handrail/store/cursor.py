"""Following a log as it grows."""

from collections.abc import Iterator
from itertools import chain, islice

from handrail.records.events import Entry
from handrail.store.base import Store


class Cursor:
    """Gives each entry once. If the run is adopted meanwhile, it starts again with entry 1."""

    def __init__(self, store: Store, run: str, seq: int = 0) -> None:
        self._store, self._run = store, run
        self.seq = seq  # of the last entry that it gave
        self._adoptions = store.adoptions(run)

    @property
    def retells(self) -> bool:
        """Whether the last entry is adoption's account of what had happened already."""
        return bool(self._adoptions) and self.seq <= self._adoptions[-1]

    def new_entries(self) -> Iterator[Entry]:
        entries = self._store.entries(self._run, self.seq)
        first = list(islice(entries, 1))  # read before the check, so that it vouches for them
        if (adoptions := self._store.adoptions(self._run)) != self._adoptions:
            self._adoptions, first, entries = adoptions, [], self._store.entries(self._run)
        for entry in chain(first, entries):
            self.seq = entry.seq
            yield entry
