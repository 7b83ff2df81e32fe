"""The library: load a contract, and run it."""

import os
import threading
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from handrail.contract import loading
from handrail.contract.loading import ContractSource
from handrail.contract.model import Workflow
from handrail.engines.options import Options
from handrail.records.failures import HandrailError
from handrail.relay.advice import warnings
from handrail.report.result import Result, result_of
from handrail.runs.driving import drive
from handrail.runs.settings import settings_from
from handrail.runs.starting import create_run
from handrail.store import open_store
from handrail.system.text import say


class RunOptions(TypedDict, total=False):
    """Each is the flag of that name on `handrail run`; `progress` is printed on stderr."""

    repo: str | os.PathLike[str]
    agent: str | None
    key: str | None
    wait: bool
    detach: bool
    progress: bool
    store: str | None
    engine: str | None
    remote: str | None


def load(
    contract: ContractSource, *, agent: str | None = None, types: Mapping[str, Any] | None = None
) -> Workflow:
    """From a file, a built-in name or a mapping. `types` adds named types, such as Pydantic models.

    Raises ContractError with every problem that it finds.
    """
    return loading.load(contract, agent=agent, types=types)


def run(
    workflow: Workflow | ContractSource,
    inputs: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Run it until it ends or waits. A run that fails is a result, not an exception."""
    return _run(workflow, inputs, options, threading.Event())


async def run_async(
    workflow: Workflow | ContractSource,
    inputs: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """As `run`. Cancelling the task interrupts the run, which can then be resumed."""
    import asyncio

    interrupt = threading.Event()
    work = asyncio.create_task(asyncio.to_thread(_run, workflow, inputs, options, interrupt))
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        interrupt.set()
        await asyncio.wait([work])
        raise


def _run(
    workflow: Workflow | ContractSource,
    inputs: Mapping[str, Any] | None,
    options: RunOptions,
    interrupt: threading.Event,
) -> Result:
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"run() got an unexpected keyword argument {min(unknown)!r}")
    if not isinstance(workflow, Workflow):
        workflow = load(workflow, agent=options.get("agent"))
    elif agent := options.get("agent"):
        again = load(workflow.document, agent=agent)
        workflow = replace(again, source=workflow.source, folder=workflow.folder)
    settings = settings_from(options.get("store"), options.get("engine"), options.get("remote"))
    how = Options(options.get("wait", False), options.get("detach", False), interrupt)
    if how.detach and not settings.engine:
        raise HandrailError("--detach needs --engine temporal://HOST:PORT")
    progress, repo = options.get("progress", False), Path(options.get("repo", "."))
    with closing(open_store(settings)) as store:
        for warning in warnings(store, workflow) if progress else ():
            say(warning)
        id = create_run(settings, store, workflow, inputs or {}, repo, key=options.get("key"))
        if progress:
            say(f"Run {id} of {workflow.id.name}")
        return result_of(drive(settings, store, id, how, progress=progress))
