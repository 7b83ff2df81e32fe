"""Outcomes for today's core, made from what an earlier one stored in another form."""

from typing import NamedTuple

from msgspec import structs

from handrail.contract.model import Workflow, step_at
from handrail.engines.adoption.old_log import OldLog, Response
from handrail.engines.adoption.requests import Moment
from handrail.records import inputs
from handrail.records.address import Address
from handrail.records.effects import Effect
from handrail.records.events import AttemptFinished, Eval
from handrail.records.inputs import AnyOutcome, CallFinished, CommandFinished
from handrail.records.proof import Proof
from handrail.records.proof_effects import Prove


class Recalled(NamedTuple):
    outcome: AnyOutcome
    evidence: str | None = None  # the old effect that has it


def with_text_outputs(old: OldLog, workflow: Workflow) -> dict[str, Response]:
    """Handrail 0.1 read `output: string` as JSON. Its text is to give the output that it gave."""
    converted: dict[str, Response] = {}
    for id, output in old.outputs.items():
        outcome = old.responses.get(id)
        if isinstance(outcome, CommandFinished) and isinstance(output, str):
            step = step_at(workflow, Address.parse(old.requests[id].moment.step or ""))
            if step and step.output and step.output.document == {"type": "string"}:
                converted[id] = structs.replace(outcome, text=output)
    return converted


def with_rejections(old: OldLog) -> dict[str, Response]:
    """Each outcome for which an attempt was rejected, with that failure as its own.

    A core that is more lenient would otherwise have no use for the attempts that followed.
    """
    converted: dict[str, Response] = {}
    for moment, verdict in old.verdicts.items():
        if verdict.failure and verdict.evals and not (last := verdict.evals[-1]).passed:
            work = old.work.get(moment)
            id = last.effect if last.type == "task" else work and work.id
            outcome = old.responses.get(id or "")
            if id and isinstance(outcome, CallFinished | CommandFinished) and not outcome.failure:
                converted[id] = structs.replace(outcome, failure=verdict.failure)
    return converted


def recalled_proof(old: OldLog, effect: Effect, moment: Moment) -> Recalled | None:
    """Handrail 0.2 logged each run of the tests, and their verdict only with the attempt.

    That verdict stands, however much stricter a proof has become: what followed was paid for.
    """
    verdict = old.verdicts.get(moment)
    if not (isinstance(effect, Prove) and verdict):
        return None
    gates = [
        each
        for each in verdict.evals
        if isinstance(old.responses.get(each.effect or ""), inputs.Retired)
    ]
    if not (gate := next((each for each in gates if each.name == effect.name), None)):
        if verdict.failure and verdict.evals[-1:] == (Eval("task", False, effect.name),):
            return Recalled(inputs.Broke(effect.id, verdict.failure))  # it never got to a verdict
        return None
    if gate is not gates[-1]:  # the attempt has one proof for all of its gates
        return Recalled(inputs.ProofFinished(effect.id, Proof("passed")), gate.effect)
    return Recalled(_proof_finished(effect, verdict, passed=gate.passed), gate.effect)


def _proof_finished(effect: Prove, verdict: AttemptFinished, *, passed: bool) -> AnyOutcome:
    assert verdict.proof
    cause = verdict.failure
    if not cause or (passed and cause.code != "doubted"):
        return inputs.ProofFinished(effect.id, verdict.proof)
    return inputs.ProofFinished(
        effect.id,
        verdict.proof,
        reason=cause.hint if verdict.proof.verdict == "refused" else None,
        detail=cause.detail or "",
        mendable=tuple(str(cause.fields["doubts"]).split(",")) if passed else (),
    )
