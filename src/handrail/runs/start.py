"""Creating a run, or finding the one that has its key."""

import json
import os
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from handrail.contract.building.values import digest
from handrail.contract.datatypes.types import ticket_lists
from handrail.contract.model import Workflow, named_revisions, without_agent
from handrail.contract.reading.run_inputs import checked_inputs
from handrail.engines.fingerprint import core_fingerprint
from handrail.records import limits, rules
from handrail.records.checkouts import Snapshot
from handrail.records.events import Entry
from handrail.records.failures import HandrailError
from handrail.records.inputs import Reuse, RunStarted
from handrail.records.revisions import WORKING_TREE
from handrail.records.settings import Settings
from handrail.records.tickets import Skipped
from handrail.records.version import VERSION
from handrail.runs.given_secrets import masked_inputs
from handrail.store.base import RunRow, Store
from handrail.system.redaction import Redactor
from handrail.system.text import is_utf8, say

if TYPE_CHECKING:
    from handrail.workspace import Workspace


def create_run(
    settings: Settings,
    store: Store,
    workflow: Workflow,
    given: Mapping[str, Any],
    repo: Path,
    *,
    key: str | None = None,
    audit: dict[str, Any] | None = None,
    reuse: Reuse | None = None,
    again: Collection[str] = (),
    taken_over: Collection[str] = (),
    start_from: "Callable[[Workspace], Snapshot] | None" = None,
) -> str:
    """Nothing is carried out until the run is driven. `again` and `taken_over` name tickets."""
    filled, repo = with_test(workflow, given), repo.resolve()
    inputs = checked_inputs(workflow, filled)
    _refuse_early(settings, workflow, repo, key)
    # One repository has many paths on the machines that share a store.
    place = None if settings.store else str(repo)
    fingerprint = digest([workflow.id.name, json.dumps(inputs, sort_keys=True), place])
    if key and (joined := _join(store, key, fingerprint, workflow)):
        return joined
    if settings.engine:
        from handrail.engines import temporal

        temporal.check(settings)
    skipped: tuple[Skipped, ...] = ()
    if ticket_lists(workflow.inputs) or again:
        from handrail.runs.ticket_ledger import sort_out

        inputs, skipped = sort_out(store, workflow, inputs, repo, {*again, *taken_over})
    id, snapshot, workspace = os.urandom(6).hex(), None, None
    if workflow.workspace:
        from handrail.workspace import Workspace

        spec, revisions = workflow.workspace, named_revisions(workflow, inputs)
        tickets = (
            each for name in ticket_lists(workflow.inputs) for each in inputs.get(name) or ()
        )
        revisions += dict.fromkeys(name for each in tickets for name in each["stacked_on"])
        if revisions and not spec.from_ and not start_from:
            spec = structs.replace(spec, from_=_base_for_revisions(workflow, inputs, repo))
        if settings.remote and (not spec.from_ or WORKING_TREE in revisions):
            say("Pushing a snapshot to the remote. It holds your uncommitted and untracked files.")
        patterns = None if workflow.policy.secrets == "off" else workflow.policy.redact
        workspace = Workspace(
            settings.home, repo, id, spec, settings.remote, secret_patterns=patterns
        )
        snapshot = (start_from or Workspace.snapshot)(workspace)
        if not snapshot.revisions.keys() >= set(revisions):
            snapshot = workspace.with_revisions(snapshot, revisions)
    if workflow.policy.secrets != "off":
        redactor = Redactor.from_environment(
            workflow.policy.redact,
            files=snapshot.private_files(repo) if snapshot else (),
            is_committed=workspace.is_committed if workspace else None,
        )
        inputs = masked_inputs(workflow, inputs, redactor)
    contract, now = workflow.id, time.time()
    start = RunStarted(
        contract=contract,
        document=workflow.document,
        inputs=inputs,
        workflow_dir=workflow.folder,
        repo=str(repo),
        source=workflow.source,
        agent=workflow.agent,
        snapshot=snapshot,
        key=key,
        audit=audit,
        rules=rules.CURRENT,
        handrail=VERSION,
        pass_env=workflow.pass_env,
        flags=workflow.flags,
        reuse=reuse,
        test_from_settings=filled is not given,
        skipped=skipped,
        again=tuple(again),
        core=core_fingerprint(),
    )
    named = (contract.name, str(contract.version), contract.hash)
    engine = "temporal" if settings.engine else "local"
    row = RunRow(id, key, fingerprint, *named, str(repo), engine, now, now)
    if store.create(row, Entry(1, now, None, None, 0, start)):
        return id
    if workspace:
        workspace.forget()
    return _join(store, key or "", fingerprint, workflow) or id


def with_test(workflow: Workflow, given: Mapping[str, Any]) -> Mapping[str, Any]:
    """The repository's test command fills an input named `test` that has no other value."""
    declared = workflow.inputs.document.get("properties", {}).get("test")
    if declared is None or "default" in declared or given.get("test") is not None:
        return given
    if workflow.test:
        return {**given, "test": workflow.test}
    if "test" in workflow.inputs.document.get("required", ()):
        raise HandrailError(
            "input test is missing; give it with -i test=VALUE, or put the project's test "
            "command in .handrail/settings.yaml, as `handrail init` does"
        )
    return given


def _base_for_revisions(workflow: Workflow, inputs: Mapping[str, Any], repo: Path) -> str:
    """Always a commit, since only commits can be merged with one."""
    from handrail.workspace.git.user_branches import UserBranches

    if workflow.updates:
        return UserBranches(repo).branch_point(inputs[workflow.updates], None, "--from")
    return "HEAD"


def _refuse_early(settings: Settings, workflow: Workflow, repo: Path, key: str | None) -> None:
    for step in without_agent(workflow.steps):
        raise HandrailError(
            f'step "{step.id}" has no agent, and none is picked unasked; '
            "name one, as with --agent codex (`handrail doctor` lists them)"
        )
    if not repo.is_dir():
        raise HandrailError(f"{repo} is not a folder")
    if workflow.workspace and repo == settings.home.resolve():
        raise HandrailError(f"HANDRAIL_HOME is the repository itself, {repo}; name another folder")
    if key is not None and not (0 < len(key) <= limits.KEY_CHARS and key.isprintable()):
        raise HandrailError(f"--key must be 1 to {limits.KEY_CHARS} printable characters")
    if not is_utf8(f"{repo}{workflow.folder}{workflow.source}{workflow.agent}"):
        raise HandrailError("--agent, and the paths of the repository and contract, must be UTF-8")
    if settings.engine and workflow.workspace and not settings.remote:
        raise HandrailError("Temporal's workers get the files through --remote GIT_URL")


def _join(store: Store, key: str, fingerprint: str, workflow: Workflow) -> str | None:
    for row in store.runs(key=key):
        if row.fingerprint != fingerprint:
            raise HandrailError(
                f'the key "{key}" belongs to run {row.id}, '
                "which has other inputs, another contract or another repository"
            )
        if row.hash != workflow.id.hash:
            say(f"warning: the contract has changed; run {row.id} has this key, and keeps its own")
        return row.id
    return None
