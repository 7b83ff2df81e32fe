"""Undoing what steps did outside the repository, and going back to do them again."""

from dataclasses import dataclass, replace

from msgspec import structs

from handrail.contract.model import DEFAULT_TIMEOUT, CommandWork
from handrail.core.command_step import once_key
from handrail.core.kernel import Task
from handrail.core.lane_state import LaneState, RewindPoint
from handrail.core.run import Run
from handrail.core.visit import Candidate, Visit, command_failure
from handrail.records import events
from handrail.records.effects import Once
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import Lost
from handrail.records.specs import Command

_MOST_LOSSES = 5


@dataclass(slots=True)
class _Debt:
    order: int
    rewind_point: RewindPoint
    visit: Visit
    scope: dict[str, object]  # as it was when the step started
    once: str | None


class Compensations:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._owed: dict[str, _Debt] = {}  # by idempotency key, in the order that steps started
        self._paid: list[_Debt] = []
        self._count = 0
        self.stuck = False  # whether one failed the last time, so that `retry` must wait for it

    def owe(self, visit: Visit) -> None:
        self._count += 1
        self._run.close_dead_letter(f"{visit.address}:compensate")
        rewind_point = RewindPoint.of(visit.lane, self._run.state)
        debt = _Debt(self._count, rewind_point, visit, visit.scope(), once_key(visit))
        self._owed.setdefault(visit.idempotency_key, debt).visit = visit

    def pay(self) -> Task[None]:
        """In reverse order. One that fails is a dead letter, and the rest still run."""
        self.stuck = False
        for key, debt in reversed(list(self._owed.items())):
            visit = debt.visit
            letter = f"{visit.address}:compensate"
            self._run.close_dead_letter(letter)
            cause = yield from self._compensate(debt)
            visit.emit(events.Compensated(cause))
            if cause:
                # A command that needs the output of a step which gave none can never be made.
                # That step is tried again under the same key, and the debt stays.
                has_output = visit.candidate is not None and visit.candidate.output is not None
                self.stuck |= has_output or cause.code != "bad_expression"
                wrapped = failure(
                    "eval_error",
                    "compensation_failed",
                    detail="\n".join(filter(None, (cause.message, cause.detail))),
                    step=visit.address,
                )
                self._run.add_dead_letter(letter, wrapped, visit.tree)
            else:
                self._run.epochs[visit.address] += 1
                self._paid.append(self._owed.pop(key))

    def rewind_points(self) -> list[RewindPoint]:
        """Where each compensated step started, latest first. They are given only once."""
        paid, self._paid = self._paid, []
        return [debt.rewind_point for debt in sorted(paid, key=lambda debt: -debt.order)]

    def _compensate(self, debt: _Debt) -> Task[Failure | None]:
        visit, template = debt.visit, debt.visit.step.compensate
        assert template
        try:
            command = self._command(debt)
        except Failed as failed:
            return failed.failure
        for _ in range(_MOST_LOSSES):
            outcome = yield from visit.perform(
                visit.command(
                    "compensate",
                    str(template),
                    command,
                    visit.committed or visit.tree,
                    timeout=template.timeout or DEFAULT_TIMEOUT,
                    once=Once(debt.once) if debt.once else None,
                )
            )
            if not isinstance(outcome, Lost):
                return command_failure(self._run, outcome)
        return failure("tool_error", "interrupted")

    def _command(self, debt: _Debt) -> Command:
        visit, step = debt.visit, debt.visit.step
        assert step.compensate
        result = visit.result_of(visit.candidate or Candidate(None))
        steps = {**debt.rewind_point.at.results, step.id: result}
        command = step.compensate.render(debt.scope | {"output": result["output"], "steps": steps})
        if not isinstance(step.work, CommandWork):
            return command
        own = step.work.command.render(debt.scope)
        pass_env = (*own.pass_env, *command.pass_env)
        return structs.replace(command, env=own.env | command.env, pass_env=pass_env)


def is_still_done(rewind_point: RewindPoint) -> bool:
    """Whether the step at a mark is still done, after the rewinds."""
    path: list[RewindPoint] = [rewind_point]
    while group := path[-1].lane.group:
        path.append(group.rewind_point)
    for each in reversed(path):
        then: LaneState = each.at
        now: LaneState = each.lane.at
        if then.position != now.position or then.kept is not now.kept:
            return then.position < now.position
    return False


def rewind(run: Run, rewind_point: RewindPoint) -> None:
    """Put a lane back at a mark, and the lanes above it back at the fan-outs that hold it."""
    lane = rewind_point.lane
    for step in lane.steps:
        if lane.at.results[step.id] is not rewind_point.at.results[step.id]:
            run.emit(events.StepFinished("pending"), lane.prefix + step.id)
    lane.at, lane.status = replace(rewind_point.at), "pending"
    if lane.group:
        rewind(run, lane.group.rewind_point)
    else:
        run.set_state(rewind_point.state)
