"""All that Temporal runs. Open workflows are replayed by newer workers, so change with care."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

# Temporal allows a workflow 2,000 pending activities and 51,200 events; a job takes up to 6.
BATCH = 200
NO_TIMER = -1.0
# Both activities are safe to repeat: neither decides anything that the store does not record.
_REPEATED = workflow.ActivityConfig(
    start_to_close_timeout=timedelta(days=3650),
    heartbeat_timeout=timedelta(seconds=10),
    retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),
)


@dataclass(frozen=True)
class RunRef:
    store: str  # its id, so that a worker with another store leaves the run alone
    run: str


def jobs_queue(queue: str) -> str:
    """A queue of their own, so that a worker with no free slot can still steer."""
    return f"{queue}-jobs"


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


@workflow.defn(name="handrail.batch")
class BatchWorkflow:
    @workflow.run
    async def run(self, ref: RunRef, jobs: list[int]) -> None:
        how = _REPEATED | {"task_queue": jobs_queue(workflow.info().task_queue)}
        await asyncio.gather(
            *(workflow.start_activity("perform", args=[ref, job], **how) for job in jobs)
        )
