"""The tables and their queries, in the SQL that SQLite and PostgreSQL share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from handrail.records.effects import Effect
from handrail.records.events import Entry
from handrail.records.failures import HandrailError
from handrail.records.inputs import AnyInput, RunStarted
from handrail.store.decoding import Newer, check_rules, decode_all, encode
from handrail.system.text import readable

FORMAT = 1
_TABLES = (
    "meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """runs (id TEXT PRIMARY KEY, key TEXT UNIQUE, fingerprint TEXT NOT NULL,
        contract TEXT NOT NULL, version TEXT NOT NULL, hash TEXT NOT NULL, repo TEXT NOT NULL,
        engine TEXT NOT NULL, created DOUBLE PRECISION NOT NULL, updated DOUBLE PRECISION NOT NULL,
        status TEXT NOT NULL, settled INTEGER NOT NULL, dead INTEGER NOT NULL)""",
    """events (run TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL, step TEXT,
        body BYTEA NOT NULL, PRIMARY KEY (run, seq))""",
    """evidence (run TEXT NOT NULL, effect TEXT NOT NULL, name TEXT NOT NULL, body BYTEA NOT NULL,
        PRIMARY KEY (run, effect, name))""",
    "inbox (id {serial} PRIMARY KEY, run TEXT NOT NULL, body BYTEA NOT NULL)",
    """once (key TEXT PRIMARY KEY, run TEXT NOT NULL, owner TEXT NOT NULL, state TEXT NOT NULL,
        body BYTEA NOT NULL)""",
)
_INDEXES = (
    "runs_by_age ON runs (created)",
    "runs_by_contract ON runs (contract, created)",
    "inbox_by_run ON inbox (run)",
)
_PAGE = 5_000

Evidence = dict[str, dict[str, str]]  # by effect, then by name; already redacted


class StoreError(HandrailError):
    exit_code = 1


class NeedsUpgrade(StoreError):
    """A newer Handrail wrote this, and only such a one may read it or go on with it."""

    def __init__(self, run: str, unknown: str) -> None:
        super().__init__(
            f"run {run} was written by a newer Handrail, and this one does not know {unknown}; "
            "upgrade Handrail"
        )


class Overtaken(StoreError):
    """Another process wrote to this run's log first."""


class RunRow(NamedTuple):
    """An index of the log, written with it."""

    id: str
    key: str | None
    fingerprint: str  # of what was asked, to refuse a key that is used for something else
    contract: str
    version: str
    hash: str
    repo: str
    engine: str  # local or temporal
    created: float
    updated: float
    status: str = "running"
    settled: int = 0  # whether it has nothing to do until a person acts
    dead: int = 0  # open dead letters


class OnceRow(NamedTuple):
    run: str
    owner: str  # the idempotency key of the step that claimed it
    state: Literal["started", "unknown", "failed", "done"]
    body: bytes = b""


class AdoptedLog(NamedTuple):
    """A run's log as today's core writes it. Its effects and questions may have other ids."""

    entries: Sequence[Entry]
    replaces: tuple[int, int]  # how often the run had been adopted, and its log's last seq
    standing: tuple[str, int, int]  # status, settled and dead
    ids: dict[str, str]  # the new id, by the old
    kept_evidence: dict[str, str]  # the old effect, by the new one that takes its evidence
    new_evidence: Evidence
    pending: Sequence[Effect]


def earlier_log(run: str, number: int) -> str:
    """The name under which `entries` and `evidence` give what a run's nth adoption replaced."""
    return f"{run}~{number}"


