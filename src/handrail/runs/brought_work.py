"""Which of the user's revisions a result holds."""

from handrail.records.revisions import WORKING_TREE
from handrail.report.model.view import RunView, StepView
from handrail.runs.selection import Work


def commits_in(view: RunView, work: Work) -> dict[str, str]:
    """By name, in the order in which they were merged."""
    revisions = view.start.snapshot.revisions if view.start.snapshot else {}
    return {
        name: revisions[name]
        for step in view.steps.values()
        if step.landing and not step.separate
        if step.status == "succeeded" or step.address == work.place
        if _is_within(view, step, work)
        for name in step.landing.landed
        if name != WORKING_TREE
    }


def _is_within(view: RunView, step: StepView, work: Work) -> bool:
    """A lane that is a result of its own speaks for no other, unless it was picked."""
    for fan_out in view.steps.values():
        if fan_out.has_results and fan_out.address.holds(step.address):
            key = step.address.parts[len(fan_out.address.parts) - 1].key or ""
            lane = fan_out.address.in_lane(key)
            is_ours = lane == work.place or lane.holds(work.place)
            if not is_ours and not (fan_out.picked and fan_out.picked.key == key):
                return False
    return True
