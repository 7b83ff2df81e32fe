"""Starting a run again from its snapshot, under the contract and settings as they now are."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from handrail.contract.building.build import workflow_of
from handrail.contract.datatypes.types import defaults
from handrail.contract.graph import step_names
from handrail.contract.loading import ContractSource, built_in, load
from handrail.contract.model import Workflow
from handrail.contract.problems import suggest
from handrail.contract.reading.run_inputs import checked_tickets
from handrail.contract.settings import load_with_settings, repo_settings
from handrail.records.address import Address, Part
from handrail.records.checkouts import Snapshot
from handrail.records.failures import HandrailError
from handrail.records.inputs import Reuse, RunFlags, RunStarted
from handrail.records.settings import Settings
from handrail.runs.results import workspace_of
from handrail.runs.selection import persons_patches
from handrail.runs.start import create_run
from handrail.store.base import Store
from handrail.store.paid_calls import names_step
from handrail.system.text import one_line
from handrail.workspace import Workspace


def contract_now(
    start: RunStarted, contract: ContractSource | None, *, agent: str | None, flags: RunFlags
) -> Workflow:
    """The run's own file, read again. One that had no file, or an audit, is as it was stored."""
    own = None if start.audit else _file_of(start)
    if not (contract or own) and os.path.isabs(start.source or ""):
        raise HandrailError(f"{start.source} is gone; name the contract with --contract FILE")
    workflow = load_with_settings(
        contract or own or start.document,
        agent=agent or start.agent,
        repo=None if start.audit else repo_settings(Path(start.repo)),
        flags=_updated(start.flags, flags),
        root=Path(start.repo),
    )
    return (
        workflow
        if contract or own
        else replace(workflow, source=start.source, folder=start.workflow_dir)
    )


def has_changed(start: RunStarted) -> bool:
    """Whether its contract's file, or the settings, would now give another contract."""
    return os.path.isabs(start.source or "") and bool(_file_of(start)) and _differs_now(start)


def ran_todays_built_in(start: RunStarted) -> bool:
    if os.path.isabs(start.source or "") or not (file := _file_of(start)):
        return False
    return load(file).id == start.contract if start.audit else not _differs_now(start)


def _differs_now(start: RunStarted) -> bool:
    try:
        return contract_now(start, None, agent=None, flags=RunFlags()).id != start.contract
    except HandrailError:
        return True


def inputs_now(start: RunStarted, workflow: Workflow, given: Mapping[str, Any]) -> dict[str, Any]:
    """An input that came from a default or from the settings is taken from there again."""
    old_defaults = defaults(workflow_of(start).inputs)
    declared, new_defaults = workflow.inputs.document["properties"], defaults(workflow.inputs)
    kept = {
        name: value
        for name, value in start.inputs.items()
        if name in declared
        and not (name in new_defaults and name in old_defaults and old_defaults[name] == value)
        and not (name == "test" and start.test_from_settings and workflow.test)
    }
    return kept | dict(given)


def reuse_of(run: str, workflow: Workflow, again: Sequence[str]) -> Reuse:
    names = step_names(workflow.steps)
    for name in again:
        written = Address.parse(name)
        bare = str(Address(tuple(Part(part.step) for part in written.parts), written.aside))
        if not any(names_step(bare, Address.parse(each)) for each in names):
            raise HandrailError(f'--again: unknown step "{name}"; {suggest(bare, names)}')
    return Reuse(run, tuple(again))


def patches_left_behind(store: Store, old: str, new: str) -> list[str]:
    """A person's patch is no call, so nothing reuses it. They must not lose it unawares."""
    return [
        one_line(
            f"warning: your patch to {step} is not carried over. If that step fails: "
            f"handrail diff {old} --step {shlex.quote(step)} > mine.patch && "
            f"handrail retry {new} --step {shlex.quote(step)} --patch mine.patch"
        )
        for step in dict.fromkeys(each.step for each in persons_patches(store, old))
    ]


def create_rerun(
    settings: Settings, store: Store, reuse: Reuse, *, workflow: Workflow, inputs: Mapping[str, Any]
) -> str:
    assert reuse.run
    old, start = reuse.run, store.start(reuse.run)[0]

    def same_files(workspace: Workspace) -> Snapshot:
        if not start.snapshot:
            raise HandrailError(f"run {old} had no workspace, and this contract needs one")
        for tree in {start.snapshot.tree, *(each.tree for each in start.snapshot.history.values())}:
            workspace_of(settings, old, start.repo).files(tree)  # fetches it
            workspace.pin(tree)
        return start.snapshot

    repo = Path(start.repo)
    tickets = _ticket_ids(workflow, start.inputs) & _ticket_ids(workflow, inputs)
    return create_run(
        settings,
        store,
        workflow,
        inputs,
        repo,
        audit=start.audit,
        reuse=reuse,
        again=sorted(tickets.intersection(start.again)),
        taken_over=tickets,
        start_from=same_files,
    )


def _ticket_ids(workflow: Workflow, given: Mapping[str, Any]) -> set[str]:
    """A rerun takes on the tickets that its run did, though they now wait there."""
    return {each["id"] for tickets in checked_tickets(workflow, given).values() for each in tickets}


def _file_of(start: RunStarted) -> Path | None:
    """A built-in has none once its version has risen."""
    if not start.source:
        return None
    if os.path.isabs(start.source):
        return Path(start.source) if os.path.isfile(start.source) else None
    return built_in(f"{start.contract.name}@{start.contract.version}")


def _updated(old: RunFlags, new: RunFlags) -> RunFlags:
    return structs.replace(
        old,
        copy=tuple(dict.fromkeys(old.copy + new.copy)),
        setup=new.setup or old.setup,
        pass_env=tuple(dict.fromkeys(old.pass_env + new.pass_env)),
        budget=old.budget | new.budget,
    )
