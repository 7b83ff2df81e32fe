"""Fan-outs: admitting lanes, merging them in item order, and gating the merge."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

from handrail.contract.model import CommandTemplate, Gate, Lanes, RunGate
from handrail.contract.templates.expressions import Expression, Template
from handrail.core.agent_step import judge
from handrail.core.gates import task_eval
from handrail.core.kernel import Task, Wait
from handrail.core.lane_state import NOT_RUN, Group, Lane, LaneState, RenderedGates, RewindPoint
from handrail.core.retries import feedback_for
from handrail.core.run import Cancelled
from handrail.core.visit import Candidate, Visit, error_view
from handrail.records import events, limits
from handrail.records.effects import Merge
from handrail.records.failures import Failed, Failure, failure
from handrail.records.specs import Command

RunLane = Callable[[Lane], Task[None]]
_LONGEST_KEY = 200


class MergeRejected(Failed):
    """The lanes merged, but the merged tree failed a gate."""

    def __init__(self, cause: Failure, gates: tuple[Gate, ...]) -> None:
        super().__init__(cause)
        self.gates = gates


def lanes_step(visit: Visit, work: Lanes, run_lane: RunLane) -> Task[Candidate]:
    run, at = visit.run, visit.lane.at
    group = at.kept = at.kept or _plan(visit, work)
    timeout = visit.step.timeout
    group.deadline = timeout and run.budget.used["time"] + timeout
    visit.begin_attempt()
    candidate = visit.candidate = Candidate(visit.tree)
    try:
        yield from _run_all(visit, work, group, run_lane)
        candidate.lanes = _results(work, group)
        _refuse_too_many_failures(work, group)
        merged = yield from _merge_all(visit, group, run_lane)
        candidate.lanes = _results(work, group)
        _refuse_too_many_failures(work, group)
        candidate.tree, candidate.diff = merged, (yield from visit.describe(visit.tree, merged))
        own, inherited = visit.step.gates, write_gates(group.lanes)
        due = _not_passed_on(merged, inherited, group)
        try:
            yield from task_eval(visit, candidate, own or _as_gates(due), judge)
        except Failed as failed:
            raise MergeRejected(failed.failure, own or _as_gates(inherited)) from None
    except Failed as failed:
        visit.end_attempt(failed.failure)
        raise
    visit.end_attempt()
    return candidate


def write_gates(lanes: Iterable[Lane]) -> RenderedGates:
    """The distinct `run` gates of each merged lane's last writing step."""
    pairs = (p for lane in lanes if lane.status == "succeeded" for p in lane.at.write_gates)
    return tuple({_identity(*pair): pair for pair in pairs}.values())


def _identity(gate: RunGate, command: Command) -> Hashable:
    return repr(command), gate.exit, gate.matches


def _plan(visit: Visit, work: Lanes) -> Group:
    run, parent = visit.run, visit.lane
    if work.items is None:
        keys, items = [step.id for step in work.steps], [parent.item] * len(work.steps)
    else:
        items = (
            work.items.value(visit.scope()) if isinstance(work.items, Expression) else work.items
        )
        if not isinstance(items, list):
            found = "null" if items is None else type(items).__name__
            raise Failed(failure("contract_error", "not_a_list", for_each=found))
        if len(items) > limits.ITEMS:
            raise Failed(
                failure("contract_error", "too_many_items", items=len(items), limit=limits.ITEMS)
            )
        keys = _keys(visit, work, items)
    for address in [a for a in run.dead_letters if a.startswith(f"{visit.address}[")]:
        run.close_dead_letter(address)  # of an earlier visit, which this one replaces
    group = Group(visit.address, RewindPoint.of(parent, run.state), work.concurrency)
    group.rewind_point.at.kept = group
    blank = parent.at.results | dict.fromkeys((step.id for step in work.steps), NOT_RUN)
    for index, (key, item) in enumerate(zip(keys, items, strict=True)):
        steps = work.steps if work.items is not None else work.steps[index : index + 1]
        at = LaneState(visit.tree, visit.tree, blank, parent.at.feedback, parent.at.last_agent)
        at.error = parent.at.error
        prefix = f"{visit.address}[{key}]."
        group.lanes.append(Lane(steps, at, prefix, visit.lineage, key, item, group))
    visit.emit(events.LanesPlanned(keys, items))
    return group


def _keys(visit: Visit, work: Lanes, items: list[Any]) -> list[str]:
    """By default the items themselves, if all of them can serve, or else their positions."""
    values, scope = items, visit.scope()
    if work.key:
        values = [work.key.value(scope | {"item": item}) for item in items]
    keys: dict[str, None] = {}
    for value in values:
        key = str(value) if isinstance(value, str | int) else ""
        fits = 0 < len(key) <= _LONGEST_KEY and key.isprintable()
        if key in keys or not fits or "[" in key.partition("].")[2]:  # would read as two lanes
            if not work.key:
                return [str(index) for index in range(len(items))]
            code = "duplicate_key" if key in keys else "invalid_key"
            hint = "a key is a short text or a whole number, and differs for each item"
            raise Failed(failure("contract_error", code, hint=hint, key=value))
        keys[key] = None
    return list(keys)


