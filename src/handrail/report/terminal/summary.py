"""A run on one screen: its steps, why it did not succeed, and what to do next."""

import json
from collections import Counter
from collections.abc import Iterator
from textwrap import indent

from handrail.records import limits
from handrail.records.address import Address
from handrail.records.events import QuestionAsked
from handrail.records.failures import Failure
from handrail.records.words import a_few, and_more
from handrail.report.model.attempts import attempts_at
from handrail.report.model.attention import when
from handrail.report.model.causes import evidence, shortened
from handrail.report.model.landing import clashes
from handrail.report.model.next_steps import dismissal, has_expired
from handrail.report.model.review import Review, review_of, reviews_in
from handrail.report.model.view import RunView, StepView
from handrail.report.terminal.colour import uncoloured
from handrail.report.terminal.proof import doubt_line, proof_lines, proof_text
from handrail.report.terminal.running_work import running_text
from handrail.report.terminal.skipped import skipped_lines
from handrail.report.words import (
    cost,
    counted,
    duration,
    expected,
    moment,
    now,
    spent,
    table,
)
from handrail.system.text import one_line, printable

_COLUMNS = ["STEP", "STATUS", "ATTEMPTS", "TIME", ""]
_MOST_LANE_STEPS = 20
_MOST_RESULTS = 100
_MOST_DEAD_LETTERS = 5
_MOST_QUESTIONS = 10
_MOST_ATTEMPTS = 10
_DETAIL_CHARS = 1_500
_BRIEF_CHARS = 300
_ROW_CHARS = 120
_QUESTION_CHARS = 6_000


def heading(view: RunView) -> str:
    contract = view.start.contract
    name = one_line(f"{contract.name} v{contract.version}")
    return f"Run {view.id} of {name}: {view.status} ({spent(view)})"


def summary(view: RunView, *, applied: bool = False) -> str:
    review = review_of(view)
    parts = [heading(view), _steps(view, review.steps)]
    parts += [_results(view, step) for step in review.steps if step.has_results]
    parts += filter(None, ["\n".join(skipped_lines(view.start.skipped))])
    parts += running_text(view)
    if review.proof:
        parts.append(proof_text(review.proof))
    if review.not_kept:
        parts.append(one_line(review.not_kept))
    if view.announced.outputs:
        outputs = json.dumps(view.redactor.redact_data(view.announced.outputs), ensure_ascii=False)
        parts.append(f"Outputs: {limits.trim(outputs, _DETAIL_CHARS)}")
    if error := view.announced.error:
        parts.append(f"Cause: {_explained(view, error)}")
    parts += [*_where_it_stopped(view, review), *_dead_letters(view, review)]
    parts += _questions(view, review)
    parts += [f"A `finally` command failed: {_explained(view, e)}" for e in view.failed_alerts]
    if view.status in ("failed", "cancelled"):
        parts.append(_what_stands(view))
    parts += filter(None, [dismissal(view)])
    if review.applied:
        parts.append(one_line(f"Applied to {review.applied}."))
    commands = [c for c in review.commands if not (applied and c.split()[1] == "apply")]
    if commands:
        parts.append("Next:\n" + indent("\n".join(commands), "  "))
    return printable(view.redactor.redact("\n\n".join(parts)))


def lane_summary(review: Review) -> str:
    """Of one ticket or rival."""
    view = review.view
    reason = f" ({shortened(review.reason, _ROW_CHARS)})" if review.reason else ""
    rows = [_row(view, step, None) for step in review.steps[:_MOST_LANE_STEPS]]
    parts = [
        one_line(f"Lane {review.address} of run {view.id}: {review.verdict}{reason}"),
        indent(table([_COLUMNS, *rows]), "  "),
    ]
    if review.proof:
        parts.append(proof_text(review.proof))
    if review.not_kept:
        parts.append(one_line(review.not_kept))
    parts += _questions(view, review)
    if commands := review.commands:
        parts.append("Next:\n" + indent("\n".join(commands), "  "))
    return printable(view.redactor.redact("\n\n".join(parts)))


def _steps(view: RunView, steps: list[StepView]) -> str:
    """Of the steps in lanes, only those that need a look: the fan-out's row counts the rest."""
    statuses = {step.id: view.lane_statuses(step) for step in steps if step.lanes is not None}
    apart = [step.address for step in steps if step.has_results]  # these get a line for each lane
    troubled = [
        step.id
        for step in steps
        if step.status not in ("succeeded", "skipped", "pending", "cancelled")
        and step.in_lane
        and not any(fan_out.holds(step.address) for fan_out in apart)
    ]
    # A lane that failed matters more than one that is still at work.
    troubled.sort(key=lambda id: view.steps[id].status == "running")
    shown = set(troubled[:_MOST_LANE_STEPS])
    rows = [_row(view, s, statuses.get(s.id)) for s in steps if s.id in shown or not s.in_lane]
    more = and_more(len(troubled) - len(shown), "step", "{} in lanes")
    return indent("\n".join([table([_COLUMNS, *rows]), *more]), "  ")


def _row(view: RunView, step: StepView, lanes: dict[str, str] | None) -> list[str]:
    notes = cost(step.tokens, step.usd)
    if step.diff:
        notes.append(f"{counted(len(step.diff.paths), 'file')} changed")
    if lanes is not None:
        states = sorted(Counter(lanes.values()).items())
        notes += [f"{number:,} {status}" for status, number in states] or ["no lanes"]
    notes += [word for word in ("partial", "compensated") if getattr(step, word)]
    if step.left_to:
        notes.append(f"not undone: run {step.left_to} relies on it")
    if step.reused_from:
        notes.append(f"reused from {step.reused_from}")
    if step.not_repeated:
        notes.append("not run again")
    if step.warnings:
        notes.append(counted(len(step.warnings), "warning"))
    took = duration((step.ended or now(view)) - step.started) if step.started else ""
    return [step.id, view.state_of(step), str(step.attempts), took, ", ".join(notes)]


