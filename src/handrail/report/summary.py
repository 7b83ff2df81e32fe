"""A run on one screen: its steps, why it did not succeed, and what to do next."""

import json
from collections import Counter
from collections.abc import Iterator
from textwrap import indent

from handrail.records import limits
from handrail.records.failures import Failure
from handrail.report.attempts import attempts_at
from handrail.report.view import RunView, StepView
from handrail.report.words import (
    cost,
    counted,
    duration,
    expected,
    next_commands,
    now,
    spent,
    table,
)
from handrail.system.text import one_line, printable

_MOST_LANE_STEPS = 20
_MOST_DEAD_LETTERS = 5
_MOST_QUESTIONS = 10
_MOST_ATTEMPTS = 10
_DETAIL_CHARS = 1_500
_BRIEF_CHARS = 300
_QUESTION_CHARS = 6_000


def summary(view: RunView, *, applied: bool = False) -> str:
    contract = view.start.contract
    name = one_line(f"{contract.name} v{contract.version}")
    parts = [f"Run {view.id} of {name}: {view.status} ({spent(view)})", _steps(view)]
    if view.announced.outputs:
        outputs = json.dumps(view.redactor.redact_data(view.announced.outputs), ensure_ascii=False)
        parts.append(f"Outputs: {limits.trim(outputs, _DETAIL_CHARS)}")
    if error := view.announced.error:
        parts.append(f"Cause: {_explained(view, error)}")
        if view.status == "paused" and error.kind == "environment_error" and view.blocked_at:
            failures = _failed_attempts(view, view.blocked_at)
            parts.append("\n".join([f"Paused at {view.blocked_at}", *failures]))
    parts += [*_dead_letters(view), *_questions(view)]
    parts += [f"A `finally` command failed: {_explained(view, e)}" for e in view.failed_alerts]
    if view.status in ("failed", "cancelled"):
        parts.append(_what_stands(view))
    commands = [c for c in next_commands(view) if not (applied and c.split()[1] == "apply")]
    if commands:
        parts.append("Next:\n" + indent("\n".join(commands), "  "))
    return printable(view.redactor.redact("\n\n".join(parts)))


def _steps(view: RunView) -> str:
    steps = list(view.ordered_steps())
    inner = [step for step in steps if step.in_lane]
    # Of many lanes, those that need a look come first.
    inner.sort(key=lambda step: step.status in ("succeeded", "skipped", "pending"))
    hidden = {step.id for step in inner[_MOST_LANE_STEPS:]}
    rows = [_row(view, step) for step in steps if step.id not in hidden]
    more = f"\n... and {counted(len(hidden), 'more step')} in lanes" if hidden else ""
    return indent(table([["STEP", "STATUS", "ATTEMPTS", "TIME", ""], *rows]) + more, "  ")


def _row(view: RunView, step: StepView) -> list[str]:
    notes = cost(step.tokens, step.usd)
    if step.diff:
        notes.append(f"{counted(len(step.diff.paths), 'file')} changed")
    if step.lanes is not None:
        stopped = {} if view.status == "running" else {"running": "unfinished"}
        states = Counter(stopped.get(lane.status, lane.status) for lane in step.lanes.values())
        notes += [f"{number:,} {status}" for status, number in sorted(states.items())] or [
            "no lanes"
        ]
    notes += [word for word in ("partial", "compensated") if getattr(step, word)]
    took = duration((step.ended or now(view)) - step.started) if step.started else ""
    return [step.id, view.status_of(step), str(step.attempts), took, ", ".join(notes)]


def _quoted(view: RunView, text: str | None, size: int) -> str:
    """Behind a bar, so that another program's words cannot pass for ours."""
    text = limits.trim(view.redactor.redact(text or "").strip(), size)
    return "".join(f"\n  | {line}".rstrip(" ") for line in text.split("\n")) if text else ""


def _explained(view: RunView, error: Failure, size: int = _DETAIL_CHARS) -> str:
    hint = f"\n  Hint: {one_line(error.hint)}" if error.hint else ""
    return one_line(error.message) + hint + _quoted(view, error.detail, size)


def _questions(view: RunView) -> list[str]:
    shown = []
    for step, asked in list(view.questions.values())[:_MOST_QUESTIONS]:
        text = f"{step} asks:{_quoted(view, asked.question, _QUESTION_CHARS)}"
        shown.append(f"{text}\n  {one_line(expected(asked))}".rstrip())
    more = len(view.questions) - len(shown)
    return [*shown, f"... and {counted(more, 'more question')}"] if more else shown


def _failed_attempts(view: RunView, address: str) -> Iterator[str]:
    for each in attempts_at(view.store, view.id, address)[-_MOST_ATTEMPTS:]:
        if each.verdict and each.verdict.failure:
            by = f" by {each.call.agent}" if each.call else ""
            yield one_line(f"  attempt {each.number}{by}: {each.verdict.failure.message}")


def _dead_letters(view: RunView) -> list[str]:
    reports = []
    for address, letter in list(view.dead_letters.items())[:_MOST_DEAD_LETTERS]:
        cause = letter.failure
        told = cause == view.announced.error
        why = one_line(cause.message) if told else _explained(view, cause, _BRIEF_CHARS)
        lines = [f"Dead letter {address}: {why}", *_failed_attempts(view, address)]
        if letter.checkpoint:
            lines.append(f"  last good checkpoint: {letter.checkpoint[:12]}")
        reports.append("\n".join(lines))
    more = len(view.dead_letters) - len(reports)
    return [*reports, f"... and {counted(more, 'more dead letter')}"] if more else reports


def _what_stands(view: RunView) -> str:
    top = [view.steps[id] for id in view.start.document["steps"] if id in view.steps]
    kept = [step.id for step in top if step.status == "succeeded"]
    undone = [s.id for s in top if s.status in ("failed", "cancelled") or s.compensated]
    return (
        f"Committed: {', '.join(kept) or 'nothing'}. Rolled back: {', '.join(undone) or 'nothing'}."
    )
