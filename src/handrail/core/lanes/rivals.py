"""Keeping one lane of a fan-out, and dropping its rivals."""

import json
from dataclasses import replace
from typing import Any

from handrail.contract.datatypes.answers import AnswerShape
from handrail.contract.datatypes.schemas import Schema
from handrail.contract.model import AgentWork, Pick, Step
from handrail.core.candidate import Candidate
from handrail.core.compensation import Compensations
from handrail.core.diffs import NO_DIFF
from handrail.core.kernel import Task
from handrail.core.lane import Lane, LaneGroup
from handrail.core.lanes.ranking import by_proof, tie_words
from handrail.core.lanes.results import lane_result
from handrail.core.steps.judges import consult
from handrail.core.visit import Visit
from handrail.records import events, limits
from handrail.records.address import Address
from handrail.records.failures import Failed, failure


def pick(visit: Visit, how: Pick, group: LaneGroup, candidate: Candidate) -> Task[None]:
    """Makes the candidate the winner's work. Of equals, the earliest item wins."""
    rivals = [lane for lane in group.lanes if lane.status == "succeeded" and not lane.dropped]
    if how.by == "first":
        winner, reason = rivals[0], "it succeeded first"
    elif len(rivals) == 1:
        winner, reason = rivals[0], "no other lane succeeded"
    elif how.by == "proof":
        winner, reason = yield from by_proof(visit, rivals)
    elif how.judge:
        winner, reason = yield from _by_judge(visit, how.judge, rivals)
    else:
        winner, reason = _by_measure(visit, how, rivals)
    visit.emit(events.LanePicked(winner.key, reason))
    candidate.tree, candidate.diff = winner.at.tree, winner.diff or NO_DIFF
    candidate.output, candidate.agent = winner.at.output, winner.at.last_agent
    candidate.taken = [winner]


def drop_losers(
    visit: Visit, group: LaneGroup, candidate: Candidate, debts: Compensations
) -> Task[None]:
    """Nobody needs their work now, so one that failed leaves no dead letter."""
    losers = [lane for lane in group.lanes if lane not in candidate.taken and not lane.dropped]
    addresses = {lane.address for lane in losers}
    depth = len(visit.lane.address.parts) + 1
    for letter in list(visit.run.dead_letters):
        if Address(Address.parse(letter).parts[:depth]) in addresses:
            visit.run.close_dead_letter(letter)
    for lane in losers:
        lane.dropped = True
    group.failed = 0
    yield from debts.drop(losers)


def _by_measure(visit: Visit, how: Pick, rivals: list[Lane]) -> tuple[Lane, str]:
    assert how.measure
    scope, source = visit.scope(), how.measure.source
    values = [how.measure.value(scope | {"lane": lane_result(r, detailed=True)}) for r in rivals]
    try:
        best = min(values) if how.by == "min" else max(values)
    except TypeError:
        reason = f"these cannot be compared: {json.dumps(values)}"
        raise Failed(
            failure("contract_error", "bad_expression", expression=source, reason=reason)
        ) from None
    most = "least" if how.by == "min" else "most"
    winner, *tied = (lane for lane, value in zip(rivals, values, strict=True) if value == best)
    return winner, f"it has the {most} of {source}: {json.dumps(best)}{tie_words(tied)}"


def _by_judge(visit: Visit, step: Step, rivals: list[Lane]) -> Task[tuple[Lane, str]]:
    """Every rival has passed its gates, so a judge that fails throws none of their work away."""
    by_key = {lane.key: lane for lane in rivals}
    try:
        shown = [_for_judge(lane) for lane in rivals]
        choice = yield from consult(visit, _choosing_among(step, list(by_key)), visit.tree, shown)
    except Failed as failed:
        return rivals[0], f"it is the earliest, and the judge failed: {failed.failure.message}"
    return by_key[choice["key"]], choice.get("reason") or "the judge chose it"


def _for_judge(lane: Lane) -> dict[str, Any]:
    result = lane_result(lane, detailed=True)
    patch = limits.trim(result["diff"]["patch"], limits.RIVAL_PATCH_CHARS)
    return {name: result[name] for name in ("key", "output", "proof")} | {"patch": patch}


def _choosing_among(step: Step, keys: list[str]) -> Step:
    """A key that names no rival is then a format error, and is retried as one."""
    assert step.output and isinstance(step.work, AgentWork)
    fields = step.output.document["properties"] | {"key": {"type": "string", "enum": keys}}
    output = Schema(step.output.document | {"properties": fields})
    return replace(step, output=output, work=replace(step.work, answer=AnswerShape(output)))