def _results(view: RunView, fan_out: StepView) -> str:
    """One line for each ticket or rival. Of very many, those that did not succeed."""
    reviews = reviews_in(view, fan_out)
    shown = reviews
    if len(reviews) > _MOST_RESULTS:
        shown = sorted(reviews, key=lambda each: each.status == "succeeded")[:_MOST_RESULTS]
    rows = [
        [each.address, each.verdict, "picked; " * each.picked + shortened(each.reason, _ROW_CHARS)]
        for each in shown
    ]
    lines = [table([["LANE", "VERDICT", ""], *rows]), *and_more(len(reviews) - len(shown), "lane")]
    if fan_out.picked:
        lines.append(one_line(f"Picked {fan_out.picked.key}: {fan_out.picked.reason}"))
    if fan_out.landing:
        lines += map(one_line, clashes(fan_out.landing))
    return indent("\n".join(lines), "  ")


def _where_it_stopped(view: RunView, review: Review) -> list[str]:
    for concern in review.concerns:
        at = f" at {one_line(concern.step)}" if concern.step else ""
        if concern.kind == "died":
            return [f"Died{at}: {one_line(concern.cause)}"]
        if concern.kind == "paused":
            failures = _failed_attempts(view, view.blocked_at) if view.blocked_at else ()
            return ["\n".join([f"Paused{at} {when(concern)}".rstrip(), *failures])]
    return []


def _quoted(view: RunView, text: str | None, size: int) -> str:
    """Behind a bar, so that another program's words cannot pass for ours."""
    text = limits.trim(uncoloured(view.redactor.redact(text or "")).strip(), size)
    return "".join(f"\n  | {line}".rstrip(" ") for line in text.split("\n")) if text else ""


def _explained(view: RunView, error: Failure, size: int = _DETAIL_CHARS) -> str:
    hint = f"\n  Hint: {one_line(error.hint)}" if error.hint else ""
    return one_line(error.message) + hint + _quoted(view, evidence(error), size)


def _questions(view: RunView, review: Review) -> list[str]:
    own = {step.id for step in review.steps}
    questions = [(step, asked) for step, asked in view.questions.values() if step in own]
    shown = [
        _doubts(review, step, asked) if asked.doubts else _question(view, step, asked)
        for step, asked in questions[:_MOST_QUESTIONS]
    ]
    return shown + and_more(len(questions) - len(shown), "question")


def _doubts(review: Review, step: str, asked: QuestionAsked) -> str:
    """With those that the proof's lines have not already given."""
    said = "\n".join(proof_lines(review.proof)) if review.proof else ""
    unsaid = [line for line in map(doubt_line, asked.doubts) if line not in said]
    waits = f"{step} waits for you to accept or reject {counted(len(asked.doubts), 'doubt')}"
    listed = _quoted(review.view, "\n".join(unsaid), _QUESTION_CHARS)
    return one_line(waits) + (f":{listed}" if unsaid else ".")


def _question(view: RunView, step: str, asked: QuestionAsked) -> str:
    text = f"{step} asks:{_quoted(view, asked.question, _QUESTION_CHARS)}"
    notes = [expected(asked)]
    if has_expired(asked) and asked.expires:
        notes = [f"It expired at {moment(asked.expires)}, so no reply would be used."]
    elif asked.expires:
        notes.append(f"Reply by {moment(asked.expires)}")
    return "\n  ".join([text, *map(one_line, filter(None, notes))])


def _failed_attempts(view: RunView, address: str) -> Iterator[str]:
    for each in attempts_at(view.store, view.id, address)[-_MOST_ATTEMPTS:]:
        if each.verdict and each.verdict.failure:
            by = f" by {each.call.agent}" if each.call else ""
            yield one_line(f"  attempt {each.number}{by}: {each.verdict.failure.message}")


def _dead_letters(view: RunView, review: Review) -> list[str]:
    """Without those of tickets and rivals, whose rows say why they failed."""
    apart = [step.address for step in review.steps if step.has_results]
    letters = [
        (address, letter)
        for address, letter in view.dead_letters.items()
        if letter.failure.code == "compensation_failed"
        or not any(fan_out.holds(Address.parse(address)) for fan_out in apart)
    ]
    reports = []
    for address, letter in letters[:_MOST_DEAD_LETTERS]:
        cause = letter.failure
        told = cause == view.announced.error
        why = one_line(cause.message) if told else _explained(view, cause, _BRIEF_CHARS)
        lines = [f"Dead letter {address}: {why}", *_failed_attempts(view, address)]
        if letter.checkpoint:
            lines.append(f"  last good checkpoint: {letter.checkpoint[:12]}")
        reports.append("\n".join(lines))
    return reports + and_more(len(letters) - len(reports), "dead letter")


def _what_stands(view: RunView) -> str:
    top = [view.steps[id] for id in view.start.document["steps"] if id in view.steps]
    kept = [step.id for step in top if step.status == "succeeded"]
    undone: list[str] = []
    for step in (s for s in top if s.status in ("failed", "cancelled") or s.compensated):
        lanes = (step.lanes or {}).values() if step.separate else ()
        if passed := [str(lane.address) for lane in lanes if lane.status == "succeeded"]:
            kept.append(a_few(passed))  # each is a result of its own, whatever became of the others
            undone += filter(None, [a_few([str(e.address) for e in lanes if e.error])])
        else:
            undone.append(step.id)
    return one_line(
        f"Committed: {', '.join(kept) or 'nothing'}. Rolled back: {', '.join(undone) or 'nothing'}."
    )