def _run_all(visit: Visit, work: Lanes, group: Group, run_lane: RunLane) -> Task[None]:
    run, group.failed = visit.run, 0
    for lane in group.lanes:
        if lane.status == "succeeded":
            continue
        while not run.cancelling:
            if run.block or run.suspended:
                yield Wait(run.resumed)
            elif group.slots_taken + group.returning >= group.concurrency:
                yield Wait(group.changed)
            else:
                break
        if run.cancelling or (work.fail_fast and _too_many_failed(work, group)):
            lane.status, lane.error = "cancelled", None
            visit.emit(events.LaneChanged(lane.key, "cancelled"))
        else:
            run.kernel.spawn(_admitted(visit, group, lane, run_lane))
    while group.running:
        yield Wait(group.changed)
    run.stop_if_cancelled()


def _admitted(visit: Visit, group: Group, lane: Lane, run_lane: RunLane) -> Task[None]:
    """Takes a slot at once, and gives the task that runs the lane in it."""
    group.running += 1
    lane.holds_slot, group.slots_taken = True, group.slots_taken + 1
    visit.emit(events.LaneChanged(lane.key, "running"))

    def task() -> Task[None]:
        yield from run_lane(lane)
        group.running -= 1
        group.slots_taken -= lane.holds_slot
        group.failed += lane.status == "failed"
        visit.emit(events.LaneChanged(lane.key, lane.status, lane.error))
        visit.run.kernel.fire(group.changed)

    return task()


def _merge_all(visit: Visit, group: Group, run_lane: RunLane) -> Task[str | None]:
    merged = visit.tree
    for lane in group.lanes:
        if lane.status != "succeeded" or lane.at.tree == lane.at.base:
            continue
        result = yield from _merge(visit, lane, merged)
        if isinstance(result, Failure):
            yield from _redo(visit, group, lane, merged, result, run_lane)
            result = lane.at.tree if lane.status == "succeeded" else merged
        merged = result
    return merged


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


def _redo(
    visit: Visit, group: Group, lane: Lane, tree: str | None, cause: Failure, run_lane: RunLane
) -> Task[None]:
    """On the tree merged so far, so that it cannot conflict a second time."""
    start, retries = group.rewind_point.at, visit.step.retries
    blank = start.results | dict.fromkeys((step.id for step in lane.steps), NOT_RUN)
    lane.at = LaneState(tree, tree, blank, (*start.feedback, feedback_for(cause)), start.last_agent)
    for step in lane.steps:
        visit.run.emit(events.StepFinished("pending", error=cause), lane.prefix + step.id)
    if retries.logic and retries.total != 0:
        visit.emit(events.LaneChanged(lane.key, "pending", cause))
        yield from _admitted(visit, group, lane, run_lane)
        if lane.status == "cancelled":
            raise Cancelled
    else:
        lane.status, lane.error, group.failed = "failed", cause, group.failed + 1
        lane.dead_letter = lane.prefix + lane.steps[-1].id
        visit.run.add_dead_letter(lane.dead_letter, cause, tree)
        visit.emit(events.LaneChanged(lane.key, "failed", cause))


def _too_many_failed(work: Lanes, group: Group) -> bool:
    return bool(group.failed) and group.failed / len(group.lanes) > work.max_failure_rate


def _refuse_too_many_failures(work: Lanes, group: Group) -> None:
    if _too_many_failed(work, group):
        errors = [f"{lane.key}: {lane.error.message}" for lane in group.lanes if lane.error]
        raise Failed(
            failure(
                "eval_error",
                "too_many_failures",
                detail="\n".join(errors[:20]),
                failed=group.failed,
                total=len(group.lanes),
                max_failure_rate=work.max_failure_rate,
            )
        )


def _results(work: Lanes, group: Group) -> Any:
    results = [
        {
            "key": lane.key,
            "item": lane.item,
            "status": lane.status,
            "output": lane.at.output if lane.status == "succeeded" else None,
            "error": error_view(lane.error),
        }
        for lane in group.lanes
    ]
    return results if work.items is not None else {str(each["key"]): each for each in results}


def _not_passed_on(tree: str | None, gates: RenderedGates, group: Group) -> RenderedGates:
    on_that_tree = write_gates(lane for lane in group.lanes if lane.at.tree == tree)
    passed = {_identity(*pair) for pair in on_that_tree}
    return tuple(pair for pair in gates if _identity(*pair) not in passed)


def _as_gates(rendered: RenderedGates) -> tuple[Gate, ...]:
    return tuple(replace(gate, command=_as_rendered(c, gate.command)) for gate, c in rendered)


def _as_rendered(command: Command, template: CommandTemplate) -> CommandTemplate:
    """Rendered in its lane, where `item` had its value, and never to be rendered again."""
    run = command.run
    argv = run if isinstance(run, str) else tuple(map(Template.literal, run))
    env = {name: Template.literal(value) for name, value in command.env.items()}
    return replace(template, run=argv, env=env)
