"""The public functions. A run is named by its id, a unique prefix of that, or "last".

"last" is the newest run of the repository that the current folder is in.
A run that fails is a result, not an exception. A request that cannot be met raises HandrailError.
"""

import json
import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from handrail.api.client import connect, load_to_run
from handrail.api.options import (
    ApplyOptions,
    DriveOptions,
    LandOptions,
    ProveOptions,
    RerunOptions,
    ResumeOptions,
    ReviseOptions,
    RunOptions,
    StoreOptions,
    refuse_unknown,
)
from handrail.contract.loading import ContractSource
from handrail.contract.model import Workflow
from handrail.contract.settings import load_with_settings
from handrail.records.proof import Proof
from handrail.records.revisions import Landing
from handrail.report.model.result import Result, result_of
from handrail.report.model.review import review_of
from handrail.report.model.view import RunView


def load(
    contract: ContractSource, *, agent: str | None = None, types: Mapping[str, Any] | None = None
) -> Workflow:
    """From a file, a built-in name or a mapping. `types` adds named types, such as Pydantic models.

    Raises ContractError with every problem that it finds.
    """
    return load_with_settings(contract, agent=agent, types=types)


def run(
    workflow: Workflow | ContractSource,
    inputs: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Run it until it ends or waits."""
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


def rerun(
    run: str,
    inputs: Mapping[str, Any] | None = None,
    *,
    contract: ContractSource | None = None,
    again: Sequence[str] = (),
    **options: Unpack[RerunOptions],
) -> Result:
    """Start a new run from this one's snapshot, and pay only for the calls that have changed."""
    refuse_unknown("rerun", options, RerunOptions)
    with connect(options) as client:
        workflow = client.contract_for_rerun(run, contract)
        steps = [again] if isinstance(again, str) else again
        return result_of(client.rerun(run, workflow, inputs or {}, steps))


def resume(run: str, **options: Unpack[ResumeOptions]) -> Result:
    """Go on with a run that was interrupted or paused."""
    refuse_unknown("resume", options, ResumeOptions)
    with connect(options) as client:
        return result_of(client.resume(run))


def answer(
    run: str,
    value: Any,
    *,
    step: str | None = None,
    note: str | None = None,
    **options: Unpack[DriveOptions],
) -> Result:
    """Reply to its question, with text or JSON data, and go on."""
    refuse_unknown("answer", options, DriveOptions)
    with connect(options) as client:
        reply = value if isinstance(value, str) else json.dumps(value)
        return result_of(client.answer(run, reply, step, note))


def retry(
    run: str,
    *,
    patch: str | os.PathLike[str] | None = None,
    step: str | None = None,
    lane: str | None = None,
    note: str | None = None,
    **options: Unpack[ResumeOptions],
) -> Result:
    """Give its dead letters new retries. `patch` names a file to be the next attempt."""
    refuse_unknown("retry", options, ResumeOptions)
    with connect(options) as client:
        file = None if patch is None else Path(patch)
        return result_of(client.retry(run, file, step, lane=lane, note=note))


def cancel(run: str, **options: Unpack[DriveOptions]) -> Result:
    """Stop it, and compensate."""
    refuse_unknown("cancel", options, DriveOptions)
    with connect(options) as client:
        return result_of(client.cancel(run))


def show(run: str, **options: Unpack[StoreOptions]) -> Result:
    """Where it stands."""
    refuse_unknown("show", options, StoreOptions)
    with connect(options) as client:
        return result_of(RunView.of(client.store, run))


def diff(
    run: str,
    *,
    lane: str | None = None,
    step: str | None = None,
    attempt: int | None = None,
    **options: Unpack[StoreOptions],
) -> bytes:
    """Its changes, or a lane's or an attempt's, as a patch that git can apply."""
    from handrail.runs import results

    refuse_unknown("diff", options, StoreOptions)
    with connect(options) as client:
        view = RunView.of(client.store, run)
        return results.changes(client.settings, view, lane=lane, step=step, attempt=attempt)


def apply(run: str, **options: Unpack[ApplyOptions]) -> list[str]:
    """Bring its changes into the working tree, or onto a new branch. Gives the changed paths."""
    from handrail.runs import results

    refuse_unknown("apply", options, ApplyOptions)
    how: dict[str, Any] = {
        k: v for k, v in options.items() if k not in StoreOptions.__annotations__
    }
    if "repo" in how:
        how["repo"] = Path(how["repo"])
    with connect(options) as client:
        view = RunView.of(client.store, client.store.find(run, how.get("repo")).id)
        return sorted(results.apply(client.settings, view, **how).diff.paths)


def prove(**options: Unpack[ProveOptions]) -> Proof:
    """Judge what the working tree has changed since its base. Raises if there is no verdict."""
    from handrail.api import branches

    refuse_unknown("prove", options, ProveOptions)
    with connect(options) as client:
        view = branches.prove(client, options)
        if not (proof := review_of(view).proof):
            raise branches.no_verdict(view)
        return proof


def revise(branch: str, **options: Unpack[ReviseOptions]) -> Result:
    """Go on with a branch. `apply` then adds the commit to it."""
    from handrail.api import branches

    refuse_unknown("revise", options, ReviseOptions)
    with connect(options) as client:
        return result_of(branches.revise(client, branch, options))


def land(names: Sequence[str], **options: Unpack[LandOptions]) -> Landing:
    """Merge these branches in order, and say which pass together. Only `branch` writes."""
    from handrail.api import branches

    refuse_unknown("land", options, LandOptions)
    return branches.land([names] if isinstance(names, str) else names, options)[1]


def _run(
    workflow: Workflow | ContractSource,
    inputs: Mapping[str, Any] | None,
    options: RunOptions,
    interrupt: threading.Event,
) -> Result:
    refuse_unknown("run", options, RunOptions)
    loaded = load_to_run(workflow, options)
    with connect(options) as client:
        client.interrupt = interrupt
        return result_of(client.run(loaded, inputs or {}))
