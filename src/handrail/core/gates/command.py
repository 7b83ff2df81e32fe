"""The gates that go by a command's exit code and output: `run` and `score`.

A failure is not always the candidate's fault, so two more runs may follow it:

- One that was killed, or found its port taken, is run again alone. If that happens again, and on
  the checkpoint too, it is the machine's doing: the run pauses, and keeps the work.
- A `run` gate that fails is tried once on the checkpoint. If it fails there in the same way, the
  attempt is still refused, but the hint says so, and says what the checkout lacks.
"""

import math
from typing import Any

from handrail.contract.model import CommandGate, RunGate, ScoreGate
from handrail.core.candidate import Candidate
from handrail.core.commands import printed
from handrail.core.kernel import Task
from handrail.core.visit import Visit
from handrail.records.effects import RunCommand
from handrail.records.failures import Failed, failure
from handrail.records.inputs import CommandFinished, Lost
from handrail.records.same_failure import says_nothing_new

ON_CHECKPOINT = " (on the checkpoint)"  # after the gate's name, in the log and in a scenario
_REMEDIES = {
    "gate_killed": "it is killed even when alone, and before the change too; free some memory",
    "gate_port_taken": "its port is taken even when alone, and before the change too; free it",
}


def check_run(
    visit: Visit, gate: RunGate, candidate: Candidate, seen: dict[str, Any]
) -> Task[None]:
    """Raises Failed. `seen` gets what the gate's eval is to record."""
    runs = _Runs(visit, gate, candidate)
    done = yield from runs.on_candidate(seen)
    if done.exit_code not in gate.exit:
        hint = f"it exited with {done.exit_code}, not {' or '.join(map(str, gate.exit))}"
    elif gate.matches and not runs.has_match(done):
        hint = f"its output must match {gate.matches.pattern}"
    else:
        return
    if excuse := (yield from runs.excuse(done)):
        hint += f". {excuse}"
    raise _failed(gate, hint=hint, detail=printed(visit.run, done.effect))


def check_score(
    visit: Visit, gate: ScoreGate, candidate: Candidate, seen: dict[str, Any]
) -> Task[None]:
    done = yield from _Runs(visit, gate, candidate).on_candidate(seen)
    score = _last_number(visit.run.fetch(done.effect, "stdout"))
    if done.exit_code != 0 or score is None:
        hint = "it must exit with 0, and its last line must be a number"
        raise _failed(gate, hint=hint, detail=printed(visit.run, done.effect), score=None)
    seen["score"] = score
    if score < gate.min:
        raise _failed(gate, detail=printed(visit.run, done.effect), score=score, min=gate.min)


class _Runs:
    """The runs of one gate's command that one candidate calls for."""

    def __init__(self, visit: Visit, gate: CommandGate, candidate: Candidate) -> None:
        self._visit, self._gate, self._tree = visit, gate, candidate.tree
        self._command = gate.command.render(visit.scope(candidate))
        self._key = ("run gate", visit.tree, repr(self._command), gate.staged)

    def on_candidate(self, seen: dict[str, Any]) -> Task[CommandFinished]:
        visit, gate = self._visit, self._gate
        done: CommandFinished = yield from visit.carry_out(self._effect)
        if self._is_disturbed(done):
            done = yield from self._alone()
        if self._is_disturbed(done) and (yield from self._is_the_machines_doing(done)):
            code = f"gate_{done.disturbed}"
            hint, detail = f"{_REMEDIES[code]}, then resume", printed(visit.run, done.effect)
            cause = failure("environment_error", code, hint=hint, detail=detail, gate=gate.name)
            yield from visit.run.pause(cause, visit.address)
            done = yield from self._alone()  # this one counts: it may be the very fault to mend
        seen["effect"] = done.effect
        if done.failure:  # the candidate's own code may be what hangs, so this is its failure
            raise _failed(gate, detail=printed(visit.run, done.effect), reason=done.failure.code)
        return done

    def has_match(self, done: CommandFinished) -> bool:
        if done.matched is not None:
            return done.matched
        pattern = self._gate.matches
        return not pattern or bool(
            pattern.search(printed(self._visit.run, done.effect, whole=True))
        )

    def excuse(self, done: CommandFinished) -> Task[str]:
        """What to say if the change is not what made it fail."""
        run = self._visit.run
        if self._tree == self._visit.tree:
            return run.fetch(done.effect, "lacks")
        if self._key not in run.checkpoint_runs:
            yield from self._on_checkpoint(alone=False)
        before = run.checkpoint_runs[self._key]
        if not before or before.failure or before.exit_code != done.exit_code:
            return ""
        then, now = (printed(run, each.effect, whole=True) for each in (before, done))
        passed = before.exit_code in self._gate.exit and self.has_match(before)
        if passed or not says_nothing_new(now, then):
            return ""
        already = "It already failed in the same way before the change."
        return f"{already} {run.fetch(before.effect, 'lacks')}".strip()

    def _is_disturbed(self, done: CommandFinished) -> bool:
        return done.disturbed is not None and done.exit_code not in self._gate.exit

    def _is_the_machines_doing(self, done: CommandFinished) -> Task[bool]:
        if self._tree == self._visit.tree:
            return True
        before = yield from self._on_checkpoint(alone=True)
        return before is not None and before.disturbed == done.disturbed

    def _alone(self) -> Task[CommandFinished]:
        done: CommandFinished = yield from self._visit.carry_out(lambda: self._effect(alone=True))
        return done

    def _on_checkpoint(self, *, alone: bool) -> Task[CommandFinished | None]:
        """None if it cannot run there. That pauses nothing: the change may be what brings it."""
        visit = self._visit
        while True:
            outcome = yield from visit.perform(self._effect(on_checkpoint=True, alone=alone))
            visit.run.stop_if_cancelled()
            if not isinstance(outcome, Lost):
                finished = outcome if isinstance(outcome, CommandFinished) else None
                visit.run.checkpoint_runs[self._key] = finished
                return finished
            yield from visit.note_loss()

    def _effect(self, *, on_checkpoint: bool = False, alone: bool = False) -> RunCommand:
        visit, gate = self._visit, self._gate
        return visit.command(
            "gate",
            name=gate.name + ON_CHECKPOINT if on_checkpoint else gate.name,
            command=self._command,
            tree=visit.tree if on_checkpoint else self._tree,
            timeout=visit.timeout(gate.command.timeout),
            base=visit.tree,
            staged=gate.is_staged(self._command),
            exclusive=gate.exclusive,
            alone=alone,
            scored=isinstance(gate, ScoreGate),
            matches=gate.matches.pattern if gate.matches else None,
        )


def _failed(gate: CommandGate, **more: Any) -> Failed:
    return Failed(failure("eval_error", "gate_failed", gate=gate.name, **more))


def _last_number(text: str) -> float | None:
    try:
        number = float(text.strip().rpartition("\n")[2])
    except ValueError:
        return None
    return number if math.isfinite(number) else None
