"""One pass of a lane through a step: its attempts, and its dealings with effects."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from handrail.contract.model import DEFAULT_TIMEOUT, Step
from handrail.core.candidate import Candidate
from handrail.core.diffs import NO_DIFF, DiffView
from handrail.core.kernel import Task
from handrail.core.lane import Lane
from handrail.core.run import Run
from handrail.core.scopes import candidate_scope, lane_scope
from handrail.records import events
from handrail.records.effects import Describe, Effect, Purpose, RunCommand, idempotency_key
from handrail.records.envelope import Feedback
from handrail.records.events import AnyEvent, Eval
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import Broke, Change, CommandFinished, Lost, ProofFinished
from handrail.records.proof_effects import ProofEffect
from handrail.records.specs import Command

_MOST_TIMES_LOST = 5


class Visit:
    def __init__(self, run: Run, lane: Lane, step: Step) -> None:
        self.run, self.lane, self.step = run, lane, step
        self.address = lane.address_of(step)
        self.tree = lane.at.tree
        # Work that is sent back is proved as a whole, against where its step first started.
        first = lane.at.proof_starts.get(lane.at.position)
        self.proof_base = (first.at if first else lane.at).proof_base
        self.lineage = f"{lane.lineage}/{lane.at.visits.get(step.id, 0)}"
        self.history = run.history[self.address]
        self._epoch = self.history.compensations
        self.attempt: int | None = None
        self.evals: list[Eval] = []
        self.repairs: tuple[str, ...] = ()
        self.warnings: tuple[str, ...] = ()
        self.candidate: Candidate | None = None  # of the current attempt
        self.committed: str | None = None  # the tree that the step left, if it succeeded
        self.told: Feedback | None = None  # why the last attempt failed, for the next agent
        self.proofs: dict[Hashable, ProofFinished] = {}  # by gate and tree
        self._times_lost = 0

    @property
    def idempotency_key(self) -> str:
        return idempotency_key(self.run.id, self.address, self.lineage, self._epoch)

    def emit(self, event: AnyEvent) -> None:
        self.run.emit(event, self.address, self.attempt)

    def header(self) -> dict[str, Any]:
        """The fields that every effect has."""
        return {"id": self.run.next_id(self.address), "step": self.address, "attempt": self.attempt}

    def scope(self, candidate: Candidate | None = None) -> dict[str, Any]:
        if candidate:
            return candidate_scope(self.run, self.lane, self.step, candidate)
        return lane_scope(self.run, self.lane)

    def begin_attempt(self) -> None:
        self.history.attempts += 1
        self.attempt = self.history.attempts
        self.evals = []
        self.repairs = self.warnings = ()
        self.candidate = None

    def end_attempt(
        self, cause: Failure | None = None, *, asked: bool = False, unchecked: tuple[str, ...] = ()
    ) -> None:
        candidate = self.candidate
        self.emit(
            events.AttemptFinished(
                evals=tuple(self.evals),
                failure=cause,
                asked=asked,
                repairs=self.repairs,
                unchecked=unchecked,
                patch=candidate.diff.effect if candidate else None,
                warnings=self.warnings,
                not_kept=candidate.not_kept if candidate else (),
                proof=candidate.proof if candidate else None,
            )
        )

    @contextmanager
    def one_attempt(self) -> Iterator[None]:
        """For a step that has no retries of its own."""
        self.begin_attempt()
        try:
            yield
        except Failed as failed:
            self.end_attempt(failed.failure)
            raise
        self.end_attempt()

    def candidate_of(self, change: Change | None, effect: str) -> Candidate:
        if change is None:
            return Candidate(self.tree)
        diff = DiffView(change.diff, effect, self.run.fetch)
        return Candidate(change.tree, diff=diff, not_kept=change.not_kept)

    def timeout(self, own: float | None) -> float:
        """Cut short by the deadline of any fan-out that the step is in."""
        timeout, group = own or DEFAULT_TIMEOUT, self.lane.group
        while group:
            if group.deadline is not None:
                timeout = min(timeout, group.deadline - self.run.budget.used["time"])
                if timeout <= 0:
                    raise Failed(failure("tool_error", "step_timeout", step=group.address))
            group = group.parent.group
        return timeout

    def wait_for_budget(self, *, for_call: bool) -> Task[None]:
        """Wait until nothing blocks the run and its budget allows more."""
        yield from self.run.wait_until_unblocked()
        while cause := self.run.budget.exhausted(for_call=for_call):
            yield from self.run.pause(cause, self.address)

    def note_loss(self) -> Task[None]:
        """Work that keeps killing whoever does it must not be redone for ever."""
        self._times_lost += 1
        if self._times_lost % _MOST_TIMES_LOST == 0:
            hint = "it was lost each time before it ended; look at memory and at the workers' logs"
            cause = failure("environment_error", "keeps_dying", hint=hint, times=self._times_lost)
            yield from self.run.pause(cause, self.address)

    def perform(self, effect: Effect) -> Task[Any]:
        if isinstance(effect, ProofEffect):
            self.emit(events.CommandStarted(effect.id, "gate", effect.name))
        elif isinstance(effect, RunCommand):
            once = effect.once
            marks = {"visit": once.visit, "request": once.request} if once else {}
            self.emit(events.CommandStarted(effect.id, effect.purpose, effect.name, **marks))
        else:
            self.emit(events.EffectStarted(effect.id, type(effect).__name__.lower()))
        return (yield effect)

    def carry_out(self, make: Callable[[], Effect]) -> Task[Any]:
        """Do an effect that is safe to repeat, again after a loss or a block."""
        while True:
            outcome = yield from self.perform(make())
            self.run.stop_if_cancelled()
            cause = outcome.failure if isinstance(outcome, Broke | CommandFinished) else None
            if isinstance(outcome, Lost):
                yield from self.note_loss()
            elif cause and cause.class_ == "blocked":
                yield from self.run.pause(cause, self.address)
            elif isinstance(outcome, Broke):
                raise Failed(outcome.failure)
            else:
                return outcome

    def command(
        self, purpose: Purpose, name: str, command: Command, tree: str | None, **more: Any
    ) -> RunCommand:
        return RunCommand(
            **self.header(),
            purpose=purpose,
            name=name,
            command=command,
            tree=tree,
            idempotency_key=self.idempotency_key,
            **more,
        )

    def describe(self, old: str | None, new: str | None) -> Task[DiffView]:
        if old is None or new is None or old == new:
            return NO_DIFF
        outcome = yield from self.carry_out(lambda: Describe(**self.header(), old=old, new=new))
        return DiffView(outcome.diff, outcome.effect, self.run.fetch)

    def learn_run_diff(self, tree: str | None) -> Task[None]:
        """Only for a contract that reads `run`, since a diff is an effect."""
        frame = self.lane.frame
        if frame.reads_run and (frame.first_tree, tree) not in self.run.diffs:
            self.run.diffs[frame.first_tree, tree] = yield from self.describe(
                frame.first_tree, tree
            )
