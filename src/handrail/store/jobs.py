"""The effects that wait for a worker or are with one. Temporal carries only their numbers.

A job is added with the entries that call for it, can be claimed once, and is removed with the
one outcome that it sends to the inbox. So a delivery may be repeated, and an effect never is.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import msgspec

from handrail.records import effects
from handrail.records.effects import Effect
from handrail.records.inputs import AnyOutcome, Lost
from handrail.store.postgres import PostgresStore

LOST_SECONDS = 20  # of silence from a worker


class JobStore(PostgresStore):
    _doubt_until = 0.0  # a store that kept us waiting may have kept the heartbeats waiting too

    def together(self) -> AbstractContextManager[object]:
        return self._transaction()

    def add_jobs(self, run: str, new: Sequence[Effect]) -> None:
        """Only `together` with a write to the log, whose lock keeps a run's numbers rising."""
        rows = [(run, each.id, type(each).__name__, msgspec.json.encode(each)) for each in new]
        if rows:
            self._insert("INSERT INTO jobs (run, effect, kind, body) VALUES (?, ?, ?, ?)", rows)

    def stop_jobs(self, run: str, ids: Collection[str]) -> None:
        self._query("UPDATE jobs SET stop = true WHERE run = ? AND effect = ANY(?)", run, [*ids])

    def unclaimed(self, run: str, after: int) -> list[int]:
        sql = "SELECT id FROM jobs WHERE run = ? AND id > ? AND seen IS NULL ORDER BY id"
        return [id for (id,) in self._query(sql, run, after)]

    def backlog(self, run: str, until: int, most: int) -> int:
        sql = "SELECT 1 FROM jobs WHERE run = ? AND id <= ? AND seen IS NULL LIMIT ?"
        return len(self._query(sql, run, until, most))

    def claim(self, job: int) -> Effect | None:
        sql = "UPDATE jobs SET seen = clock_timestamp() WHERE id = ? AND seen IS NULL AND NOT stop"
        for kind, body in self._query(f"{sql} RETURNING kind, body", job):
            effect: Effect = msgspec.json.decode(body, type=getattr(effects, kind))
            return effect
        return None

    def beat(self, job: int) -> bool:
        """Whether it is still wanted."""
        sql = "UPDATE jobs SET seen = clock_timestamp() WHERE id = ? RETURNING stop"
        return self._query(sql, job) == [(False,)]

    def finish(self, job: int, outcome: AnyOutcome, evidence: dict[str, str]) -> bool:
        """False if it was given up for lost, and then nothing of it is kept."""
        with self._transaction():
            rows = self._query("DELETE FROM jobs WHERE id = ? RETURNING run", job)
            for (run,) in rows:
                self.send(run, outcome, {outcome.effect: evidence})
        return bool(rows)

    def give_up(self, run: str) -> None:
        """On jobs whose worker is silent, and on those that were stopped before they began."""
        # No worker could beat while the server was down.
        silent = f"GREATEST(seen, pg_postmaster_start_time()) < now() - interval '{LOST_SECONDS}s'"
        sql = f"""DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE run = ? AND
            CASE WHEN seen IS NULL THEN stop ELSE ? AND {silent} END FOR UPDATE SKIP LOCKED)"""
        with self._transaction():
            sure = time.monotonic() > self._doubt_until
            for (effect,) in self._query(f"{sql} RETURNING effect", run, sure):
                self.send(run, Lost(effect))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Every statement is sent inside this, so here is where a stall shows."""
        began = time.monotonic()
        try:
            with super()._explained():
                yield
        finally:
            if (now := time.monotonic()) - began > LOST_SECONDS / 2:
                self._doubt_until = now + LOST_SECONDS
