"""One step with its evidence: what each attempt received and answered, and how it was judged."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from handrail.records.events import AttemptFinished, Eval
from handrail.records.facts import Usage
from handrail.records.failures import Failure, HandrailError
from handrail.records.inputs import CallFinished
from handrail.report.attempts import Attempt
from handrail.report.result import LaneResult, lane_results
from handrail.report.view import RunView, StepView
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


class Exchange(Struct, frozen=True):
    question: str
    reply: Any
    who: str | None  # None while there is no reply


class AttemptReport(Struct, frozen=True, kw_only=True):
    attempt: int
    status: str  # accepted, rejected, asked, running or unfinished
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


def find_step(view: RunView, address: str) -> StepView:
    address = address.removesuffix(":compensate")  # as its dead letter is named
    steps = {step.id: step for step in view.ordered_steps()}
    if step := steps.get(address) or view.steps.get(address):
        return step
    # A lane or a bare step name stands for the steps that hold it, the failed ones first.
    holding = [id for id in steps if id.startswith(address) or id.endswith(f".{address}")]
    holding.sort(key=lambda id: steps[id].status != "failed")
    if holding and address.endswith("]"):  # a lane, as progress names it
        return steps[holding[0]]
    from handrail.contract.problems import closest

    near = holding[0] if holding else closest(address, steps)
    advice = f'did you mean "{near}"?' if near else f"list them with: handrail show {view.id}"
    raise HandrailError(one_line(f'run {view.id} has no step "{address}"; {advice}'))


def step_report(view: RunView, step: StepView, attempts: Sequence[Attempt]) -> StepReport:
    letter, undoing = (view.dead_letters.get(step.id + end) for end in ("", ":compensate"))
    return StepReport(
        view.id,
        step.id,
        view.status_of(step),
        step.output,
        letter.failure if letter else step.error,
        undoing.failure if undoing else None,
        None if step.lanes is None else lane_results(step.lanes),
        [_attempt(view, each) for each in attempts],
    )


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
        error=verdict.failure,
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
        patch=(texts if own_patch else _evidence(view, verdict.patch)).get("patch"),
        stdout=texts.get("stdout"),
        stderr=texts.get("stderr"),
    )


def _agent(attempt: Attempt) -> AgentReport | None:
    if not (call := attempt.call):
        return None
    done = attempt.outcome if isinstance(attempt.outcome, CallFinished) else CallFinished("")
    model = done.model or call.model
    return AgentReport(
        call.role, call.agent, call.provider, done.version, model, done.prompt_hash, done.usage
    )


def _eval(view: RunView, each: Eval) -> EvalReport:
    texts = map(_evidence(view, each.effect).get, ("command", "stdout", "stderr"))
    return EvalReport(each.type, each.name, each.passed, each.score, *texts)
