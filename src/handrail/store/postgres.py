"""The shared store: the schema `handrail` in a PostgreSQL database, and a lock for each run."""

import os
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from handrail.records.failures import HandrailError
from handrail.records.inputs import AnyInput
from handrail.store.base import Overtaken, Store, StoreError

_PATIENCE_SECONDS = 30  # for a server that is restarting
_OURS = 0x68616E64  # the first half of each advisory lock's key
# Either end notices within half a minute that the other has vanished, and locks are freed.
_DEFAULTS: dict[str, Any] = {
    "application_name": "handrail",
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
_SESSION = """SET search_path = handrail; SET client_encoding = 'UTF8';
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '30s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"""
# What a connection meets when a pooler hands it a different session for each transaction.
_FROM_ANOTHER_SESSION = (
    psycopg.errors.DuplicatePreparedStatement,
    psycopg.errors.InvalidSqlStatementName,
)
# Applied once each, in order, after the tables that SQLite has too. Only ever add to the end.
MIGRATIONS = [
    """CREATE TABLE jobs (id BIGSERIAL PRIMARY KEY, run TEXT NOT NULL, effect TEXT NOT NULL,
        kind TEXT NOT NULL, body BYTEA NOT NULL, seen TIMESTAMPTZ,
        stop BOOLEAN NOT NULL DEFAULT false);
        CREATE INDEX jobs_by_run ON jobs (run, id)""",
    """ALTER TABLE jobs ADD urgency TEXT NOT NULL DEFAULT 'work', ADD worker TEXT;
        CREATE TABLE places (run TEXT NOT NULL, step TEXT NOT NULL, worker TEXT NOT NULL,
        has_answer BOOLEAN NOT NULL, PRIMARY KEY (run, step))""",
]


class PostgresStore(Store):
    """One connection, which is made again if it drops between transactions."""

    def __init__(self, url: str) -> None:
        self._address = address = _DEFAULTS | _parsed(url)
        port = f":{address['port']}" if "port" in address else ""
        self.name = f"postgresql://{address.get('host', '')}{port}/{address.get('dbname', '')}"
        self._turn, self._in_transaction, self._closed = threading.RLock(), False, False
        self._held: dict[str, bool] = {}  # false once the lock has passed to another
        with self._explained():
            self._connect()
        try:
            if not self._exists() or self.meta("migrations") != str(len(MIGRATIONS)):
                self._migrate()
            self._check_format()
        except StoreError:
            self.close()
            raise

    @property
    def connected(self) -> bool:
        return not self._db.closed

    def _connect(self) -> None:
        self._db = psycopg.connect(autocommit=True, **self._address)
        self._db.execute(_SESSION)
        for run in self._held:
            sql = "SELECT pg_try_advisory_lock(%s, %s)"
            self._held[run] = self._db.execute(sql, _lock_key(run)).fetchall()[0][0]

    def _exists(self) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = 'handrail' AND tablename = 'meta'"
        return bool(self._query(sql))

    def _migrate(self) -> None:
        """Whole or not at all, and by one process at a time."""
        with self._transaction():
            self._query("SELECT pg_advisory_xact_lock(?)", _OURS)
            if not self._exists():
                # IF NOT EXISTS would need a right that the owner of a prepared schema may lack.
                if not self._query("SELECT 1 FROM pg_namespace WHERE nspname = 'handrail'"):
                    self._query("CREATE SCHEMA handrail")
                self._create_tables("BIGSERIAL")
                self.set_meta("id", os.urandom(6).hex())
            if (applied := int(self.meta("migrations") or 0)) > len(MIGRATIONS):
                raise StoreError(f"{self.name} was migrated by a newer Handrail; upgrade this one")
            for statements in MIGRATIONS[applied:]:
                self._query(statements)
            self.set_meta("migrations", str(len(MIGRATIONS)))

    def _query(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        """A lone statement may be sent twice, so each must be safe to repeat."""
        with self._turn, self._explained():
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while True:
                try:
                    if self._db.closed and not (self._in_transaction or self._closed):
                        self._connect()
                    cursor = self._db.execute(sql.replace("?", "%s"), values or None)
                    return cursor.fetchall() if cursor.description else []
                except psycopg.Error:
                    hopeless = self._in_transaction or self._closed or time.monotonic() > deadline
                    if hopeless or not self._db.closed:
                        raise
                    time.sleep(0.1)

    def _insert(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._explained():
            self._db.cursor().executemany(sql.replace("?", "%s"), rows)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """One inside another is part of it."""
        with self._turn:
            if self._in_transaction:
                yield
                return
            self._query("BEGIN")
            self._in_transaction = True
            try:
                yield
                self._query("COMMIT")
            except BaseException:
                with suppress(psycopg.Error):
                    self._db.rollback()
                raise
            finally:
                self._in_transaction = False

    @contextmanager
    def hold(self, run: str) -> Iterator[bool]:
        with self._turn:
            sql = "SELECT pg_try_advisory_lock(?, ?)"
            taken = run not in self._held and self._query(sql, *_lock_key(run))[0][0]
            if taken:
                self._held[run] = True
        try:
            yield taken
        finally:
            with self._turn, suppress(psycopg.Error):  # a lock goes with its connection
                if taken and self._held.pop(run):
                    self._db.execute("SELECT pg_advisory_unlock(%s, %s)", _lock_key(run))

    def is_held(self, run: str) -> bool:
        sql = """SELECT 1 FROM pg_locks JOIN pg_database ON database = pg_database.oid
            WHERE datname = current_database() AND locktype = 'advisory' AND granted
            AND classid::bigint = ? AND objid::bigint = ?"""
        return bool(self._query(sql, *_lock_key(run)))

    def inbox(self, run: str) -> list[tuple[int, AnyInput]]:
        """A holder looks here all the time, so this is where it learns that it no longer is."""
        letters = super().inbox(run)
        if self._held.get(run) is False:
            raise Overtaken(
                f"the connection to {self.name} dropped, and another process took run {run}; "
                f"see: handrail show {run}"
            )
        return letters

    def close(self) -> None:
        with self._turn:
            self._closed = True
            self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            said = str(error).strip().partition("\n")[0]  # later lines may quote a row
            if isinstance(error, _FROM_ANOTHER_SESSION):
                said += "; a pooler, such as PgBouncer, must be in session mode"
            raise StoreError(f"cannot use the store {self.name}: {said}") from None


def _lock_key(run: str) -> tuple[int, int]:
    return _OURS, zlib.crc32(run.encode()) >> 1


def _parsed(url: str) -> dict[str, Any]:
    """The error never quotes the address: misread, it has its password in another part."""
    with suppress(psycopg.Error, UnicodeError):
        parts = psycopg.conninfo.conninfo_to_dict(url)
        if not any("@" in str(parts.get(name)) for name in ("host", "port", "dbname")):
            return parts
    raise HandrailError(
        "--store takes postgresql://USER:PASSWORD@HOST:PORT/DATABASE; "
        "in a password, write @ as %40, / as %2F and % as %25"
    )
