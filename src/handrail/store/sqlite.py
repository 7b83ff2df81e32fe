"""The embedded store: one SQLite file, and a lock file for each run."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from handrail.store.base import Store, StoreError
from handrail.system.text import say

_BUSY_SECONDS = 5  # after which the wait is explained


class SqliteStore(Store):
    def __init__(self, home: Path) -> None:
        path = home / "handrail.db"
        self.name, self._locks, self._turn = str(path), home / "locks", threading.RLock()
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._locks.mkdir(mode=0o700, exist_ok=True)
            # Switching to WAL does not wait for other writers, so processes take turns at it.
            with self._locked("store", fcntl.LOCK_EX):
                if not path.exists():
                    path.touch(0o600)
                self._db = sqlite3.connect(
                    path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
                )
                self._query("PRAGMA journal_mode = WAL")
                self._query("PRAGMA synchronous = FULL")
                self._query("PRAGMA fullfsync = ON")  # a plain fsync on macOS stops at the cache
                if not self._query("SELECT 1 FROM sqlite_master"):
                    self._create_tables("INTEGER")
        except (OSError, sqlite3.Error) as error:
            raise self._explained(error) from None
        self._check_format()

    def _query(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        """Waits for another writer however long it takes: giving up could lose an answer."""
        with self._turn:
            told = False
            while True:
                try:
                    return self._db.execute(sql, values).fetchall()
                except sqlite3.Error as error:
                    if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                        raise self._explained(error) from None
                if not told:
                    told = True
                    say(
                        f"Waiting for another process that is writing to {self.name}. "
                        "If you stopped one with Ctrl-Z, let it go on (fg), or end it."
                    )

    def _insert(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        try:
            self._db.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self._explained(error) from None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._turn:
            self._query("BEGIN IMMEDIATE")
            try:
                yield
                self._query("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._query("ROLLBACK")

    def hold(self, run: str) -> Any:
        return self._locked(run, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def is_held(self, run: str) -> bool:
        with self._locked(run, fcntl.LOCK_SH | fcntl.LOCK_NB) as free:
            return not free

    def delete(self, run: str) -> None:
        super().delete(run)
        for lock in (self._locks / run, *self._locks.glob(f"tests:{run}:*")):
            lock.unlink(missing_ok=True)

    def close(self) -> None:
        with self._turn:
            self._db.close()

    @contextmanager
    def _locked(self, name: str, how: int) -> Iterator[bool]:
        try:
            file = os.open(self._locks / name, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise self._explained(error) from None
        try:
            try:
                fcntl.flock(file, how)
                taken = True
            except BlockingIOError:
                taken = False
            yield taken
        finally:
            os.close(file)

    def _explained(self, error: Exception) -> StoreError:
        advice = "check its disk's free space and its permissions, then go on with: handrail resume"
        if type(error) is sqlite3.DatabaseError:
            advice = "it is damaged and was left as it is; restore it, or set another HANDRAIL_HOME"
        return StoreError(f"cannot use the store {self.name}: {error}; {advice}")
