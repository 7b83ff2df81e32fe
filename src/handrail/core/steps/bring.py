"""A step that brings in the user's own revisions, and the check that results pass together."""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import json

from handrail.contract.model import BringWork, TestsGate
from handrail.core.candidate import Candidate
from handrail.core.gates.evals import Judge, policy_eval, task_eval
from handrail.core.gates.tests import once_tests_start, proof_request
from handrail.core.kernel import Task
from handrail.core.lane import Lane
from handrail.core.visit import Visit
from handrail.records.effects import Bring
from handrail.records.failures import Failed, failure
from handrail.records.inputs import Brought
from handrail.records.proof_effects import Land
from handrail.records.revisions import CHECKPOINT, History, Revision
from handrail.records.words import a_few


def bring_step(visit: Visit, work: BringWork, judge: Judge) -> Task[Candidate]:
    """The same revisions would give the same tree again, so this step has one attempt."""
    with visit.one_attempt():
        history, wanted = _wanted(visit, work)
        if work.together:
            brought = yield from _land(visit, work.together, history, wanted)
        else:
            brought = yield from visit.carry_out(
                lambda: Bring(**visit.header(), history=history, wanted=wanted)
            )
        landing = brought.landing
        if landing.conflicts and not work.keeps_conflicts:
            raise Failed(failure("eval_error", "merge_conflict", files=a_few(landing.conflicts)))
        candidate = visit.candidate = visit.candidate_of(brought.change, brought.effect)
        candidate.output = json.decode(json.encode(landing))
        candidate.brought = tuple(wanted[name] for name in landing.landed)
        candidate.unsettled = landing.only_in_base + landing.only_in_branch
        if visit.step.gates and brought.change:  # without gates, it is only laid out for an agent
            policy_eval(visit, None, brought.change.hits)
        yield from task_eval(visit, candidate, visit.step.gates, judge)
    return candidate


def try_together(
    visit: Visit, gate: TestsGate, lanes: Sequence[Lane], history: History
) -> Task[None]:
    """Log which unmerged lanes clash. Each stays a result of its own, so that fails nothing."""
    results = {
        lane.key: lane.key
        for lane in lanes
        if lane.status == "succeeded" and lane.at.tree != lane.at.base
    }
    if len(results) > 1:
        yield from _land(visit, gate, history, results)


def _land(
    visit: Visit, gate: TestsGate, history: History, wanted: Mapping[str, str]
) -> Task[Brought]:
    request = partial(proof_request, visit, gate.fixed(visit.scope()))
    brought: Brought = yield from once_tests_start(
        visit, lambda: Land(**request(), history=history, wanted=dict(wanted))
    )
    return brought


def _wanted(visit: Visit, work: BringWork) -> tuple[History, dict[str, str]]:
    """The history with the lane's checkpoint in it, and the id of each name to bring in."""
    start, given = visit.run.start.snapshot, work.revisions.value(visit.scope())
    names = given if isinstance(given, list) else [given]
    assert start and visit.tree, "loading gives such a contract a workspace"
    for name in names:
        if not isinstance(name, str) or name not in start.revisions:
            hint = "it must come from an input of the run whose type is `revision`"
            raise Failed(failure("contract_error", "unknown_revision", hint=hint, name=str(name)))
    parents = (start.head, *visit.lane.at.brought) if names and start.head else ()
    history = {**start.history, CHECKPOINT: Revision(visit.tree, parents)}
    return history, {name: start.revisions[name] for name in names}
