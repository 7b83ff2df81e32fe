"""A run as the pages need it, kept up to date without reading its log twice."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from handrail.contract.building.build import workflow_of
from handrail.contract.graph import Graph, graph
from handrail.records.address import Address
from handrail.report.model.attempts import attempts
from handrail.report.model.view import RunView, StepView

_URGENCY = {"failed": 0, "needs_input": 1, "needs_tool_retry": 2, "running": 3, "succeeded": 5}


@dataclass(slots=True)
class LaneRow:
    id: str
    status: str
    steps: list[StepView]  # its own that have started; those of a lane within it are that lane's


class FollowedRun:
    def __init__(self, view: RunView) -> None:
        self.view = view
        self.attempts = attempts(view.store.entries(view.id)) if view.seq > 1 else {}

    def catch_up(self) -> None:
        attempts(self.view.follow(), self.attempts)

    @cached_property
    def graph(self) -> Graph:
        return graph(workflow_of(self.view.start))

    def lanes(self, steps: list[StepView]) -> list[LaneRow]:
        """Those of the fan-outs among `steps`. The ones that need a look come first."""
        started: defaultdict[Address, list[StepView]] = defaultdict(list)
        for step in steps:
            if step.in_lane and (step.started or step.attempts or step.error):
                started[step.address.lane].append(step)
        rows = [
            LaneRow(
                str(address), "failed" if step.lanes[key].ended_by else status, started[address]
            )
            for step in steps
            if step.lanes
            for key, status in self.view.lane_statuses(step).items()
            for address in [step.address.in_lane(key)]
        ]
        return sorted(rows, key=_urgency)


def _urgency(lane: LaneRow) -> int:
    retried = lane.status == "succeeded" and any(step.attempts > 1 for step in lane.steps)
    return 4 if retried else _URGENCY.get(lane.status, 6)
