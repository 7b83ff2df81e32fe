"""Admitting a fan-out's lanes, each to a slot, and waiting for them all."""

from collections.abc import Callable

from handrail.contract.model import Lanes
from handrail.core import concurrency
from handrail.core.kernel import Task, Wait
from handrail.core.lane import Lane, LaneGroup
from handrail.core.lanes.results import lane_ended
from handrail.core.visit import Visit
from handrail.records import events

RunLane = Callable[[Lane], Task[None]]


def run_all(visit: Visit, work: Lanes, group: LaneGroup, run_lane: RunLane) -> Task[None]:
    """Lanes that succeeded on an earlier try are not run again."""
    run = visit.run
    group.failed, group.admitting, due = 0, True, []
    for lane in group.lanes:
        waited_in_vain = bool(lane.needs) and not lane.is_stacked
        if lane.status == "failed" and not (run.retried.meets(lane.address) or waited_in_vain):
            group.failed += not lane.dropped
        elif lane.status != "succeeded" and not lane.dropped:
            lane.status = "pending"  # or one that needs it would go by its last try
            due.append(lane)
    for lane in due:
        while not (run.cancelling or _has_winner(work, group)):
            if run.block or run.suspended:
                yield Wait(run.resumed)
            elif group.slots_taken + group.returning >= group.concurrency:
                yield Wait(group.changed)
            else:
                break
        gives_up = work.fail_fast and too_many_failed(work, group)
        if run.cancelling or gives_up or _has_winner(work, group):
            lane.status, lane.error = "cancelled", None
            visit.emit(events.LaneChanged(lane.key, "cancelled"))
            _tell_dependants(visit, group, lane)
        else:
            lane.thread = run.kernel.spawn(admitted(visit, work, lane, run_lane))
    group.admitting = False
    concurrency.pass_on_if_idle(run, group)
    while group.running:
        yield Wait(group.changed)
    run.stop_if_cancelled()
    yield from concurrency.take_back(run, visit.lane)  # if its last lane was stopped while it asked


def admitted(visit: Visit, work: Lanes, lane: Lane, run_lane: RunLane) -> Task[None]:
    """Takes a slot at once, and gives the task that runs the lane in it."""
    run, group = visit.run, lane.group
    assert group
    group.running += 1
    concurrency.take(lane)
    visit.emit(events.LaneChanged(lane.key, "running"))

    def task() -> Task[None]:
        yield from run_lane(lane)
        lane.thread = None
        group.running -= 1
        group.slots_taken -= lane.holds_slot
        lane.holds_slot = False
        group.failed += lane.status == "failed"
        visit.emit(lane_ended(work, lane))
        _tell_dependants(visit, group, lane)
        if _has_winner(work, group):
            run.kernel.stop(other.thread for other in group.lanes if other.thread)
        run.kernel.fire(group.changed)
        concurrency.pass_on_if_idle(run, group)

    return task()


def _tell_dependants(visit: Visit, group: LaneGroup, lane: Lane) -> None:
    if lane.key in group.ended:
        visit.run.kernel.fire(group.ended[lane.key])


def too_many_failed(work: Lanes, group: LaneGroup) -> bool:
    return bool(group.failed) and group.failed / len(group.lanes) > work.max_failure_rate


def _has_winner(work: Lanes, group: LaneGroup) -> bool:
    races = work.pick is not None and work.pick.by == "first"
    return races and any(lane.status == "succeeded" for lane in group.lanes)
