"""Unmerged lanes that start from the results of others, or from revisions of the user's."""

from typing import Any

from handrail.contract.templates.expressions import Expression
from handrail.core import concurrency
from handrail.core.kernel import Task, Wait
from handrail.core.lane import Lane, LaneGroup
from handrail.core.run import Run
from handrail.core.visit import Visit
from handrail.records.dependencies import cycle_in
from handrail.records.effects import Bring
from handrail.records.failures import Failed, failure
from handrail.records.revisions import CHECKPOINT, History, Revision
from handrail.records.words import a_few


def needs_of(visit: Visit, written: Expression, items: dict[str, Any]) -> dict[str, list[str]]:
    """By key, for each lane that has any. Raises Failed if they can never be met."""
    start, scope, needs = visit.run.start.snapshot, visit.scope(), {}
    known = items.keys() | (start.revisions.keys() if start else ())
    for key, item in items.items():
        if value := written.value(scope | {"item": item}):
            needs[key] = list(
                dict.fromkeys(map(str, value if isinstance(value, list) else [value]))
            )
            for name in sorted(set(needs[key]) - known):
                raise Failed(failure("contract_error", "unknown_dependency", key=key, name=name))
    if cycle := cycle_in(needs):
        raise Failed(failure("contract_error", "dependency_cycle", keys=" -> ".join(cycle)))
    return needs


def stack(run: Run, lane: Lane) -> Task[None]:
    """Wait for what it needs, and move its base there. So its proof is of its own change alone."""
    group = lane.group
    assert group
    below = [group.by_key[name] for name in lane.needs if name in group.by_key]
    for other in below:
        while other.status in ("pending", "running") and not run.cancelling:
            concurrency.give_up(run, lane)
            yield Wait(group.ended[other.key])
        run.stop_if_cancelled()
        if other.status != "succeeded":
            yield from concurrency.take_back(run, lane)
            raise Failed(failure("eval_error", "dependency_failed", needs=other.key))
    yield from concurrency.take_back(run, lane)
    if len(lane.needs) == len(below) == 1:
        lane.at.base = lane.at.tree = below[0].at.tree
    elif lane.at.tree:
        lane.at.base = lane.at.tree = yield from _merged(Visit(run, lane, lane.steps[0]), group)
    lane.is_stacked = True


def _merged(visit: Visit, group: LaneGroup) -> Task[str | None]:
    history, needs = history_of(visit.run, group), visit.lane.needs
    wanted = {name: _id(visit.run, group, name) for name in needs}
    brought = yield from visit.carry_out(
        lambda: Bring(**visit.header(), history=history, wanted=wanted)
    )
    if files := brought.landing.conflicts:
        named: dict[str, Any] = {"needs": a_few(needs), "files": a_few(files)}
        raise Failed(failure("eval_error", "dependencies_conflict", **named))
    return str(brought.change.tree) if brought.change else visit.tree


def history_of(run: Run, group: LaneGroup) -> History:
    """How the lanes that succeeded descend from the checkpoint, and from each other."""
    start, at = run.start.snapshot, group.start.at
    assert start and at.tree
    forked = (start.head, *at.brought) if start.history and start.head else ()
    history = {**start.history, CHECKPOINT: Revision(at.tree, forked)}
    for lane in group.lanes:
        if lane.status == "succeeded" and lane.at.base and lane.at.tree:
            base = f"{lane.key}:base" if lane.needs else CHECKPOINT
            below = (CHECKPOINT, *(_id(run, group, name) for name in lane.needs))
            history.setdefault(base, Revision(lane.at.base, below))
            history[lane.key] = Revision(lane.at.tree, (base,))
    return history


def _id(run: Run, group: LaneGroup, name: str) -> str:
    assert run.start.snapshot
    return name if name in group.by_key else run.start.snapshot.revisions[name]
