"""Waiting for a person. A question parks only its own lane."""

from typing import Any

from msgspec import structs

from handrail.contract.datatypes.schemas import Schema
from handrail.contract.model import Question
from handrail.core import concurrency
from handrail.core.candidate import Candidate
from handrail.core.gates.evals import Judge, task_eval
from handrail.core.kernel import Signal, Task, Wait
from handrail.core.retries import Tries
from handrail.core.run import OpenQuestion
from handrail.core.visit import Visit
from handrail.records import events
from handrail.records.failures import Failed, failure
from handrail.records.inputs import Answered

ANY_TEXT = Schema({"type": "string", "minLength": 1})


def question_step(visit: Visit, work: Question, judge: Judge) -> Task[Candidate]:
    text, schema, tries = work.text.text(visit.scope()), visit.step.output, Tries(visit)
    assert schema
    fields = list(schema.resolve(schema.document).get("properties", ()))
    nodes = schema.at((fields[0],)) if len(fields) == 1 else ()
    options = [option for node in nodes for option in _choices(node)]
    again = ""
    while True:
        visit.begin_attempt()
        reply = yield from ask(visit, text + again, options, schema, timeout=visit.step.timeout)
        candidate = visit.candidate = Candidate(visit.tree, reply)
        try:
            yield from task_eval(visit, candidate, visit.step.gates, judge)
        except Failed as failed:
            visit.end_attempt(failed.failure)
            tries.spend(failed.failure)
            again = f"\n(The last reply was refused: {failed.failure.message})"
        else:
            visit.end_attempt()
            return candidate


def _choices(node: dict[str, Any]) -> list[str]:
    default = ("true", "false") if node.get("type") == "boolean" else ()
    return [str(option) for option in node.get("enum", default)]


def ask(
    visit: Visit, text: str, options: list[str], schema: Schema, *, timeout: float | None = None
) -> Task[Any]:
    asked = events.QuestionAsked("", text, options, schema.document)
    return (yield from wait_for_reply(visit, asked, timeout)).value


def wait_for_reply(
    visit: Visit, asked: events.QuestionAsked, timeout: float | None
) -> Task[Answered]:
    """Gives the question its id and its deadline."""
    run, id = visit.run, visit.run.next_id(visit.address)
    expires = timeout and run.kernel.now + timeout
    question = OpenQuestion(visit.address, visit.attempt, Schema(asked.schema), expires, Signal())
    run.questions[id] = question
    run.questions_asked += 1
    visit.emit(structs.replace(asked, id=id, expires=expires))
    concurrency.give_up(run, visit.lane)
    while not (question.reply or run.cancelling or (expires and run.kernel.now >= expires)):
        yield Wait(question.replied, expires)
    del run.questions[id]
    visit.emit(events.QuestionClosed(id, question.reply is not None))
    run.stop_if_cancelled()
    yield from concurrency.take_back(run, visit.lane)
    run.stop_if_cancelled()
    if question.reply is None:
        raise Failed(failure("contract_error", "question_expired", step=visit.address))
    return question.reply
