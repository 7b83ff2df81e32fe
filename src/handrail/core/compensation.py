"""Undoing what steps did outside the repository."""

from collections.abc import Collection
from dataclasses import dataclass

from msgspec import structs

from handrail.contract.model import DEFAULT_TIMEOUT, CommandWork
from handrail.core.candidate import Candidate
from handrail.core.commands import command_failure, was_cut_off
from handrail.core.kernel import Task
from handrail.core.lane import Lane, RewindPoint
from handrail.core.run import Run
from handrail.core.scopes import step_result
from handrail.core.steps.command import once_key
from handrail.core.visit import Visit
from handrail.records import events
from handrail.records.address import Address
from handrail.records.effects import Once
from handrail.records.failures import Failed, failure
from handrail.records.inputs import CommandFinished, Lost
from handrail.records.specs import Command

_MOST_TIMES_LOST = 5


@dataclass(slots=True)
class _Debt:
    order: int
    rewind_point: RewindPoint
    visit: Visit
    scope: dict[str, object]  # as it was when the step started
    once: str | None
    dropped: bool = False  # its lane lost a `pick`, so it is owed even if the run succeeds


class Compensations:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._owed: dict[str, _Debt] = {}  # by idempotency key, in the order that steps started
        self._paid: list[_Debt] = []
        self._count = 0
        self.stuck = False  # whether one failed the last time, so that `retry` must wait for it

    def owe(self, visit: Visit) -> None:
        self._count += 1
        self._run.close_dead_letter(_dead_letter(visit))
        rewind_point = RewindPoint.of(visit.lane)
        debt = _Debt(self._count, rewind_point, visit, visit.scope(), once_key(visit))
        self._owed.setdefault(visit.idempotency_key, debt).visit = visit

    def forgive(self, lane: Lane) -> None:
        """An unmerged lane that succeeded is a result, whatever becomes of the run."""
        for key in self._within({lane}):
            if not self._owed[key].dropped:
                del self._owed[key]

    def drop(self, lanes: Collection[Lane]) -> Task[None]:
        """Undo at once what the losers of a `pick` did."""
        keys = self._within(set(lanes))
        for key in keys:
            self._owed[key].dropped = True
        yield from self._pay(keys)

    def pay(self, *, only_dropped: bool) -> Task[None]:
        self.stuck = False
        yield from self._pay(
            [k for k, debt in self._owed.items() if debt.dropped or not only_dropped]
        )

    def _within(self, lanes: set[Lane]) -> list[str]:
        def is_within(lane: Lane) -> bool:
            return lane in lanes or (lane.group is not None and is_within(lane.group.parent))

        return [key for key, debt in self._owed.items() if is_within(debt.visit.lane)]

    def _pay(self, keys: list[str]) -> Task[None]:
        """In reverse order. One that fails is a dead letter, and the rest still run."""
        for key in reversed(keys):
            debt = self._owed[key]
            visit = debt.visit
            letter = _dead_letter(visit)
            self._run.close_dead_letter(letter)
            result = yield from self._compensate(debt)
            visit.emit(result)
            if cause := result.failure:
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
                visit.history.compensations += 1
                del self._owed[key]
                if not debt.dropped:
                    self._paid.append(debt)

    def rewind_points(self) -> list[RewindPoint]:
        """Where each compensated step started, latest first. They are given only once."""
        paid, self._paid = self._paid, []
        return [debt.rewind_point for debt in sorted(paid, key=lambda debt: -debt.order)]

    def _compensate(self, debt: _Debt) -> Task[events.Compensated]:
        visit, template = debt.visit, debt.visit.step.compensate
        assert template
        try:
            command = self._command(debt)
        except Failed as failed:
            return events.Compensated(failed.failure)
        for _ in range(_MOST_TIMES_LOST):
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
            if not was_cut_off(outcome):
                break
        if isinstance(outcome, Lost):
            return events.Compensated(failure("tool_error", "interrupted"))
        left_to = outcome.left_to if isinstance(outcome, CommandFinished) else None
        return events.Compensated(command_failure(self._run, outcome), left_to)

    def _command(self, debt: _Debt) -> Command:
        visit, step = debt.visit, debt.visit.step
        assert step.compensate
        result = step_result(step, visit.candidate or Candidate(None))
        steps = {**debt.rewind_point.at.results, step.id: result}
        command = step.compensate.render(debt.scope | {"output": result["output"], "steps": steps})
        if not isinstance(step.work, CommandWork):
            return command
        own = step.work.command.render(debt.scope)
        pass_env = (*own.pass_env, *command.pass_env)
        return structs.replace(command, env=own.env | command.env, pass_env=pass_env)


def _dead_letter(visit: Visit) -> str:
    return str(Address.parse(visit.address).beside("compensate"))
