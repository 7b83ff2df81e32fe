"""Who holds a fan-out's slots. Only a lane that can work should hold one."""

from handrail.core.kernel import Task, Wait
from handrail.core.lane import Lane, LaneGroup
from handrail.core.run import Run


def take(lane: Lane) -> None:
    assert lane.group
    lane.holds_slot = True
    lane.group.slots_taken += 1


def give_up(run: Run, lane: Lane) -> None:
    holder = _holder(lane)
    if holder.group and holder.holds_slot:
        holder.holds_slot = False
        holder.group.slots_taken -= 1
        run.kernel.fire(holder.group.changed)
        pass_on_if_idle(run, holder.group)


def pass_on_if_idle(run: Run, group: LaneGroup) -> None:
    """Once all that is left of a fan-out waits for a person, so does the lane that it stands in."""
    if group.running and not (group.slots_taken or group.returning or group.admitting):
        give_up(run, group.parent)


def take_back(run: Run, lane: Lane) -> Task[None]:
    """From the outermost fan-out inwards, and ahead of the lanes that have yet to start."""
    holder = _holder(lane)
    if not (group := holder.group) or holder.holds_slot:
        return
    group.returning += 1
    yield from take_back(run, group.parent)
    while group.slots_taken >= group.concurrency and not (run.cancelling or holder.holds_slot):
        yield Wait(group.changed)
    group.returning -= 1
    if not holder.holds_slot:
        take(holder)
    run.kernel.fire(group.changed)  # a sibling may be waiting for this same slot


def _holder(lane: Lane) -> Lane:
    """A used contract runs in the slot of the lane that uses it."""
    while lane.group and lane.group.is_used_contract:
        lane = lane.group.parent
    return lane
