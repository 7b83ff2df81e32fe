"""A command step: its attempts, and what `once` means when an outcome is unknown."""

import json

from msgspec import structs

from handrail.contract.building.values import digest
from handrail.contract.datatypes.schemas import Schema
from handrail.contract.model import CommandWork
from handrail.core.candidate import Candidate
from handrail.core.commands import command_failure
from handrail.core.gates.evals import Judge, note_eval, policy_eval, task_eval, tool_eval
from handrail.core.kernel import Task
from handrail.core.retries import Tries
from handrail.core.steps.questions import ask
from handrail.core.visit import Visit
from handrail.evals.answer import read_output
from handrail.records.effects import UNKNOWN_OUTCOMES, Once
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import Broke, CommandFinished, Lost
from handrail.records.specs import Command, Permissions

_ANYWHERE = Permissions(("write",))
_CHOICES = ["done", "rerun", "fail"]


def command_step(visit: Visit, work: CommandWork, judge: Judge) -> Task[Candidate]:
    command, tries = work.command.render(visit.scope()), Tries(visit)
    while True:
        outcome = yield from _run(visit, work, command)
        try:
            candidate = yield from _evaluate(visit, outcome, judge)
        except Failed as failed:
            visit.end_attempt(failed.failure)
            if work.once:
                raise
            yield from visit.run.sleep_until(tries.spend(failed.failure))
        else:
            visit.end_attempt()
            return candidate


def once_key(visit: Visit) -> str | None:
    work = visit.step.work
    if not isinstance(work, CommandWork) or not work.once:
        return None
    if work.once_key:
        # PostgreSQL cannot index every text.
        return f"named:{digest(work.once_key.text(visit.scope()))}"
    return f"step:{visit.idempotency_key}"


def _run(visit: Visit, work: CommandWork, command: Command) -> Task[CommandFinished | Broke]:
    """Until there is an outcome to judge. Neither a loss nor a block spends a retry."""
    key, request = once_key(visit), digest([command.run, sorted(command.env.items())])[:32]
    plain = Once(key, visit=visit.lineage, request=request) if key else None
    # Only a person's `retry` brings a `once` step back, and so only they rerun a known failure.
    once = plain and structs.replace(plain, after_failure=visit.history.once_failed)
    while True:
        yield from visit.wait_for_budget(for_call=False)
        timeout = visit.timeout(visit.step.timeout)
        visit.begin_attempt()
        answers = visit.step.output is not None
        outcome = yield from visit.perform(
            visit.command(
                "step",
                str(work.command),
                command,
                visit.tree,
                timeout=timeout,
                wants_answer=answers,
                once=once,
            )
        )
        once = plain
        visit.run.stop_if_cancelled()
        if isinstance(outcome, Lost):
            visit.end_attempt(failure("tool_error", "interrupted"))
            yield from visit.note_loss()
        elif outcome.failure and outcome.failure.class_ == "blocked":
            visit.end_attempt(outcome.failure)
            yield from visit.run.pause(outcome.failure, visit.address)
        elif plain and outcome.failure and outcome.failure.code in UNKNOWN_OUTCOMES:
            visit.end_attempt(outcome.failure, asked=True)
            once = yield from _settle(visit, plain, str(work.command), outcome.failure)
        else:
            if key and not isinstance(outcome, Broke) and outcome.exit_code != 0:
                visit.history.once_failed = True
            return outcome  # type: ignore[no-any-return]


def _settle(visit: Visit, once: Once, name: str, cause: Failure) -> Task[Once]:
    """Only a person can find out whether the command took effect."""
    earlier = f"{cause.hint}\n" if cause.code == "outcome_unknown" and cause.hint else ""
    text = (
        f"This command may run only once, and it is not known whether it took effect: {name}\n"
        f"{earlier}Reply done if it did, rerun if it did not, or fail to fail the step."
    )
    schema, options = Schema({"type": "string", "enum": _CHOICES}), _CHOICES
    if output := visit.step.output:
        text = text.replace("Reply done", "Reply with its output as JSON")
        options, whole = _CHOICES[1:], dict(output.document)
        definitions = {"$defs": whole.pop("$defs")} if "$defs" in whole else {}
        schema = Schema({"anyOf": [{"type": "string", "enum": options}, whole], **definitions})
    reply = yield from ask(visit, text, options, schema)
    if reply == "fail":
        raise Failed(failure("contract_error", "outcome_unknown", step=visit.address))
    if reply == "rerun":
        return structs.replace(once, rerun=True)
    return structs.replace(once, done_with=json.dumps(reply))


def _evaluate(visit: Visit, outcome: CommandFinished | Broke, judge: Judge) -> Task[Candidate]:
    if isinstance(outcome, Broke):
        raise Failed(outcome.failure)
    change = outcome.change
    candidate = visit.candidate = visit.candidate_of(change, outcome.effect)
    if cause := command_failure(visit.run, outcome):
        raise Failed(cause)
    if change and change.base != visit.tree:
        hint = "it changed files on an earlier tree, and may not run again on this one"
        raise Failed(failure("contract_error", "once_conflict", hint=hint, step=visit.address))
    schema = visit.step.output
    if schema and schema.document == {"type": "string"}:
        candidate.output = outcome.text or ""
    elif schema:
        try:
            candidate.output, repairs = read_output(outcome.text or "", schema)
        except Failed as failed:
            note_eval(visit, "format", failed.failure)
        visit.repairs = tuple(repairs)
        note_eval(visit, "format", None)
    tool_eval(visit, visit.step.id, _ANYWHERE, ())
    policy_eval(visit, outcome.secret, change.hits if change else ())
    yield from task_eval(visit, candidate, visit.step.gates, judge)
    return candidate
