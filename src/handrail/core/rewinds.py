"""Putting lanes back to where they were, so that steps whose work was undone are done again."""

from dataclasses import replace

from handrail.core.lane import RewindPoint
from handrail.core.run import Run
from handrail.records import events


def rewind_lane(run: Run, point: RewindPoint) -> None:
    """One lane alone. Each step that has run since the point is pending again."""
    lane = point.lane
    for step in lane.steps:
        # Results are never mutated, so another object means that the step has run since.
        if lane.at.results[step.id] is not point.at.results[step.id]:
            run.emit(events.StepFinished("pending"), lane.address_of(step))
    lane.at, lane.status = replace(point.at), "pending"
    if lane.owns_state:
        lane.frame.set_state(point.state)


def rewind(run: Run, point: RewindPoint) -> None:
    """A lane, and each lane above it.

    A parent has taken in this lane's work and moved on, so it must go back to the fan-out too.
    That point holds the fan-out's lanes, of which only the unfinished ones run again.
    """
    rewind_lane(run, point)
    if point.lane.group:
        rewind(run, point.lane.group.start)


def is_still_done(point: RewindPoint) -> bool:
    """Whether the fan-out at a point lies behind the run, after rewinds to other points.

    A fan-out that succeeded with dead lanes is remembered, so that `retry` can reopen it. But a
    rewind to an earlier step will run that fan-out afresh, and the old one must be forgotten.

    So compare where each lane is now with where it was then, from the root inwards. The first
    lane that differs settles it: the fan-out is still done only if that lane is further on.
    """
    path = [point]
    while group := path[-1].lane.group:
        path.append(group.start)
    for each in reversed(path):
        then, now = each.at, each.lane.at
        if then.position != now.position or then.kept is not now.kept:
            return bool(then.position < now.position)
    return False  # the run is at this very fan-out, which is about to run again
