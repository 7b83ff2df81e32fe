"""Who must undo a `once` command that several runs rely on.

A run that takes the recorded outcome joins those who rely on it. A run that would compensate
leaves them instead, and only the last to leave runs the compensation. So it runs at most once,
and never under a run that has succeeded or may still go on.
"""

from typing import Literal

import msgspec

from handrail.store.base import OnceRow, Store

State = Literal["stands", "undoing", "undone"]


class _Record(msgspec.Struct):
    relying: dict[str, str]  # each step's idempotency key, and its run
    state: State = "stands"


class Debt:
    """Of one execution, which goes by the idempotency key that it had. Safe across processes."""

    def __init__(self, store: Store, row: OnceRow) -> None:
        self._store, self._name = store, f"debt:{row.owner}"
        self._unshared = _Record({row.owner: row.run})

    @property
    def state(self) -> State:
        return self._read()[1].state

    def join(self, key: str, run: str, *, vouched: bool = False) -> State:
        """Only while it stands, or if a person has `vouched` that it does."""
        while True:
            stored, record = self._read()
            if record.state != "stands" and not vouched:
                return record.state
            joined = _Record(record.relying | {key: run})
            if joined == record or self._swap(stored, joined):
                return "stands"

    def leave(self, key: str) -> str | None:
        """Gives a run that it is left to. With none, the caller must now undo it."""
        while True:
            stored, record = self._read()
            others = {each: run for each, run in record.relying.items() if each != key}
            left = _Record(others, record.state) if others else _Record(record.relying, "undoing")
            if self._swap(stored, left):
                return next(iter(others.values()), None)

    def settle(self) -> None:
        """The record stays, since the logs of those who left do not say that it was undone."""
        stored, record = self._read()
        self._swap(stored, _Record(record.relying, "undone"))

    def _read(self) -> tuple[str, _Record]:
        stored = self._store.meta(self._name) or ""
        return stored, msgspec.json.decode(stored, type=_Record) if stored else self._unshared

    def _swap(self, stored: str, new: _Record) -> bool:
        return self._store.swap_meta(self._name, stored, msgspec.json.encode(new).decode())
