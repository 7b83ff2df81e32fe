"""Merging lanes in item order, and gating the merged tree, which no lane's gates have seen."""

from collections.abc import Iterable

from handrail.contract.model import CommandGate, Gate, Lanes
from handrail.core.candidate import Candidate
from handrail.core.gates.evals import task_eval
from handrail.core.kernel import Task
from handrail.core.lane import Lane, LaneGroup, LaneState, not_run
from handrail.core.lanes.admission import RunLane, admitted
from handrail.core.retries import feedback_for
from handrail.core.run import Cancelled
from handrail.core.steps.judges import judge
from handrail.core.visit import Visit
from handrail.records import events
from handrail.records.effects import Merge
from handrail.records.failures import Failed, Failure, failure


class MergeRejected(Failed):
    """The lanes merged, but the merged tree failed a gate. A later step may mend it."""

    def __init__(self, cause: Failure, gates: tuple[Gate, ...]) -> None:
        super().__init__(cause)
        self.gates = gates  # all that the mended tree will owe


def merge_all(visit: Visit, work: Lanes, group: LaneGroup, run_lane: RunLane) -> Task[str | None]:
    """In item order, so that the result does not depend on which lane finished first."""
    merged = visit.tree
    for lane in group.lanes:
        if lane.status != "succeeded" or lane.at.tree == lane.at.base:
            continue
        result = yield from _merge(visit, lane, merged)
        if isinstance(result, Failure):
            _restart(visit, lane, merged, cause=result)
            yield from _redo(visit, work, lane, run_lane, cause=result)
            result = lane.at.tree if lane.status == "succeeded" else merged
        merged = result
    return merged


def gate_merge(
    visit: Visit, group: LaneGroup, candidate: Candidate, merged: str | None
) -> Task[None]:
    """A fan-out with no gates of its own inherits its lanes'.

    One that a lane has passed on this very tree is not run again: that is so when only one lane
    changed anything, or when the last lane was redone on top of all the others.
    """
    candidate.tree, candidate.diff = merged, (yield from visit.describe(visit.tree, merged))
    candidate.taken = [lane for lane in group.lanes if lane.status == "succeeded"]
    own, inherited = visit.step.gates, write_gates(candidate.taken)
    on_this_tree = write_gates(lane for lane in candidate.taken if lane.at.tree == merged)
    passed = {gate.identity for gate in on_this_tree}
    due = [gate for gate in inherited if gate.identity not in passed]
    try:
        yield from task_eval(visit, candidate, own or due, judge)
    except Failed as failed:
        raise MergeRejected(failed.failure, own or inherited) from None


def write_gates(lanes: Iterable[Lane]) -> tuple[CommandGate, ...]:
    """The distinct `run` and `tests` gates that these lanes passed on their last trees."""
    return tuple({gate.identity: gate for lane in lanes for gate in lane.at.write_gates}.values())


def _merge(visit: Visit, lane: Lane, ours: str | None) -> Task[str | Failure | None]:
    base, theirs = lane.at.base, lane.at.tree
    if base == ours or not (base and ours and theirs):
        return theirs
    outcome = yield from visit.carry_out(
        lambda: Merge(**visit.header(), base=base, ours=ours, theirs=theirs)
    )
    if outcome.tree:
        return str(outcome.tree)
    hint = "other lanes changed the same lines; do the work again on top of theirs"
    detail, path = "\n".join(outcome.conflicts), outcome.conflicts[0]
    return failure("contract_error", "merge_conflict", hint=hint, detail=detail, path=path)


def _restart(visit: Visit, lane: Lane, tree: str | None, *, cause: Failure) -> None:
    """On the tree merged so far, so that it cannot conflict a second time."""
    assert lane.group
    start = lane.group.start.at
    lane.at = LaneState(
        base=tree,
        tree=tree,
        results=start.results | not_run(lane.steps),
        feedback=(*start.feedback, feedback_for(cause)),
        last_agent=start.last_agent,
        error=start.error,
    )
    for step in lane.steps:
        visit.run.emit(events.StepFinished("pending", error=cause), lane.address_of(step))


def _redo(
    visit: Visit, work: Lanes, lane: Lane, run_lane: RunLane, *, cause: Failure
) -> Task[None]:
    """A conflict is a logic failure of the fan-out, so its retries say whether there is a redo."""
    assert lane.group
    if visit.step.retries.logic and visit.step.retries.total != 0:
        visit.emit(events.LaneChanged(lane.key, "pending", cause))
        yield from admitted(visit, work, lane, run_lane)
        if lane.status == "cancelled":
            raise Cancelled
    else:
        lane.status, lane.error = "failed", cause
        lane.group.failed += 1
        lane.dead_letter = lane.address_of(lane.steps[-1])
        visit.run.add_dead_letter(lane.dead_letter, cause, lane.at.tree)
        visit.emit(events.LaneChanged(lane.key, "failed", cause))
