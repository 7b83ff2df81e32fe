"""A step that runs another contract, as a lane with its own inputs and state."""

import posixpath
from typing import Any

from handrail.contract.datatypes.schemas import field_name
from handrail.contract.datatypes.types import defaults
from handrail.contract.model import UsesWork, Workflow
from handrail.contract.templates.expressions import evaluate
from handrail.core.candidate import Candidate
from handrail.core.gates.evals import task_eval
from handrail.core.kernel import Task
from handrail.core.lane import Frame, Lane, LaneGroup, LaneState, not_run
from handrail.core.lanes.admission import RunLane
from handrail.core.run import Cancelled
from handrail.core.scopes import lane_scope
from handrail.core.steps.judges import judge
from handrail.core.visit import Visit
from handrail.records.failures import Failed, HandrailError, failure


def uses_step(visit: Visit, work: UsesWork, run_lane: RunLane) -> Task[Candidate]:
    """The child's steps have their own retries, so this step has one attempt."""
    run, at = visit.run, visit.lane.at
    group = at.kept = at.kept or _enter(visit, work)
    child, timeout = group.lanes[0], visit.step.timeout
    group.deadline = timeout and run.budget.used["time"] + timeout
    with visit.one_attempt():
        candidate = visit.candidate = Candidate(visit.tree)
        if child.status != "succeeded":
            yield from run_lane(child)
        if child.status == "cancelled":
            raise Cancelled
        if child.error:
            raise Failed(child.error)
        yield from _take_result(visit, child, candidate)
        yield from task_eval(visit, candidate, visit.step.gates, judge)
    return candidate


def _enter(visit: Visit, work: UsesWork) -> LaneGroup:
    parent, workflow = visit.lane, _workflow(visit, work)
    folder = posixpath.dirname(posixpath.join(parent.frame.folder, work.name))
    group = LaneGroup.under(parent, visit.address)
    group.is_used_contract = True
    lane = Lane(
        steps=workflow.steps,
        at=LaneState(
            base=visit.tree,
            tree=visit.tree,
            results=not_run(workflow.steps),
            feedback=parent.at.feedback,
            last_agent=parent.at.last_agent,
            brought=parent.at.brought,
            unsettled=parent.at.unsettled,
            unproved_since=parent.at.unproved_since,
        ),
        frame=Frame(
            workflow, _inputs(visit, work), posixpath.normpath(folder), parent.at.proof_base
        ),
        address=parent.address.step(visit.step.id),
        lineage=visit.lineage,
        group=group,
    )
    group.lanes.append(lane)
    return group


def _workflow(visit: Visit, work: UsesWork) -> Workflow:
    if not work.agent:
        return work.workflow
    agent = work.agent.text(visit.scope())
    try:
        return work.with_agent(agent)
    except HandrailError as error:
        hint = str(error).removeprefix("--agent: ")
        raise Failed(failure("contract_error", "unknown_agent", hint=hint, agent=agent)) from None


def _inputs(visit: Visit, work: UsesWork) -> dict[str, Any]:
    """Null is what an absent field reads as, so it leaves the child's default in place."""
    schema, given = work.workflow.inputs, evaluate(work.inputs, visit.scope())
    inputs = defaults(schema) | {name: value for name, value in given.items() if value is not None}
    for name in schema.document.get("required", ()):
        inputs.setdefault(name, None)  # it was given, as the check of the contract saw to
    if misfits := schema.misfits(inputs):
        detail, field = "\n".join(map(str, misfits)), field_name(misfits[0].where)
        raise Failed(failure("contract_error", "invalid_input", detail=detail, field=field))
    return inputs


def _take_result(visit: Visit, child: Lane, candidate: Candidate) -> Task[None]:
    run, workflow, trees = visit.run, child.frame.workflow, (visit.tree, child.at.tree)
    if trees not in run.diffs:
        run.diffs[trees] = yield from visit.describe(*trees)
    scope = lane_scope(run, child)
    candidate.tree, candidate.diff = child.at.tree, run.diffs[trees]
    candidate.output = evaluate(workflow.outputs, scope)
    candidate.agent, candidate.taken = child.at.last_agent, [child]
    if workflow.commit:
        child.commit = workflow.commit.text(scope)
