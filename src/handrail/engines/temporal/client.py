"""Handing a run to Temporal, and following it in the store."""

import asyncio
import os
import re
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import TypeVar

from temporalio.api.enums.v1 import PendingActivityState, PendingWorkflowTaskState, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import (
    DescribeTaskQueueRequest,
    DescribeWorkflowExecutionResponse,
)
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError

from handrail.engines.journal import reset_time
from handrail.engines.options import Options
from handrail.engines.temporal.workflows import RunRef, RunWorkflow
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.store.base import RunRow, Store
from handrail.system.text import say

T = TypeVar("T")
FAULT = "WorkerFault"
_POLL_SECONDS = 0.1
_QUIET_SECONDS = 10  # after which Temporal is asked why
_POLLER_SECONDS = 90  # a live worker polls at least once a minute
_TIMEOUT = timedelta(seconds=15)
_ACTIVITY_WAITS = PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
_TASK_WAITS = PendingWorkflowTaskState.PENDING_WORKFLOW_TASK_STATE_SCHEDULED


def task_queue() -> str:
    return os.environ.get("TEMPORAL_TASK_QUEUE") or "handrail"


async def connect(settings: Settings) -> Client:
    """The namespace, TLS and the API key come from TEMPORAL_* variables or temporal.toml."""
    address = re.fullmatch(r"temporal://([\w.-]+|\[[\w:]+\])(:\d+)?/?", settings.engine or "")
    if not address:
        raise HandrailError("give --engine temporal://HOST:PORT, or set HANDRAIL_ENGINE")
    # Left to read the environment, the SDK panics at any variable that is not UTF-8.
    own = {name: text for name, text in os.environ.items() if name.startswith("TEMPORAL_")}
    try:
        config = ClientConfig.load_client_connect_config(override_env_vars=own)
        config["target_host"] = address[1] + (address[2] or ":7233")
        return await asyncio.wait_for(Client.connect(**config), _TIMEOUT.seconds)
    except (RuntimeError, ValueError, OSError) as error:
        raise unreachable(settings, error) from None


def unreachable(settings: Settings, error: BaseException) -> HandrailError:
    said = str(error) or "it does not answer"
    cause = re.findall(r'message: "([^"]+)"', said)  # the SDK gives a nest of Rust values
    return HandrailError(f"cannot use {settings.engine}: {cause[-1] if cause else said}")


def check(settings: Settings) -> None:
    """Before a run is created, so that a wrong setting leaves nothing behind."""
    _ask(settings, _is_heard)


def drive(settings: Settings, store: Store, run: str, options: Options) -> None:
    """Until the run is settled. An interrupt ends only the following."""
    if _rests(store, store.find(run), options.wait):
        return
    ref = RunRef(store.meta("id") or "", run)
    try:
        told = _ask(settings, lambda client: _hand_over(client, ref, options.wait, poke=True))
    except HandrailError as error:
        stranded = HandrailError(f"{error}; the store has the request: handrail resume {run}")
        stranded.exit_code = 1  # 2 would say that nothing was done
        raise stranded from None
    if told:
        say(told)
    last, since = None, time.monotonic()
    while not options.detach and not _rests(store, row := store.find(run), options.wait):
        options.watch()
        time.sleep(_POLL_SECONDS)
        if options.interrupt.is_set():
            say(f"Run {run} goes on without this command. To stop it: handrail cancel {run}")
            return
        if row != last or (row.settled and not store.inbox(run)):
            last, since = row, time.monotonic()
        elif time.monotonic() - since > _QUIET_SECONDS:
            try:  # which also mends a workflow that was terminated, or that its server forgot
                news = _ask(settings, lambda client: _hand_over(client, ref, options.wait))
            except HandrailError as error:
                news = f"{error}; the run goes on when it is back"
            if news and news != told:
                say(news)
            told, since = news, time.monotonic()


def _rests(store: Store, row: RunRow, wait: bool) -> bool:
    if not row.settled or (wait and row.status == "needs_input"):
        return False
    if wait and row.status == "paused" and reset_time(store, row.id):
        return False
    return not store.inbox(row.id) and store.find(row.id) == row


async def _hand_over(client: Client, ref: RunRef, wait: bool, *, poke: bool = False) -> str | None:
    """Make sure that the run has its workflow. Gives what keeps it from going on, if known."""
    id, queue = f"handrail-{ref.run}", task_queue()
    await client.start_workflow(
        RunWorkflow.run,
        args=[ref, wait],
        id=id,
        task_queue=queue,
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        start_signal="poke" if poke else None,
        start_signal_args=[wait] if poke else [],
        rpc_timeout=_TIMEOUT,
    )
    described = await client.get_workflow_handle(id).describe(rpc_timeout=_TIMEOUT)
    if _is_untaken(described.raw_description) or not await _is_heard(client, described.task_queue):
        return (
            f'No worker is listening on the task queue "{described.task_queue}". '
            "The run waits for one: handrail worker"
        )
    for steering in described.raw_description.pending_activities:
        fault, ago = steering.last_failure, steering.last_attempt_complete_time.seconds
        if fault.application_failure_info.type == FAULT and time.time() - ago < _QUIET_SECONDS:
            return f"A worker cannot steer this run: {fault.message}"
    return None


def _is_untaken(workflow: DescribeWorkflowExecutionResponse) -> bool:
    """Temporal goes on listing a worker for minutes after it has gone."""
    task, activities = workflow.pending_workflow_task, workflow.pending_activities
    since = [a.scheduled_time for a in activities if a.state == _ACTIVITY_WAITS]
    since += [task.original_scheduled_time] if task.state == _TASK_WAITS else []
    return any(time.time() - moment.seconds >= _QUIET_SECONDS for moment in since)


async def _is_heard(client: Client, queue: str | None = None) -> bool:
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=queue or task_queue()),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    found = await client.workflow_service.describe_task_queue(request, retry=True, timeout=_TIMEOUT)
    return any(time.time() - p.last_access_time.seconds < _POLLER_SECONDS for p in found.pollers)


def _ask(settings: Settings, question: Callable[[Client], Awaitable[T]]) -> T:
    async def connected() -> T:
        try:
            return await question(await connect(settings))
        except RPCError as error:
            raise unreachable(settings, error) from None

    with ThreadPoolExecutor(1) as thread:  # the caller may be inside an event loop of its own
        return thread.submit(asyncio.run, connected()).result()
