"""A lane from start to end: each step as a transaction, and the route out of it."""

import json
from dataclasses import replace
from typing import Any, Literal

from msgspec import structs

from handrail.contract.model import (
    AgentWork,
    CommandWork,
    Gate,
    Lanes,
    Question,
    Route,
    RunGate,
    writes,
)
from handrail.core.agent_step import agent_step, judge
from handrail.core.command_step import command_step
from handrail.core.compensation import Compensations
from handrail.core.fan_out import MergeRejected, lanes_step, write_gates
from handrail.core.gates import task_eval
from handrail.core.kernel import Task
from handrail.core.lane_state import NOT_RUN, Lane, RenderedGates, RewindPoint, Unproven
from handrail.core.questions import question_step
from handrail.core.retries import feedback_for
from handrail.core.run import Cancelled, Run
from handrail.core.visit import Candidate, Visit, error_view
from handrail.records import events
from handrail.records.envelope import Feedback
from handrail.records.failures import Failed, Failure, failure

_SKIPPED = {**NOT_RUN, "status": "skipped"}


class Flow:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.compensations = Compensations(run)
        self.left_with_dead_lanes: dict[str, RewindPoint] = {}  # fan-outs, oldest first

    def run_lane(self, lane: Lane) -> Task[None]:
        """Goes on from where the lane stands, and leaves its end in `status` and `error`."""
        run = self._run
        run.close_dead_letter(lane.dead_letter)
        lane.status, lane.error, lane.dead_letter = "running", None, None
        try:
            while lane.at.position < len(lane.steps):
                visit = Visit(run, lane, lane.steps[lane.at.position])
                yield from self._step(visit)
            for unproven in lane.at.unproven:
                visit = Visit(run, lane, replace(unproven.step, set={}))
                yield from self._prove(visit, unproven)
        except Failed as failed:
            lane.status, lane.error, lane.dead_letter = "failed", failed.failure, visit.address
            lane.at.loops = {}  # a person's `retry` gives the loops anew
            run.add_dead_letter(visit.address, failed.failure, lane.at.tree)
        except Cancelled:
            lane.status = "cancelled"
        else:
            lane.status, lane.at.unproven = "succeeded", ()

    def _step(self, visit: Visit) -> Task[None]:
        run, step, at = self._run, visit.step, visit.lane.at
        yield from run.wait_until_unblocked()
        try:
            if run.uses_diff:
                yield from visit.learn_run_diff(at.tree)
            if step.when and not step.when.is_true(visit.scope()):
                at.results, at.position = at.results | {step.id: _SKIPPED}, at.position + 1
                visit.emit(events.StepFinished("skipped"))
                return
            visit.emit(events.StepStarted())
            if step.compensate:
                self.compensations.owe(visit)
            candidate = yield from self._work(visit)
        except Cancelled:
            visit.emit(events.StepFinished("cancelled"))
            raise
        except Failed as failed:
            self._roll_back(visit, failed)
        else:
            self._commit(visit, candidate)
            self._go_on(visit, candidate)

    def _work(self, visit: Visit) -> Task[Candidate]:
        match work := visit.step.work:
            case AgentWork():
                return agent_step(visit, work)
            case CommandWork():
                return command_step(visit, work, judge)
            case Question():
                return question_step(visit, work, judge)
            case Lanes():
                return lanes_step(visit, work, self.run_lane)

    def _commit(self, visit: Visit, candidate: Candidate) -> None:
        run, lane, step, at = self._run, visit.lane, visit.step, visit.lane.at
        changed = candidate.tree != at.tree
        if lane.group and writes(step):  # even if it changed nothing: another lane may break it
            passed = _run_gates(visit, candidate, step.gates)
            if at.kept and not step.gates:
                passed = write_gates(at.kept.lanes)
            at.write_gates = passed if changed else at.write_gates + passed
        if not lane.group:
            run.state_version += 1
            if candidate.state is not None:
                run.set_state(candidate.state)
            if changed or at.unproven or candidate.state is not None:
                visit.emit(events.Committed(candidate.tree, candidate.state))
        result = visit.result_of(candidate)
        at.results, at.output = at.results | {step.id: result}, result["output"]
        at.tree = visit.committed = candidate.tree
        at.last_agent = candidate.agent or at.last_agent
        if isinstance(step.work, AgentWork | Lanes):
            at.feedback = ()
        diff = candidate.diff.facts if changed else None
        visit.emit(
            events.StepFinished("succeeded", candidate.output, None, diff, candidate.partial)
        )
        self._leave(visit)

    def _go_on(self, visit: Visit, candidate: Candidate) -> None:
        at, step = visit.lane.at, visit.step
        scope = visit.scope(candidate) if step.next else {}
        taken = self._match(visit, "next", scope)
        if not taken:
            at.position += 1
            return
        route, reason = taken[0], taken[0].reason and taken[0].reason.text(scope)
        if route.to == "fail":
            why: dict[str, Any] = {"reason": reason} if reason else {}
            raise Failed(failure("contract_error", "routed_to_fail", step=visit.address, **why))
        if _position(visit.lane, route.to) <= at.position:
            message = f"{step.id} sent the work back" + (f": {reason}" if reason else "")
            said = candidate.output if candidate.lanes is None else candidate.lanes
            detail = None if said is None else json.dumps(said, ensure_ascii=False)
            at.feedback = (Feedback(message, None, detail),)
        self._follow(visit, *taken)

    def _roll_back(self, visit: Visit, failed: Failed) -> None:
        """The lane's checkpoint never moved, so there is nothing to undo, only to route."""
        at, step, cause = visit.lane.at, visit.step, failed.failure
        rejected = visit.candidate or Candidate(at.tree)
        result = {
            **NOT_RUN,
            "status": "failed",
            "error": error_view(cause),
            "lanes": rejected.lanes,
        }
        at.results = at.results | {step.id: result}
        visit.emit(events.StepFinished("failed", error=cause))
        scope = visit.scope() | {"error": result["error"]}
        taken = self._match(visit, "on_failure", scope)
        reason = taken and taken[0].reason and taken[0].reason.text(scope)
        told = visit.told if visit.told and visit.told.message == cause.message else None
        told = told or feedback_for(cause, None if isinstance(failed, MergeRejected) else visit)
        if not taken or taken[0].to == "fail":
            if not at.kept:  # for the attempt that a `retry` brings
                at.feedback = (*(f for f in at.feedback if f.message != told.message), told)
            raise Failed(_with_reason(cause, reason or None))
        at.error, at.feedback, at.output = cause, (told,), None
        if reason:
            at.feedback += (Feedback(reason),)
        target = _position(visit.lane, taken[0].to)
        mended = at.position < target < len(visit.lane.steps)
        if isinstance(failed, MergeRejected) and mended and at.tree and rejected.tree != at.tree:
            at.unproven += (Unproven(step, failed.gates, at.tree, target),)
            at.tree, at.write_gates = rejected.tree, ()
        self._leave(visit)
        self._follow(visit, *taken)

    def _prove(self, visit: Visit, unproven: Unproven) -> Task[None]:
        at = visit.lane.at
        visit.begin_attempt()
        lanes = at.results[visit.step.id]["lanes"]
        try:
            diff = yield from visit.describe(unproven.base, at.tree)
            visit.candidate = Candidate(at.tree, diff=diff, lanes=lanes)
            yield from task_eval(visit, visit.candidate, unproven.gates, judge)
        except Failed as failed:
            visit.end_attempt(failed.failure)
            at.position, at.feedback = unproven.mender, (feedback_for(failed.failure),)
            raise
        visit.end_attempt()
        if visit.lane.group:
            at.write_gates += _run_gates(visit, visit.candidate, unproven.gates)
        else:
            visit.emit(events.Committed(at.tree))

    def _leave(self, visit: Visit) -> None:
        at, name = visit.lane.at, visit.step.id
        if at.kept:
            self.left_with_dead_lanes.pop(visit.address, None)
            if at.kept.failed:
                self.left_with_dead_lanes[visit.address] = at.kept.rewind_point
        at.visits, at.kept = at.visits | {name: at.visits.get(name, 0) + 1}, None

    def _match(
        self, visit: Visit, by: Literal["next", "on_failure"], scope: dict[str, Any]
    ) -> tuple[Route, tuple[str, str, int]] | None:
        for index, route in enumerate(getattr(visit.step, by)):
            if route.when is None or route.when.is_true(scope):
                visit.emit(events.Routed(by, index, route.to))
                return route, (visit.step.id, by, index)
        return None

    def _follow(self, visit: Visit, route: Route, name: tuple[str, str, int]) -> None:
        at = visit.lane.at
        at.position = _position(visit.lane, route.to)
        if route.max is not None:
            at.loops = at.loops | {name: at.loops.get(name, 0) + 1}
            if at.loops[name] > route.max:
                detail = "\n".join(f.detail or f.message for f in at.feedback) or None
                where = {"step": visit.address, "to": route.to, "max": route.max}
                raise Failed(failure("contract_error", "loop_exhausted", detail=detail, **where))  # type: ignore[arg-type]


def _run_gates(visit: Visit, candidate: Candidate, gates: tuple[Gate, ...]) -> RenderedGates:
    scope = visit.scope(candidate)
    return tuple((g, g.command.render(scope)) for g in gates if isinstance(g, RunGate))


def _position(lane: Lane, target: str) -> int:
    return next((i for i, step in enumerate(lane.steps) if step.id == target), len(lane.steps))


def _with_reason(cause: Failure, reason: str | None) -> Failure:
    return structs.replace(cause, hint=reason) if reason else cause
