"""One step with its evidence: what each attempt received and answered, and how it was judged."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, structs

from handrail.records.address import Address
from handrail.records.events import AttemptFinished, Eval
from handrail.records.facts import Usage
from handrail.records.failures import Failure, HandrailError
from handrail.records.inputs import CallFinished
from handrail.records.proof import Proof
from handrail.report.model.attempts import Attempt
from handrail.report.model.result import LaneResult, lane_results
from handrail.report.model.view import RunView, StepView
from handrail.system.text import one_line


class EvalReport(Struct, frozen=True):
    type: str
    name: str | None
    passed: bool
    score: float | None
    command: str | None
    stdout: str | None
    stderr: str | None


class AgentReport(Struct, frozen=True):
    role: str
    name: str
    provider: str
    version: str | None
    model: str | None
    prompt_hash: str | None
    usage: Usage
    reused_from: str | None  # the run that paid for this answer


class Exchange(Struct, frozen=True):
    question: str
    reply: Any
    who: str | None  # None while there is no reply


class AttemptReport(Struct, frozen=True, kw_only=True):
    attempt: int
    status: str  # accepted, doubted, rejected, conflicted, asked, running or unfinished
    started: float
    ended: float | None
    error: Failure | None
    agent: AgentReport | None
    envelope: dict[str, Any] | None
    prompt: str | None
    command: str | None
    exit_code: int | None
    tool_calls: list[dict[str, Any]]
    answer: str | None
    repairs: list[str]
    questions: list[Exchange]
    evals: list[EvalReport]
    unchecked: tuple[str, ...]
    warnings: tuple[str, ...]
    proof: Proof | None
    patch: str | None
    stdout: str | None
    stderr: str | None


class StepReport(Struct, frozen=True):
    run: str
    step: str
    status: str
    output: Any
    error: Failure | None
    compensation_error: Failure | None
    lanes: list[LaneResult] | None
    attempts: list[AttemptReport]
    proof: Proof | None
    summary: str | None


def step_of(dead_letter: str) -> str:
    """A failed compensation has a dead letter of its own, but is shown with its step."""
    address = Address.parse(dead_letter)
    return str(address.own) if address.aside == "compensate" else dead_letter


def find_step(view: RunView, name: str) -> StepView:
    """A lane, by its address or its key, stands for its step that failed, or else for its first."""
    steps = {step.id: step for step in view.ordered_steps()}
    if step := steps.get(step_of(name)) or view.steps.get(step_of(name)):
        return step
    keyed = [lane.address for lane in view.lanes() if lane.key == name]
    address = keyed[0] if len(keyed) == 1 else Address.parse(name)
    failed_first = sorted(steps.values(), key=lambda step: step.status != "failed")
    if address.parts and address == address.lane:
        held = [step for step in failed_first if address.holds(step.address)]
        # A step that `uses` a contract has less to show than the steps within it.
        outer = {step.address.parent for step in held}
        if held:
            return min(held, key=lambda step: (step.status != "failed", step.address in outer))
    from handrail.contract.problems import closest

    alike = (s.id for s in failed_first if s.address.name == name or s.id.startswith(name))
    near = next(alike, None) or closest(name, steps)
    advice = f'did you mean "{near}"?' if near else f"list them with: handrail show {view.id}"
    raise HandrailError(one_line(f'run {view.id} has no step "{name}"; {advice}'))


def step_report(view: RunView, step: StepView, attempts: Sequence[Attempt]) -> StepReport:
    letter = view.dead_letters.get(step.id)
    undoing = view.dead_letters.get(str(step.address.beside("compensate")))
    return StepReport(
        run=view.id,
        step=step.id,
        status=view.status_of(step),
        output=step.output,
        error=letter.failure if letter else step.error,
        compensation_error=undoing.failure if undoing else None,
        lanes=None if step.lanes is None else lane_results(step.lanes),
        attempts=[_attempt(view, each) for each in attempts],
        proof=step.proof,
        summary=step.summary,
    )


def for_a_person(view: RunView, step: StepView, attempts: Sequence[Attempt]) -> StepReport:
    """With the words that the other views have for work that waits or was cut off."""
    report, states = step_report(view, step, attempts), view.lane_statuses(step)
    lanes = report.lanes and [structs.replace(e, status=states[e.key]) for e in report.lanes]
    return structs.replace(report, status=view.state_of(step), lanes=lanes)


def _evidence(view: RunView, effect: str | None) -> dict[str, str]:
    return view.store.evidence(view.id, effect) if effect else {}


def _attempt(view: RunView, attempt: Attempt) -> AttemptReport:
    texts, verdict = _evidence(view, attempt.effect), attempt.verdict or AttemptFinished()
    call, outcome = attempt.call, attempt.outcome
    # A repair keeps the diff of the attempt that it mends.
    own_patch = verdict.patch in (None, attempt.effect)
    replies = {reply.question: (reply.value, reply.who) for reply in attempt.replies}
    return AttemptReport(
        attempt=attempt.number,
        status=attempt.status(view.status),
        started=attempt.started,
        ended=attempt.ended,
        error=verdict.failure or attempt.conflict,
        agent=_agent(attempt),
        envelope=json.loads(texts.get("envelope", "null")),
        prompt=texts.get("prompt"),
        command=texts.get("command"),
        exit_code=outcome.exit_code if outcome else None,
        tool_calls=json.loads(texts.get("tools", "[]"), parse_constant=str),  # NaN is not JSON
        answer=outcome.text if outcome else None,
        repairs=[*([call.repair] if call and call.repair else []), *verdict.repairs],
        questions=[
            Exchange(asked.question, *replies.get(asked.id, (None, None)))
            for asked in attempt.questions
        ],
        evals=[_eval(view, each) for each in verdict.evals],
        unchecked=verdict.unchecked,
        warnings=verdict.warnings,
        proof=verdict.proof,
        patch=(texts if own_patch else _evidence(view, verdict.patch)).get("patch"),
        stdout=texts.get("stdout"),
        stderr=texts.get("stderr"),
    )


def _agent(attempt: Attempt) -> AgentReport | None:
    if not (call := attempt.call):
        return None
    done = attempt.outcome if isinstance(attempt.outcome, CallFinished) else CallFinished("")
    return AgentReport(
        role=call.role,
        name=call.agent,
        provider=call.provider,
        version=done.version,
        model=done.model or call.model,
        prompt_hash=done.prompt_hash,
        usage=done.usage,
        reused_from=done.reused_from,
    )


def _eval(view: RunView, each: Eval) -> EvalReport:
    texts = map(_evidence(view, each.effect).get, ("command", "stdout", "stderr"))
    return EvalReport(each.type, each.name, each.passed, each.score, *texts)
