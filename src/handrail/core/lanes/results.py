"""How lanes ended, as expressions and the log see it."""

from typing import Any

from handrail.contract.model import Lanes
from handrail.core.diffs import NO_DIFF
from handrail.core.lane import Lane, LaneGroup
from handrail.core.ledger import proof_view
from handrail.core.scopes import error_view
from handrail.records.events import LaneChanged, StepStatus


def lane_results(work: Lanes, group: LaneGroup) -> Any:
    """What `steps.ID.lanes` gives: a list for a `for_each`, and a mapping for a `parallel`."""
    results = [lane_result(lane, detailed=work.detailed) for lane in group.lanes]
    return results if work.items is not None else {each["key"]: each for each in results}


def lane_result(lane: Lane, *, detailed: bool) -> dict[str, Any]:
    succeeded = lane.status == "succeeded"
    result = {
        "key": lane.key,
        "item": lane.item,
        "status": lane.status,
        "output": lane.at.output if succeeded else None,
        "error": error_view(lane.error),
    }
    if detailed:
        result["diff"] = lane.diff if succeeded and lane.diff else NO_DIFF
        result["proof"] = proof_view(lane.at.ledger.proof) if succeeded else None
    return result


def lane_ended(work: Lanes, lane: Lane) -> LaneChanged:
    if work.separate or work.pick:
        return lane_as_result(lane, lane.status)
    proof = lane.at.ledger.proof if lane.status == "succeeded" else None
    return LaneChanged(lane.key, lane.status, lane.error, proof=proof)


def lane_as_result(lane: Lane, status: StepStatus) -> LaneChanged:
    """With all that `diff --lane` and `apply` need."""
    return LaneChanged(
        key=lane.key,
        status=status,
        error=lane.error,
        proof=lane.at.ledger.proof if status != "failed" else None,
        base=lane.at.base,
        tree=lane.at.tree,
        diff=lane.diff.facts if lane.diff else None,
        commit=lane.commit,
    )
