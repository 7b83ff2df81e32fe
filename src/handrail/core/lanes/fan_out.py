"""A fan-out: planning its lanes, running them, and then merging, picking or leaving them apart."""

from typing import Any

from handrail.contract.model import Lanes
from handrail.contract.templates.expressions import Expression
from handrail.core.candidate import Candidate
from handrail.core.compensation import Compensations
from handrail.core.gates.evals import task_eval
from handrail.core.kernel import Task
from handrail.core.lane import Lane, LaneGroup, LaneState, not_run
from handrail.core.lanes.admission import RunLane, run_all, too_many_failed
from handrail.core.lanes.keys import keys_for
from handrail.core.lanes.merges import gate_merge, merge_all
from handrail.core.lanes.results import lane_results
from handrail.core.lanes.rivals import drop_losers, pick
from handrail.core.lanes.stacks import history_of, needs_of
from handrail.core.steps.bring import try_together
from handrail.core.steps.judges import judge
from handrail.core.visit import Visit
from handrail.records import events, limits
from handrail.records.address import Address
from handrail.records.failures import Failed, failure


def fan_out_step(
    visit: Visit, work: Lanes, run_lane: RunLane, debts: Compensations
) -> Task[Candidate]:
    run, at = visit.run, visit.lane.at
    group = at.kept = at.kept or _plan(visit, work)
    timeout = visit.step.timeout
    group.deadline = timeout and run.budget.used["time"] + timeout
    with visit.one_attempt():
        candidate = visit.candidate = Candidate(visit.tree)
        yield from run_all(visit, work, group, run_lane)
        if work.together:
            yield from try_together(visit, work.together, group.lanes, history_of(run, group))
        _take_stock(work, group, candidate)
        if work.pick:
            yield from pick(visit, work.pick, group, candidate)
            yield from task_eval(visit, candidate, visit.step.gates, judge)
            yield from drop_losers(visit, group, candidate, debts)
        elif work.separate:
            yield from task_eval(visit, candidate, visit.step.gates, judge)
        else:
            merged = yield from merge_all(visit, work, group, run_lane)
            _take_stock(work, group, candidate)  # a lane that conflicted has run again
            yield from gate_merge(visit, group, candidate, merged)
    return candidate


def _plan(visit: Visit, work: Lanes) -> LaneGroup:
    run, parent = visit.run, visit.lane
    if work.items is None:
        keys, items = [step.id for step in work.steps], [parent.item] * len(work.steps)
    else:
        items = _items(visit, work.items)
        keys = keys_for(visit, work, items)
    by_key = dict(zip(keys, items, strict=True))
    needs = needs_of(visit, work.depends_on, by_key) if work.depends_on else {}
    address = parent.address.step(visit.step.id)
    for letter in [each for each in run.dead_letters if address.holds(Address.parse(each))]:
        run.close_dead_letter(letter)  # of an earlier visit, which this one replaces
    group = LaneGroup.under(parent, visit.address)
    group.concurrency = work.concurrency
    results = parent.at.results | not_run(work.steps)
    for index, (key, item) in enumerate(by_key.items()):
        lane = Lane(
            steps=work.steps if work.items is not None else work.steps[index : index + 1],
            at=LaneState(
                base=visit.tree,
                tree=visit.tree,
                results=results,
                feedback=parent.at.feedback,
                last_agent=parent.at.last_agent,
                error=parent.at.error,
                brought=parent.at.brought,
            ),
            frame=parent.frame,
            address=address.in_lane(key),
            lineage=visit.lineage,
            key=key,
            item=item,
            group=group,
            needs=tuple(needs.get(key, ())),
        )
        group.lanes.append(lane)
    group.by_key = {lane.key: lane for lane in group.lanes} if needs else {}
    visit.emit(events.LanesPlanned(keys, items, work.separate, needs))
    return group


def _items(visit: Visit, written: Expression | list[Any]) -> list[Any]:
    items = written.value(visit.scope()) if isinstance(written, Expression) else written
    if not isinstance(items, list):
        found = "null" if items is None else type(items).__name__
        raise Failed(failure("contract_error", "not_a_list", for_each=found))
    if len(items) > limits.ITEMS:
        raise Failed(
            failure("contract_error", "too_many_items", items=len(items), limit=limits.ITEMS)
        )
    return items


def _take_stock(work: Lanes, group: LaneGroup, candidate: Candidate) -> None:
    """Note how the lanes ended. Raises Failed if too many of them failed."""
    candidate.lanes = lane_results(work, group)
    if work.pick and not any(lane.status == "succeeded" for lane in group.lanes):
        code, limit = "none_succeeded", {}
    elif not work.pick and too_many_failed(work, group):
        code, limit = "too_many_failures", {"max_failure_rate": work.max_failure_rate}
    else:
        return
    errors = [f"{lane.key}: {lane.error.message}" for lane in group.lanes if lane.error]
    counts: dict[str, Any] = {"failed": group.failed, "total": len(group.lanes), **limit}
    raise Failed(failure("eval_error", code, detail="\n".join(errors[:20]), **counts))
