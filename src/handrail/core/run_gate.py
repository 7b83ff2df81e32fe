"""The gates that go by a command's exit code and output: `run` and `score`."""

import math
from typing import Any

from handrail.contract.model import CommandGate, RunGate, ScoreGate
from handrail.core.kernel import Task
from handrail.core.visit import Candidate, Visit, printed
from handrail.records.failures import Failed, failure
from handrail.records.inputs import CommandFinished


def check_run(
    visit: Visit, gate: RunGate, candidate: Candidate, seen: dict[str, Any]
) -> Task[None]:
    """Raises Failed. `seen` gets what the gate's eval is to record."""
    done = yield from _run(visit, gate, candidate, seen)
    if done.exit_code not in gate.exit:
        hint = f"it exited with {done.exit_code}, not {' or '.join(map(str, gate.exit))}"
        raise _failed(gate, hint=hint, detail=printed(visit.run, done.effect))
    if gate.matches and not gate.matches.search(printed(visit.run, done.effect, whole=True)):
        hint = f"its output must match {gate.matches.pattern}"
        raise _failed(gate, hint=hint, detail=printed(visit.run, done.effect))


def check_score(
    visit: Visit, gate: ScoreGate, candidate: Candidate, seen: dict[str, Any]
) -> Task[None]:
    done = yield from _run(visit, gate, candidate, seen)
    score = _last_number(visit.run.fetch(done.effect, "stdout"))
    if done.exit_code != 0 or score is None:
        hint = "it must exit with 0, and its last line must be a number"
        raise _failed(gate, hint=hint, detail=printed(visit.run, done.effect), score=None)
    seen["score"] = score
    if score < gate.min:
        raise _failed(gate, detail=printed(visit.run, done.effect), score=score, min=gate.min)


def _run(
    visit: Visit, gate: CommandGate, candidate: Candidate, seen: dict[str, Any]
) -> Task[CommandFinished]:
    command = gate.command.render(visit.scope(candidate))
    done: CommandFinished = yield from visit.carry_out(
        lambda: visit.command(
            "gate",
            gate.name,
            command,
            candidate.tree,
            timeout=visit.timeout(gate.command.timeout),
            base=visit.tree,
            staged=gate.is_staged(command),
            exclusive=gate.exclusive,
        )
    )
    seen["effect"] = done.effect
    if done.failure:  # the candidate's own code may be what hangs, so this is its failure
        raise _failed(gate, detail=printed(visit.run, done.effect), reason=done.failure.code)
    return done


def _failed(gate: CommandGate, **more: Any) -> Failed:
    return Failed(failure("eval_error", "gate_failed", gate=gate.name, **more))


def _last_number(text: str) -> float | None:
    try:
        number = float(text.strip().rpartition("\n")[2])
    except ValueError:
        return None
    return number if math.isfinite(number) else None