class Store(ABC):
    """Safe across threads and processes. Every write is durable when it returns."""

    name: str  # for messages; it holds no password

    @abstractmethod
    def _query(self, sql: str, *values: Any) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def _insert(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def _transaction(self) -> AbstractContextManager[object]: ...

    @abstractmethod
    def hold(self, run: str) -> AbstractContextManager[bool]:
        """Whether this caller now holds the run. A hold ends with its process."""

    @abstractmethod
    def is_held(self, run: str) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def _create_tables(self, serial: str) -> None:
        with self._transaction():
            for table in _TABLES:
                self._query(f"CREATE TABLE IF NOT EXISTS {table.format(serial=serial)}")
            for index in _INDEXES:
                self._query(f"CREATE INDEX IF NOT EXISTS {index}")
            self.set_meta("format", str(FORMAT))

    def _check_format(self) -> None:
        if (found := self.meta("format")) != str(FORMAT):
            message = f"{self.name} has format {found}, and this Handrail reads format {FORMAT}"
            raise StoreError(f"{message}; upgrade Handrail")

    def meta(self, name: str) -> str | None:
        rows = self._query("SELECT value FROM meta WHERE name = ?", name)
        return rows[0][0] if rows else None

    def set_meta(self, name: str, value: str) -> None:
        update = "ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        self._query(f"INSERT INTO meta VALUES (?, ?) {update}", name, value)

    def delete_meta(self, name: str) -> None:
        self._query("DELETE FROM meta WHERE name = ?", name)

    def swap_meta(self, name: str, old: str, new: str) -> bool:
        """False if it has a value other than `old`."""
        update = "ON CONFLICT (name) DO UPDATE SET value = excluded.value WHERE meta.value = ?"
        sql = f"INSERT INTO meta VALUES (?, ?) {update} RETURNING name"
        return bool(self._query(sql, name, new, old))

    def create(self, row: RunRow, first: Entry) -> bool:
        """False if a run has its key already."""
        with self._transaction():
            sql = f"INSERT INTO runs VALUES ({_marks(row)}) ON CONFLICT (key) DO NOTHING"
            created = bool(self._query(f"{sql} RETURNING id", *row))
            if created:
                self._add_entries(row.id, [first])
        return created

    def append(
        self,
        run: str,
        entries: Sequence[Entry],
        evidence: Evidence,
        index: tuple[str, int, int],
        taken: Collection[int] = (),
    ) -> None:
        """All or nothing. `index` is status, settled and dead; `taken` leave the inbox."""
        with self._transaction():
            if entries:
                sql = "UPDATE runs SET status = ?, settled = ?, dead = ?, updated = ? WHERE id = ?"
                self._query(sql, *index, entries[-1].time, run)  # and locks the row
                if self.last_seq(run) != entries[0].seq - 1:
                    raise Overtaken(f"another process has written to run {run}")
                self._add_entries(run, entries)
            self._add_evidence(run, evidence)
            for id in taken:
                self._query("DELETE FROM inbox WHERE id = ?", id)

    def adoptions(self, run: str) -> list[int]:
        """How many entries each one wrote."""
        return msgspec.json.decode(self.meta(f"adopted:{run}") or "[]", type=list[int])

    def replace_log(
        self, run: str, log: AdoptedLog, readdress: Callable[[AnyInput], AnyInput | None]
    ) -> None:
        """All or nothing. The old log and its evidence are kept: see `earlier_log`."""
        with self._transaction():
            sql = "UPDATE runs SET status = ?, settled = ?, dead = ?, updated = ? WHERE id = ?"
            self._query(sql, *log.standing, log.entries[-1].time, run)  # and locks the row
            adoptions = self.adoptions(run)
            if (len(adoptions), self.last_seq(run)) != log.replaces:
                raise Overtaken(f"another process has written to run {run}")
            self._replace_jobs(run, log)
            old = earlier_log(run, len(adoptions) + 1)
            for table in ("events", "evidence"):
                self._query(f"UPDATE {table} SET run = ? WHERE run = ?", old, run)
            self._add_entries(run, log.entries)
            self._carry_evidence(run, old, log)
            for id, letter in self.inbox(run):
                if not (readdressed := readdress(letter)):
                    self._query("DELETE FROM inbox WHERE id = ?", id)
                elif readdressed != letter:
                    self._query("UPDATE inbox SET body = ? WHERE id = ?", encode(readdressed), id)
            self.set_meta(f"adopted:{run}", encode([*adoptions, len(log.entries)]).decode())
            sent = "UPDATE meta SET value = ? WHERE name = ?"  # its past is not traced again
            self._query(sent, str(len(log.entries)), f"spans:{run}")

    def _carry_evidence(self, run: str, old: str, log: AdoptedLog) -> None:
        copy = (
            "INSERT INTO evidence SELECT ?, {}, name, body FROM evidence WHERE run = ? AND effect"
        )
        pairs = [(run, new, old, effect) for new, effect in log.kept_evidence.items()]
        self._insert(f"{copy.format('?')} = ?", pairs)
        self._query(f"{copy.format('effect')} LIKE ?", run, old, "%#patch-%")  # a person's
        self._add_evidence(run, log.new_evidence)

    def _replace_jobs(self, run: str, log: AdoptedLog) -> None:  # noqa: B027
        """Only a store that workers share has any."""

    def _add_entries(self, run: str, entries: Sequence[Entry]) -> None:
        rows = ((run, each.seq, each.type, each.step, encode(each)) for each in entries)
        self._insert("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)

    def _add_evidence(self, run: str, evidence: Evidence) -> None:
        rows = [(run, e, n, t.encode()) for e, texts in evidence.items() for n, t in texts.items()]
        if rows:
            self._insert("INSERT INTO evidence VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)

    def last_seq(self, run: str) -> int:
        return self._query("SELECT MAX(seq) FROM events WHERE run = ?", run)[0][0] or 0

    def start(self, run: str) -> tuple[RunStarted, float]:
        rows = self._query("SELECT body FROM events WHERE run = ? AND seq = 1", run)
        with self._reading(run):
            for (body,) in rows:
                check_rules(body)
        for entry in self._decoded(run, rows):
            if isinstance(entry.event, RunStarted):
                return entry.event, entry.time
        raise StoreError(f"{self.name}: the log of run {run} is damaged: it has no start")

    def _decoded(self, run: str, rows: list[tuple[Any, ...]], type: Any = Entry) -> list[Any]:
        with self._reading(run):
            return decode_all([body for (body,) in rows], type)

    @contextmanager
    def _reading(self, run: str) -> Iterator[None]:
        try:
            yield
        except Newer as unknown:
            raise NeedsUpgrade(run, str(unknown)) from None
        except (msgspec.DecodeError, TypeError, UnicodeError) as error:
            raise StoreError(f"{self.name}: the log of run {run} is damaged: {error}") from None

    def entries(
        self,
        run: str,
        after: int = 0,
        *,
        types: Collection[str] = (),
        step: str | None = None,
        until: int | None = None,
    ) -> Iterator[Entry]:
        sql = "SELECT body FROM events WHERE run = ? AND seq > ?"
        sql += f" AND type IN ({_marks(types)})" if types else ""
        sql += " AND step = ?" if step else ""
        sql += "" if until is None else f" AND seq <= {int(until)}"
        more = (*types, step) if step else types
        while rows := self._query(f"{sql} ORDER BY seq LIMIT {_PAGE}", run, after, *more):
            page = self._decoded(run, rows)
            if not more and page[-1].seq != after + len(page):
                raise StoreError(f"{self.name}: the log of run {run} is damaged: it has a gap")
            yield from page
            if len(page) < _PAGE:
                return
            after = page[-1].seq

    def evidence(self, run: str, effect: str) -> dict[str, str]:
        sql = "SELECT name, body FROM evidence WHERE run = ? AND effect = ?"
        return {name: readable(body) for name, body in self._query(sql, run, effect)}

    def evidence_named(self, run: str, effect: str, name: str) -> str:
        return self.evidence(run, effect).get(name, "")

    def runs(
        self, *, limit: int | None = None, dead: bool = False, **equal: str | None
    ) -> list[RunRow]:
        """Newest first. `equal` names columns, such as contract or key."""
        tests = ["dead > 0" if dead else "1 = 1", *(f"{column} = ?" for column in equal)]
        sql = f"SELECT * FROM runs WHERE {' AND '.join(tests)} ORDER BY created DESC"
        rows = self._query(f"{sql} LIMIT {int(limit)}" if limit else sql, *equal.values())
        return [RunRow(*row) for row in rows]

    def find(self, name: str, repo: Path | None = None) -> RunRow:
        """By id, by a unique prefix, or `last`: the newest of this repository, else of `repo`."""
        if name == "last":
            from handrail.store.last import last_run

            return last_run(self.runs(), repo)
        rows = []
        if name.isascii() and name.isalnum():
            sql = "SELECT * FROM runs WHERE id >= ? AND id < ? LIMIT 5"
            rows = [RunRow(*row) for row in self._query(sql, name, f"{name}z")]
            rows = [row for row in rows if row.id.startswith(name)]
        if len(rows) > 1:
            raise HandrailError(f'"{name}" fits several runs: {", ".join(r.id for r in rows)}')
        if not rows:
            raise HandrailError(f'no run "{name}" in {self.name}; list them with: handrail runs')
        return rows[0]

    def status(self, row: RunRow) -> str:
        if row.status != "running" or row.engine != "local" or self.is_held(row.id):
            return row.status
        latest = self.find(row.id).status  # its holder may have finished since the row was read
        return "interrupted" if latest == "running" else latest

    def delete(self, run: str) -> None:
        """What a `once` key recorded outlives its run."""
        with self._transaction():
            self._query("DELETE FROM runs WHERE id = ?", run)
            for number in range(len(self.adoptions(run))):
                for table in ("events", "evidence"):
                    self._query(f"DELETE FROM {table} WHERE run = ?", earlier_log(run, number + 1))
            for kind in ("spans", "applied", "adopted", "dismissed"):
                self.delete_meta(f"{kind}:{run}")
            for kind in ("activity", "tests", "reused"):
                self._query("DELETE FROM meta WHERE name LIKE ?", f"{kind}:{run}:%")
            self._query("DELETE FROM meta WHERE name LIKE ? AND value = ?", "tests::%", run)
            self._query("DELETE FROM once WHERE run = ? AND key LIKE ?", run, "step:%")
            for table in ("events", "evidence", "inbox"):
                self._query(f"DELETE FROM {table} WHERE run = ?", run)

    def applied(self, run: str) -> dict[str, str]:
        """Where each of a run's results was last taken to, such as "the branch fix".

        The key is a lane's address, such as `each[T-1]`, or "" for the run's own result.
        """
        return msgspec.json.decode(self.meta(f"applied:{run}") or "{}", type=dict[str, str])

    def applied_to(self, place: str) -> list[tuple[str, str]]:
        """Each run and result that was last taken there."""
        rows = self._query("SELECT name, value FROM meta WHERE name LIKE ?", "applied:%")
        return [
            (name.removeprefix("applied:"), result)
            for name, value in rows
            for result, where in msgspec.json.decode(value).items()
            if where == place
        ]

    def note_applied(self, run: str, result: str, place: str) -> None:
        """Beside the log, which only the run's holder may write."""
        with self._transaction():
            self._query("UPDATE runs SET id = id WHERE id = ?", run)  # locks the row
            self.set_meta(f"applied:{run}", encode(self.applied(run) | {result: place}).decode())

    def send(self, run: str, message: AnyInput, evidence: Evidence | None = None) -> None:
        """Leave an input for whoever holds the run, now or next."""
        with self._transaction():
            self._add_evidence(run, evidence or {})
            self._query("INSERT INTO inbox (run, body) VALUES (?, ?)", run, encode(message))

    def inbox(self, run: str) -> list[tuple[int, AnyInput]]:
        rows = self._query("SELECT id, body FROM inbox WHERE run = ? ORDER BY id", run)
        letters = self._decoded(run, [row[1:] for row in rows], AnyInput)
        return [(row[0], letter) for row, letter in zip(rows, letters, strict=True)]

    def once(self, key: str) -> OnceRow | None:
        rows = self._query("SELECT run, owner, state, body FROM once WHERE key = ?", key)
        return OnceRow(*rows[0]) if rows else None

    def swap_once(self, key: str, old: OnceRow | None, new: OnceRow) -> bool:
        """False if the record is no longer `old`."""
        if old is None:
            sql = "INSERT INTO once VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING key"
            return bool(self._query(sql, key, *new))
        sql = "UPDATE once SET run = ?, owner = ?, state = ?, body = ?"
        sql += " WHERE key = ? AND owner = ? AND state = ? RETURNING key"
        return bool(self._query(sql, *new, key, old.owner, old.state))

    def release_once(self, key: str) -> None:
        self._query("DELETE FROM once WHERE key = ?", key)


def _marks(values: Collection[Any]) -> str:
    return ", ".join("?" * len(values))
