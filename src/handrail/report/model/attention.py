"""What needs a person: the runs and lanes that failed, wait, doubt or died."""

from typing import Literal

from msgspec import Struct

from handrail.records.address import Address
from handrail.records.events import QuestionAsked
from handrail.records.failures import Failure
from handrail.report.model.causes import in_words, shortened
from handrail.report.model.next_steps import answers, command, has_expired, resumption
from handrail.report.model.running_work import described
from handrail.report.model.step import step_of
from handrail.report.model.tasks import title_of
from handrail.report.model.view import RunView
from handrail.report.terminal.proof import doubt_line
from handrail.report.words import expected, moment
from handrail.store.base import RunRow, Store, StoreError

Kind = Literal["doubts", "asks", "expired", "failed", "rejected", "paused", "died", "unreadable"]


class Concern(Struct, frozen=True, kw_only=True):
    """Its texts are redacted."""

    kind: Kind
    step: str | None  # None where it is the whole run's
    lane: str | None
    task: str | None = None  # its first line
    cause: str
    deadline: float | None = None  # for a reply; or, when paused, when the provider's limit ends
    commands: list[str]


def concerns_of(store: Store, row: RunRow) -> list[Concern]:
    """One log that cannot be read must not hide the other runs."""
    try:
        return concerns(RunView.of(store, row.id))
    except StoreError as error:
        return [Concern(kind="unreadable", step=None, lane=None, cause=str(error), commands=[])]


def concerns(view: RunView) -> list[Concern]:
    """What the run waits for, and then what failed."""
    found = [_question(view, step, asked) for step, asked in view.questions.values()]
    error = view.announced.error
    if view.status == "interrupted":
        found.append(_died(view))
    elif view.status == "paused" and error:
        found.append(
            _concern(
                view,
                "paused",
                view.blocked_at,
                cause=in_words(error, view.redactor),
                commands=[resumption(view)],
                deadline=error.retry_at,
            )
        )
    failures = [
        _failure(view, id, letter.failure)
        for id, letter in view.dead_letters.items()
        if letter.failure.code != "too_many_failures"  # its lanes say why
    ]
    if view.status == "failed" and error and not failures:
        failures = [_failure(view, None, error)]
    return found + failures


def when(concern: Concern) -> str:
    """Its deadline in words, or nothing."""
    if concern.deadline is None:
        return ""
    label = {"paused": "until", "expired": "expired"}.get(concern.kind, "reply by")
    return f"{label} {moment(concern.deadline)}"


def _question(view: RunView, step: str, asked: QuestionAsked) -> Concern:
    kind: Kind = "expired" if has_expired(asked) else "doubts" if asked.doubts else "asks"
    said = "; ".join(map(doubt_line, asked.doubts)) or asked.question
    cause = shortened(view.redactor.redact(said))
    if kind == "asks" and (reply := expected(asked)):
        cause += f" ({shortened(view.redactor.redact(reply))})"
    commands = answers(view, step, asked)
    return _concern(view, kind, step, cause=cause, commands=commands, deadline=asked.expires)


def _failure(view: RunView, id: str | None, error: Failure) -> Concern:
    commands = [command(view, "show", *([step_of(id)] if id else []))]
    if view.status in ("succeeded", "failed", "cancelled"):  # `retry` takes only an ended run
        lane = view.lane_at(Address.parse(id or "").lane)
        is_apart = lane and view.steps[lane.step].separate  # others may have been turned down
        which = ["--lane", str(lane.address)] if lane and is_apart else []
        commands.append(command(view, "retry", *which))
    kind: Kind = "rejected" if error.code == "doubts_rejected" else "failed"
    return _concern(view, kind, id, cause=in_words(error, view.redactor), commands=commands)


def _died(view: RunView) -> Concern:
    last = next(reversed(view.in_flight.values()), None)
    running = [step for step in view.steps.values() if step.status == "running"]
    step = last.step if last else running[-1].id if running else None
    doing = f", while {described(last)} was running" if last else ""
    cause = f"its process ended after {moment(view.updated)}{doing}"
    return _concern(view, "died", step, cause=cause, commands=[resumption(view)])


def _concern(
    view: RunView,
    kind: Kind,
    step: str | None,
    *,
    cause: str,
    commands: list[str],
    deadline: float | None = None,
) -> Concern:
    redact, lane = view.redactor.redact, Address.parse(step or "").lane
    return Concern(
        kind=kind,
        step=step and redact(step),
        lane=redact(str(lane)) or None,
        task=title_of(view, view.lane_at(lane)),
        cause=redact(cause),
        deadline=deadline,
        commands=[redact(each) for each in commands],
    )
