"""The worker: it steers runs and carries out their jobs, with its own home and its own logins."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from datetime import timedelta
from threading import Event

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import (
    PollerBehaviorSimpleMaximum,
    UnsandboxedWorkflowRunner,
    Worker,
    WorkerConfig,
)

from handrail.engines.temporal.client import FAULT, connect, task_queue, unreachable
from handrail.engines.temporal.home import Home
from handrail.engines.temporal.steering import Steering
from handrail.engines.temporal.workflows import (
    BATCH,
    WORKFLOWS,
    DeliveryWorkflow,
    RunRef,
    jobs_queue,
    own_queue,
    quick_queue,
)
from handrail.records.effects import Effect
from handrail.records.failures import HandrailError
from handrail.records.jobs import Job
from handrail.records.settings import Settings
from handrail.store.base import Overtaken, StoreError
from handrail.store.jobs import JobStore
from handrail.system.open_files import room_for_effects
from handrail.system.redaction import Redactor
from handrail.system.text import one_line, say

_MOST_RUNS = 200  # that one worker steers at once
_MOST_HELD = 1000  # jobs that wait for this very worker; more go to any
_QUICK_SLOTS = 2
_MOST_REFUSALS = 3  # of an outcome, by a store that is up
_BEAT_SECONDS = 2
_BUSY_POLL, _IDLE_POLL = 0.02, 0.25
_TIDY_SECONDS = 3600


def serve(settings: Settings, slots: int) -> None:
    """Until a signal. The first lets the jobs in hand finish, and the second stops them."""
    assert settings.store
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)  # tracebacks of what we log
    # Two connections, so that a long write to a log does not hold up the heartbeats.
    with closing(JobStore(settings.store)) as logs, closing(JobStore(settings.store)) as jobs:
        slots = max(1, min(slots, room_for_effects() // 2 - _QUICK_SLOTS))
        asyncio.run(_Worker(settings, logs, jobs, slots=slots).serve())


class _Worker:
    _client: Client

    def __init__(self, settings: Settings, logs: JobStore, jobs: JobStore, *, slots: int) -> None:
        self._settings, self._logs, self._jobs = settings, logs, jobs
        self._store_id, self._home = logs.meta("id"), Home(settings, jobs)
        self._name = f"{os.getpid()}@{os.uname().nodename}"
        self._redactor = Redactor.from_environment()
        self._leaving, self._hurried = asyncio.Event(), False
        self._slots = slots
        # Beside the shared queues' slots: the one that a call frees goes to the next call at once.
        self._own_slots, self._own_quick_slots = map(asyncio.Semaphore, (slots, _QUICK_SLOTS))

    async def serve(self) -> None:
        loop, queue, slots = asyncio.get_running_loop(), task_queue(), self._slots
        most_jobs = 2 * (slots + _QUICK_SLOTS)
        loop.set_default_executor(ThreadPoolExecutor(_MOST_RUNS + 2 * most_jobs + 4))
        self._client = await connect(self._settings)
        workers = self._listeners(queue)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                loop.add_signal_handler(number, self._leave)
        running = [asyncio.create_task(each.run()) for each in workers]
        leaving = asyncio.create_task(self._tidy_until_told())
        self._log(f'Worker {self._name} takes {slots} at once from the task queue "{queue}"')
        await asyncio.wait([*running, leaving], return_when=asyncio.FIRST_COMPLETED)
        self._leaving.set()
        await asyncio.gather(*(each.shutdown() for each in workers))
        for error in await asyncio.gather(*running, return_exceptions=True):
            if error:
                raise unreachable(self._settings, error.__cause__ or error)

    def _listeners(self, queue: str) -> list[Worker]:
        shared = WorkerConfig(
            client=self._client,
            identity=self._name,
            build_id="handrail",  # or it would be made by hashing every loaded module
            graceful_shutdown_timeout=timedelta(days=365),
            max_heartbeat_throttle_interval=timedelta(seconds=_BEAT_SECONDS),
            # Each poll that a vanished machine leaves open swallows a task until it times out.
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        )
        steerer = WorkerConfig(
            task_queue=queue,
            workflows=WORKFLOWS,
            workflow_runner=UnsandboxedWorkflowRunner(),
            activities=[self.steer],
            max_concurrent_activities=_MOST_RUNS,
        )
        performers = [
            WorkerConfig(task_queue=name, activities=[perform], max_concurrent_activities=most)
            for name, perform, most in (
                (jobs_queue(queue), self.perform, self._slots),
                (quick_queue(queue), self.perform, _QUICK_SLOTS),
                (own_queue(queue, self._home.name), self.perform_here, _MOST_HELD),
            )
        ]
        return [Worker(**shared | each) for each in (steerer, *performers)]

    def _leave(self) -> None:
        self._hurried = self._leaving.is_set()
        self._leaving.set()
        patient = "Leaving when the work in hand is done. Signal again to stop it now."
        self._log("Stopping the work in hand; others will redo it." if self._hurried else patient)

    async def _tidy_until_told(self) -> None:
        while not self._leaving.is_set():
            try:
                await asyncio.to_thread(self._home.tidy, _TIDY_SECONDS)
            except (HandrailError, OSError) as error:
                self._log(f"cannot tidy up: {error}")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._leaving.wait(), _TIDY_SECONDS)

    @activity.defn
    async def steer(self, ref: RunRef, wait: bool) -> float | None:
        async with self._attending(ref):
            steering = await asyncio.to_thread(
                Steering, self._settings, self._logs, ref.run, wait=wait, home=self._home
            )
            merges: set[asyncio.Task[None]] = set()
            pause = _BUSY_POLL
            try:
                while not self._leaving.is_set():
                    jobs = await asyncio.to_thread(steering.turn)
                    here = [job for job in jobs or () if job.urgency == "merge"]
                    merges |= {asyncio.create_task(self._merge(ref, job)) for job in here}
                    await self._deliver(ref, [job for job in jobs or () if job not in here])
                    if steering.settled:
                        return steering.sleep()
                    pause = min(pause * 1.2, _IDLE_POLL) if jobs is None else _BUSY_POLL
                    merges = await _unfinished(merges, after=pause)
            finally:
                await asyncio.gather(*merges, return_exceptions=True)
        raise _again("its worker is leaving")

    async def _merge(self, ref: RunRef, job: Job) -> None:
        """Lanes are merged one after another, and a trip through Temporal takes longer than git."""
        async with self._own_quick_slots:
            await _uncancelled(self._see_through(ref.run, job.id))

    async def _deliver(self, ref: RunRef, jobs: list[Job]) -> None:
        for first in range(0, len(jobs), BATCH):
            await self._client.start_workflow(
                DeliveryWorkflow.run,
                args=[ref, jobs[first : first + BATCH]],
                id=f"handrail-{ref.run}-{jobs[first].id}-{os.urandom(3).hex()}",
                task_queue=activity.info().task_queue,
            )

    @activity.defn
    async def perform(self, ref: RunRef, job: int) -> None:
        async with self._attending(ref):
            await _uncancelled(self._see_through(ref.run, job))

    @activity.defn
    async def perform_here(self, ref: RunRef, job: Job) -> None:
        """A job whose files are on this disk. If this raises, it is offered to every worker."""
        slots = self._own_quick_slots if job.urgency == "quick" else self._own_slots
        async with self._attending(ref), slots:
            if not self._leaving.is_set():
                await _uncancelled(self._see_through(ref.run, job.id))
                return
        raise ApplicationError("its worker is leaving")

    async def _see_through(self, run: str, job: int) -> None:
        effect: Effect | None = await asyncio.to_thread(self._jobs.claim, job)
        if not effect:
            return
        stop, began = Event(), time.monotonic()
        work = asyncio.create_task(asyncio.to_thread(self._home.perform, run, effect, stop))
        while not (await asyncio.wait([work], timeout=_BEAT_SECONDS))[0]:
            with suppress(StoreError):  # an answer is worth waiting for the store
                if self._hurried or not await asyncio.to_thread(self._jobs.beat, job):
                    stop.set()
        done, refusals = work.result(), 0
        while True:
            try:
                kept = await asyncio.to_thread(
                    self._jobs.finish, job, effect, done, worker=self._home.name
                )
                break
            except StoreError as error:
                refusals += self._jobs.connected  # an outage is waited out, however long
                if self._hurried or refusals == _MOST_REFUSALS:
                    raise
                self._log(f"{run} {effect.id}: {error}; trying again")
        ending = done.outcome.__struct_config__.tag if kept else "too late, and ignored"
        self._log(f"{run} {effect.id}: {ending} after {time.monotonic() - began:.1f}s")

    @asynccontextmanager
    async def _attending(self, ref: RunRef) -> AsyncIterator[None]:
        """Heartbeats. An error's text stays here, since it may quote the run's data."""

        async def beat() -> None:
            while True:
                await asyncio.sleep(_BEAT_SECONDS)
                activity.heartbeat()

        if ref.store != self._store_id:
            self._log(f"run {ref.run} is of another store; give each store its own task queue")
            raise ApplicationError(f"worker {self._name} has another --store", type=FAULT)
        beating = asyncio.create_task(beat())
        try:
            yield
        except Overtaken:
            raise _again("another worker wrote first") from None
        except Exception as error:
            self._log(f"{ref.run}: {type(error).__name__}: {error}")
            message = f"{type(error).__name__}; see the log of worker {self._name}"
            raise ApplicationError(message, type=FAULT) from None
        finally:
            beating.cancel()

    def _log(self, text: str) -> None:
        with suppress(OSError):  # a closed terminal is no reason to fail a job
            say(f"{time.strftime('%F %T')} {one_line(self._redactor.redact(text))}")


async def _unfinished(tasks: set[asyncio.Task[None]], *, after: float) -> set[asyncio.Task[None]]:
    """Wait that many seconds, or until one of them ends. Raises what that one raised."""
    if not tasks:
        await asyncio.sleep(after)
        return tasks
    ended, rest = await asyncio.wait(tasks, timeout=after, return_when=asyncio.FIRST_COMPLETED)
    await asyncio.gather(*ended)
    return rest


async def _uncancelled(work: Coroutine[None, None, None]) -> None:
    """Temporal gives up on an activity after its own outage. The store knows better."""
    task = asyncio.create_task(work)
    while not task.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([task])
    task.result()


def _again(why: str) -> ApplicationError:
    return ApplicationError(why, next_retry_delay=timedelta(seconds=0.1))
