"""The effects that wait for a worker or are with one. Temporal carries only their numbers.

A job is added with the entries that call for it, can be claimed once, and is removed with the
one outcome that it sends to the inbox. So a delivery may be repeated, and an effect never is.

A step's place is the worker that last had its files. It is only advice: any worker can do any job.
"""

import hashlib
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import msgspec

from handrail.records import effects, proof_effects
from handrail.records.effects import Effect
from handrail.records.inputs import AnyOutcome, CallFinished, Lost, Outcome
from handrail.records.jobs import Job, urgency_of
from handrail.store.base import AdoptedLog
from handrail.store.postgres import PostgresStore
from handrail.system.text import storable

LOST_SECONDS = 20  # of silence from a worker
_EFFECTS = vars(effects) | vars(proof_effects)


class JobStore(PostgresStore):
    _doubt_until = 0.0  # a store that kept us waiting may have kept the heartbeats waiting too

    def together(self) -> AbstractContextManager[object]:
        return self._transaction()

    def add_jobs(self, run: str, new: Sequence[Effect]) -> None:
        """Only `together` with a write to the log, whose lock keeps a run's numbers rising."""
        sql = """INSERT INTO jobs (run, effect, kind, body, urgency, worker) VALUES (?, ?, ?, ?, ?,
            (SELECT worker FROM places WHERE run = ? AND step = ? AND (has_answer OR ?)))"""
        rows = []
        for each in new:
            urgency, body = urgency_of(each), msgspec.json.encode(each)
            place = (run, _step_key(each), urgency != "work")
            rows.append((run, each.id, type(each).__name__, body, urgency, *place))
        if rows:
            self._insert(sql, rows)

    def _replace_jobs(self, run: str, log: AdoptedLog) -> None:
        """Work that has begun goes on under its new id. The rest is asked for anew."""
        begun = "SELECT id, effect, seen IS NOT NULL FROM jobs WHERE run = ? FOR UPDATE"
        jobs, wanted = self._query(begun, run), {effect.id: effect for effect in log.pending}
        for job, effect, has_begun in jobs:
            if has_begun and wanted.pop(log.ids.get(effect, ""), None):
                self._query("UPDATE jobs SET effect = ? WHERE id = ?", log.ids[effect], job)
            else:
                self._query("DELETE FROM jobs WHERE id = ?", job)
        for _, letter in self.inbox(run):
            if isinstance(letter, Outcome):
                wanted.pop(log.ids.get(letter.effect, ""), None)
        self.add_jobs(run, list(wanted.values()))

    def stop_jobs(self, run: str, ids: Collection[str]) -> None:
        self._query("UPDATE jobs SET stop = true WHERE run = ? AND effect = ANY(?)", run, [*ids])

    def unclaimed(self, run: str, after: int) -> list[Job]:
        sql = "SELECT id, urgency, worker FROM jobs WHERE run = ? AND id > ? AND seen IS NULL"
        return [Job(*row) for row in self._query(f"{sql} ORDER BY id", run, after)]

    def backlog(self, run: str, until: int, most: int) -> int:
        """How much ordinary work, up to that job, no worker has taken yet."""
        sql = "SELECT 1 FROM jobs WHERE run = ? AND id <= ? AND seen IS NULL AND urgency = 'work'"
        return len(self._query(f"{sql} LIMIT ?", run, until, most))

    def claim(self, job: int) -> Effect | None:
        sql = "UPDATE jobs SET seen = clock_timestamp() WHERE id = ? AND seen IS NULL AND NOT stop"
        for kind, body in self._query(f"{sql} RETURNING kind, body", job):
            effect: Effect = msgspec.json.decode(body, type=_EFFECTS[kind])
            return effect
        return None

    def beat(self, job: int) -> bool:
        """Whether it is still wanted."""
        sql = "UPDATE jobs SET seen = clock_timestamp() WHERE id = ? RETURNING stop"
        return self._query(sql, job) == [(False,)]

    def finish(
        self, job: int, effect: Effect, done: tuple[AnyOutcome, dict[str, str]], *, worker: str
    ) -> bool:
        """False if it was given up for lost, and then nothing of it is kept."""
        outcome, evidence = done
        with self._transaction():
            rows = self._query("DELETE FROM jobs WHERE id = ? RETURNING run, effect", job)
            for run, id in rows:  # an adoption may have changed the id meanwhile
                self.send(run, msgspec.structs.replace(outcome, effect=id), {id: evidence})
                if _leaves_files(effect) and not isinstance(outcome, Lost):
                    self._place(run, effect, worker, has_answer=_is_kept_by_worker(outcome))
        return bool(rows)

    def _place(self, run: str, effect: Effect, worker: str, *, has_answer: bool) -> None:
        sql = """INSERT INTO places VALUES (?, ?, ?, ?) ON CONFLICT (run, step)
            DO UPDATE SET worker = excluded.worker, has_answer = excluded.has_answer"""
        self._query(sql, run, _step_key(effect), worker, has_answer)

    def forget_places(self, run: str) -> None:
        self._query("DELETE FROM places WHERE run = ?", run)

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


def _step_key(effect: Effect) -> str:
    """PostgreSQL cannot index every text."""
    return hashlib.sha256(storable(str(effect.step)).encode()).hexdigest()[:32]


def _leaves_files(effect: Effect) -> bool:
    if isinstance(effect, effects.Call | effects.RunCommand):
        return effect.tree is not None
    return isinstance(effect, effects.Merge | effects.Bring | proof_effects.ProofEffect)


def _is_kept_by_worker(outcome: AnyOutcome) -> bool:
    """The agent answered, but its files could not be pushed. Elsewhere it would be paid again."""
    if not isinstance(outcome, CallFinished) or outcome.text is None:
        return False
    return bool(outcome.failure and outcome.failure.class_ == "blocked")
