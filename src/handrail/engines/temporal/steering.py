"""Feeding one run's machine from its inbox, and turning its effects into jobs.

It takes no lock, which a frozen worker would keep. If two steer at once, the log takes the
writes of one, and the other starts again from there.
"""

import time
from functools import partial
from threading import Event

from handrail.engines.adoption.switch import adopt
from handrail.engines.journal import Journal, LogDiffers
from handrail.engines.temporal.home import Home
from handrail.engines.temporal.workflows import BATCH, NO_TIMER
from handrail.records import inputs
from handrail.records.events import ENDED
from handrail.records.jobs import Job
from handrail.records.settings import Settings
from handrail.store.jobs import JobStore

_SWEEP_SECONDS = 2.0


class Steering:
    def __init__(
        self, settings: Settings, store: JobStore, run: str, *, wait: bool, home: Home
    ) -> None:
        self._store, self._run, self._wait = store, run, wait
        try:
            self._journal = Journal(settings, store, run)
        except LogDiffers as differs:
            adopt(store, run, differs, partial(home.perform, run, stop=Event()))
            self._journal = Journal(settings, store, run)
        self._machine = self._journal.machine
        self._next_sweep = 0.0
        self._last_job = 0  # so what the last to steer left unclaimed is delivered again
        self._gathered: list[Job] = []
        self._write(set())

    @property
    def settled(self) -> bool:
        return self._machine.settled

    def sleep(self) -> float | None:
        """Once it is settled: the seconds until it needs steering, or None if it has ended."""
        if self._machine.announced.status in ENDED:
            return None
        times = [at for at in (self._machine.next_timer, self._reset_time()) if at is not None]
        return max(0.1, min(times) - time.time()) if times else NO_TIMER

    def turn(self) -> list[Job] | None:
        """The jobs to deliver, or None if nothing happened."""
        store, journal, now = self._store, self._journal, time.time()
        if sweeps := time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
            store.give_up(self._run)
        messages = journal.take_inbox()
        timer, reset = self._machine.next_timer, self._reset_time()
        if timer is not None and timer <= now:
            messages.append(inputs.Tick())
        if reset is not None and reset <= now:
            messages.append(inputs.Resumed())
        if not (messages or sweeps):
            return None
        journal.catch_up()  # after the inbox was read, or a sound outcome could be taken for late
        for message in messages:
            if isinstance(message, inputs.Resumed) and not self.settled:
                journal.feed(inputs.Tick(), now)  # the time before a resume is otherwise free
                self._last_job, self._gathered = 0, []  # in case a batch was terminated
            journal.feed(message, now)
        if messages:
            self._write(set(journal.take_abandoned()))
        jobs = self._due_jobs()
        return jobs if jobs or messages else None

    def _due_jobs(self) -> list[Job]:
        """While the workers have enough work to go on with, a fuller batch of it gathers."""
        new = self._store.unclaimed(self._run, self._last_job)
        self._last_job = new[-1].id if new else self._last_job
        due = [job for job in new if job.urgency != "work"]
        self._gathered += [job for job in new if job.urgency == "work"]
        if work := self._gathered:
            waiting = self._store.backlog(self._run, work[0].id - 1, BATCH)
            if len(work) >= waiting:
                due, self._gathered = due + work, []
        return due

    def _write(self, stopped: set[str]) -> None:
        with self._store.together():
            self._store.add_jobs(self._run, self._journal.flush()[1])
            if stopped:
                self._store.stop_jobs(self._run, stopped)
                self._next_sweep = 0.0
            if self.settled and self._machine.announced.status in ENDED:
                self._store.forget_places(self._run)

    def _reset_time(self) -> float | None:
        return self._journal.reset_time() if self._wait else None
