"""All that Temporal runs. Open workflows are replayed by newer workers, so change with care."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy
from temporalio.exceptions import ActivityError

from handrail.records.jobs import Job

# Temporal allows a workflow 2,000 pending activities and 51,200 events; a job takes up to 12.
BATCH = 200
NO_TIMER = -1.0
# Each activity is safe to repeat: none decides anything that the store does not record.
_REPEATED = workflow.ActivityConfig(
    start_to_close_timeout=timedelta(days=3650),
    heartbeat_timeout=timedelta(seconds=10),
    retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),
)
# A living worker takes all that is sent to it alone at once, even if it must then hold it.
_OFFERED = _REPEATED | workflow.ActivityConfig(
    schedule_to_start_timeout=timedelta(seconds=5), retry_policy=RetryPolicy(maximum_attempts=1)
)
_PRIORITIES = {"quick": 1, "gate": 2, "work": 3}  # the lowest goes first


@dataclass(frozen=True)
class RunRef:
    store: str  # its id, so that a worker with another store leaves the run alone
    run: str


def jobs_queue(queue: str) -> str:
    """A queue of their own, so that a worker with no free slot can still steer."""
    return f"{queue}-jobs"


def quick_queue(queue: str) -> str:
    """With slots of its own, since no priority frees one that a long call holds."""
    return f"{queue}-quick"


def own_queue(queue: str, worker: str) -> str:
    return f"{queue}-at-{worker}"


@workflow.defn(name="handrail.run")
class RunWorkflow:
    """Has the run steered whenever there is something to do, until it ends."""

    def __init__(self) -> None:
        self._poked = self._wait = False

    @workflow.signal
    def poke(self, wait: bool) -> None:
        """There is a request in the inbox. `--wait`, once given, holds to the end."""
        self._poked, self._wait = True, self._wait or wait

    @workflow.run
    async def run(self, ref: RunRef, wait: bool) -> None:
        self._wait |= wait
        too_long = workflow.info().is_continue_as_new_suggested
        while not too_long():
            self._poked = False
            steering = workflow.start_activity("steer", args=[ref, self._wait], **_REPEATED)
            await workflow.wait_condition(lambda: steering.done() or too_long())  # noqa: B023
            if self._poked or not steering.done():
                continue
            if (seconds := steering.result()) is None:
                return
            with suppress(TimeoutError):
                timeout = None if seconds == NO_TIMER else seconds
                await workflow.wait_condition(lambda: self._poked, timeout=timeout)
        workflow.continue_as_new(args=[ref, self._wait])


@workflow.defn(name="handrail.delivery")
class DeliveryWorkflow:
    """Offers each job to the worker that has its files, and failing that to any."""

    @workflow.run
    async def run(self, ref: RunRef, jobs: list[Job]) -> None:
        await asyncio.gather(*(self._deliver(ref, job) for job in jobs))

    async def _deliver(self, ref: RunRef, job: Job) -> None:
        queue = workflow.info().task_queue
        if job.worker:
            offer = _OFFERED | {"task_queue": own_queue(queue, job.worker)}
            with suppress(ActivityError):
                await workflow.execute_activity("perform_here", args=[ref, job], **offer)
                return
        how = _REPEATED | {
            "task_queue": quick_queue(queue) if job.urgency == "quick" else jobs_queue(queue),
            "priority": Priority(_PRIORITIES[job.urgency], fairness_key=ref.run),
        }
        await workflow.execute_activity("perform", args=[ref, job.id], **how)


@workflow.defn(name="handrail.batch")
class BatchWorkflow:
    """Only to finish those that Handrail 0.1 left open."""

    @workflow.run
    async def run(self, ref: RunRef, jobs: list[int]) -> None:
        how = _REPEATED | {"task_queue": jobs_queue(workflow.info().task_queue)}
        await asyncio.gather(
            *(workflow.start_activity("perform", args=[ref, job], **how) for job in jobs)
        )


WORKFLOWS = (RunWorkflow, DeliveryWorkflow, BatchWorkflow)
