"""The way out of a step: by `next` if it succeeded, and by `on_failure` if it failed."""

import json
from typing import Any, Literal, NamedTuple

from msgspec import structs

from handrail.contract.model import Route
from handrail.core.candidate import Candidate
from handrail.core.lane import Lane
from handrail.core.visit import Visit
from handrail.records import events
from handrail.records.envelope import Feedback
from handrail.records.failures import Failed, Failure, failure


class Taken(NamedTuple):
    route: Route
    name: tuple[str, str, int]  # its step, key and index, under which its uses are counted
    reason: str | None


def go_on(visit: Visit, candidate: Candidate) -> None:
    at, step = visit.lane.at, visit.step
    taken = match(visit, "next", visit.scope(candidate)) if step.next else None
    if taken:
        _take(visit, candidate, taken)
    else:
        at.position += 1


def send_back(visit: Visit, candidate: Candidate) -> None:
    """By the route of the step's `challenge`."""
    route = visit.step.next[0]
    visit.emit(events.Routed("next", 0, route.to))
    _take(visit, candidate, Taken(route, (visit.step.id, "next", 0), None))


def may_send_back(visit: Visit) -> bool:
    route = visit.step.challenge and visit.step.challenge.route
    return visit.lane.at.loops.get((visit.step.id, "next", 0), 0) < ((route and route.max) or 0)


def _take(visit: Visit, candidate: Candidate, taken: Taken) -> None:
    at, step = visit.lane.at, visit.step
    if taken.route.to == "fail":
        why: dict[str, Any] = {"reason": taken.reason} if taken.reason else {}
        raise Failed(failure("contract_error", "routed_to_fail", step=visit.address, **why))
    if position_of(visit.lane, taken.route.to) <= at.position:
        message = f"{step.id} sent the work back" + (f": {taken.reason}" if taken.reason else "")
        said = candidate.output if candidate.lanes is None else candidate.lanes
        detail = None if said is None else json.dumps(said, ensure_ascii=False, default=dict)
        at.feedback = (Feedback(message, None, detail),)
    follow(visit, taken)


def match(visit: Visit, by: Literal["next", "on_failure"], scope: dict[str, Any]) -> Taken | None:
    for_objections = visit.step.challenge and visit.step.challenge.route
    for index, route in enumerate(getattr(visit.step, by)):
        if route is not for_objections and (route.when is None or route.when.is_true(scope)):
            visit.emit(events.Routed(by, index, route.to))
            visit.lane.keeps_outputs = route.keeps_outputs
            reason = route.reason and route.reason.text(scope)
            return Taken(route, (visit.step.id, by, index), reason or None)
    return None


def follow(visit: Visit, taken: Taken) -> None:
    at, route = visit.lane.at, taken.route
    at.position = position_of(visit.lane, route.to)
    if route.max is not None:
        at.loops = at.loops | {taken.name: at.loops.get(taken.name, 0) + 1}
        if at.loops[taken.name] > route.max:
            detail = "\n".join(f.detail or f.message for f in at.feedback) or None
            where: dict[str, Any] = {"step": visit.address, "to": route.to, "max": route.max}
            raise Failed(failure("contract_error", "loop_exhausted", detail=detail, **where))


def position_of(lane: Lane, target: str) -> int:
    """`end` is just past the last step."""
    return next((i for i, step in enumerate(lane.steps) if step.id == target), len(lane.steps))


def with_reason(cause: Failure, taken: Taken | None) -> Failure:
    return structs.replace(cause, hint=taken.reason) if taken and taken.reason else cause
