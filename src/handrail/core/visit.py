"""One pass of a lane through a step: its attempts, its scope, and its dealings with effects."""

import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import to_builtins

from handrail.contract.model import DEFAULT_TIMEOUT, CommandGate, Step
from handrail.core.kernel import Task
from handrail.core.lane import Lane, StepResult
from handrail.core.ledger import Ledger, proof_view
from handrail.core.run import NO_DIFF, DiffView, Run
from handrail.records import events, limits
from handrail.records.effects import Describe, Effect, Purpose, RunCommand
from handrail.records.envelope import Feedback
from handrail.records.events import AnyEvent, Eval
from handrail.records.facts import ToolUse
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import Broke, Change, CommandFinished, Lost
from handrail.records.proof import Proof
from handrail.records.proof_effects import RunTests
from handrail.records.specs import Command

_MOST_TIMES_LOST = 5


@dataclass(slots=True)
class Candidate:
    """What a step would commit."""

    tree: str | None
    output: Any = None
    diff: DiffView = field(default_factory=lambda: NO_DIFF)
    lanes: Any = None
    agent: str | None = None
    partial: bool = False
    state: dict[str, Any] | None = None
    status: str | None = None  # of an agent's answer
    summary: str | None = None
    tools: Sequence[ToolUse] = ()
    proof: Proof | None = None  # by the step's own gates
    lasting: tuple[CommandGate, ...] = ()  # the gates with `always` that it passed
    taken: Sequence[Lane] = ()  # the lanes whose work it holds
    doubted: str = ""  # what the `tests` gate would tell an agent about its doubts

    @property
    def whole_proof(self) -> Proof | None:
        """With those of its lanes."""
        if not self.taken:
            return self.proof
        ledger = Ledger().with_lanes([lane.at.ledger for lane in self.taken], 0)
        return (ledger.with_proof("", self.proof, 0) if self.proof else ledger).proof


def lane_scope(run: Run, lane: Lane) -> dict[str, Any]:
    frame, at = lane.frame, lane.at
    diff = run.diffs.get((frame.first_tree, at.tree), NO_DIFF)
    proof = proof_view(at.ledger.proof) if frame.reads_run else None
    return {
        "inputs": frame.inputs,
        "state": frame.state_view,
        "steps": at.results,
        "item": lane.item,
        "error": error_view(at.error),
        "run": {"id": run.id, "diff": diff, "proof": proof},
        "workflow_dir": frame.folder,
    }


def error_view(error: Failure | None) -> dict[str, Any] | None:
    return {"fields": {}, "hint": None, "detail": None, **to_builtins(error)} if error else None


class Visit:
    def __init__(self, run: Run, lane: Lane, step: Step) -> None:
        self.run, self.lane, self.step = run, lane, step
        self.address = lane.address_of(step)
        self.tree = lane.at.tree
        # Work that is sent back is proved as a whole, against where its step first started.
        first = lane.at.ledger.starts.get(lane.at.position)
        self.proof_base = first.at.tree if first else self.tree
        self.lineage = f"{lane.lineage}/{lane.at.visits.get(step.id, 0)}"
        self._epoch = run.epochs[self.address]
        self.attempt: int | None = None
        self.evals: list[Eval] = []
        self.repairs: tuple[str, ...] = ()
        self.warnings: tuple[str, ...] = ()
        self.candidate: Candidate | None = None  # of the current attempt
        self.committed: str | None = None  # the tree that the step left, if it succeeded
        self.brief: dict[str, Any] = {}  # what an agent was asked, for its judge
        self.told: Feedback | None = None  # why the last attempt failed, for the next agent
        self.tests_found: dict[Hashable, Any] = {}  # by gate and tree, so neither is tried twice
        self._times_lost = 0

    @property
    def idempotency_key(self) -> str:
        name = f"{self.run.id}\0{self.address}\0{self.lineage}\0{self._epoch}"
        return hashlib.sha256(name.encode()).hexdigest()[:32]

    def emit(self, event: AnyEvent) -> None:
        self.run.emit(event, self.address, self.attempt)

    def header(self) -> dict[str, Any]:
        """The fields that every effect has."""
        return {"id": self.run.next_id(self.address), "step": self.address, "attempt": self.attempt}

    def scope(self, candidate: Candidate | None = None) -> dict[str, Any]:
        scope = lane_scope(self.run, self.lane)
        if candidate:
            result = self.result_of(candidate)
            scope["steps"] = {**scope["steps"], self.step.id: result}
            scope["output"], scope["diff"] = result["output"], candidate.diff
            scope["run"]["diff"] = self.run.diffs.get(
                (self.lane.frame.first_tree, candidate.tree), NO_DIFF
            )
            scope["status"], scope["tools"] = candidate.status, _counted(candidate.tools)
        return scope

    def result_of(self, candidate: Candidate) -> StepResult:
        schema = self.step.output
        return {
            "status": "succeeded",
            "output": schema.with_nulls(candidate.output) if schema else candidate.output,
            "diff": candidate.diff,
            "lanes": candidate.lanes,
            "error": None,
            "agent": candidate.agent,
            "proof": proof_view(candidate.whole_proof),
        }

    def begin_attempt(self) -> None:
        self.run.attempts[self.address] += 1
        self.attempt = self.run.attempts[self.address]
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
                proof=candidate.proof if candidate else None,
            )
        )

    def candidate_of(self, change: Change | None, effect: str) -> Candidate:
        if change is None:
            return Candidate(self.tree)
        return Candidate(change.tree, diff=DiffView(change.diff, effect, self.run.fetch))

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
        if isinstance(effect, RunTests):
            self.emit(events.CommandStarted(effect.id, "gate", effect.command.name))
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


def _counted(tools: Sequence[ToolUse]) -> dict[str, int]:
    """An attempt's tool calls, as expressions see them. A shell may be how an agent reads."""
    worked = [use for use in tools if not (use.denied or use.failed)]
    reads = sum(use.kind in ("read", "shell") for use in worked)
    return {"used": len(tools), "failed": len(tools) - len(worked), "read": reads}


def command_failure(run: Run, outcome: CommandFinished | Broke, **fields: Any) -> Failure | None:
    """Why a command that should exit with 0 did not."""
    if outcome.failure or isinstance(outcome, Broke) or outcome.exit_code == 0:
        return outcome.failure
    detail = printed(run, outcome.effect)
    return failure("eval_error", "command_failed", detail=detail, **fields, exit=outcome.exit_code)


def was_cut_off(outcome: CommandFinished | Broke | Lost) -> bool:
    """For a compensation or a `finally`. No pause can hold those, so they are tried again."""
    git_failed = isinstance(outcome, Broke) and outcome.failure.code == "git_failed"
    return isinstance(outcome, Lost) or git_failed


def printed(run: Run, effect: str, *, whole: bool = False) -> str:
    streams = (run.fetch(effect, name).strip("\n") for name in ("stdout", "stderr"))
    text = "\n".join(filter(None, streams))
    return text if whole else limits.trim(text, limits.FEEDBACK_CHARS)
