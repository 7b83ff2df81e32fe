"""The message of a result's commit: what was asked, what was done, and what proves it."""

import textwrap

from handrail.records import limits
from handrail.records.tickets import TICKET_TRAILER, is_ticket
from handrail.records.words import a_few
from handrail.report.model.view import RunView
from handrail.report.terminal.proof import proof_lines
from handrail.runs.brought_work import updated_branch
from handrail.runs.selection import Work
from handrail.system.text import one_line, printable

_SUBJECT_CHARS, _PARAGRAPH_CHARS = 72, 4_000


def commit_message(
    view: RunView, work: Work, given: str | None = None, *, left_out: tuple[str, ...] = ()
) -> str:
    """`given` wins over the contract's wording, and that over the default."""
    text = view.redactor.redact(given or work.wording or _default(view, work))
    if not work.passed and not given:
        subject, _, body = text.strip().partition("\n")
        text = f"{subject} ({'partial' if work.attempt is None else work.status})\n{body}"
    if left_out:
        lacks = f"Tested with uncommitted changes that this commit lacks: {a_few(left_out)}"
        text = f"{text.strip()}\n\n{view.redactor.redact(one_line(lacks))}"
    text = printable(text.replace("\r\n", "\n")).strip()
    return "\n".join([text, "", *trailers(view, work)])


def trailers(view: RunView, work: Work) -> list[str]:
    """They lead back to the evidence, and show `apply --branches` which branches it made."""
    lines, place = [f"Handrail-Run: {view.id}"], one_line(str(work.place))
    if work.attempt is not None:
        return [*lines, f"Handrail-Step: {place}", f"Handrail-Attempt: {work.attempt}"]
    lines += [f"Handrail-Lane: {place}"] if place else []
    if work.passed and is_ticket(work.item):
        lines.append(f"{TICKET_TRAILER}: {work.item['id']} {work.item['text_hash']}")
    return lines


def _default(view: RunView, work: Work) -> str:
    task = _task(view, work)
    first, _, rest = task.partition("\n")
    subject = " ".join(first.split())
    if len(subject) > _SUBJECT_CHARS:
        subject, rest = textwrap.wrap(subject, _SUBJECT_CHARS - 3)[0] + "...", task
    proof = "\n".join(proof_lines(work.proof)) if work.proof else ""
    paragraphs = [subject, rest.strip(), _summary(view, work), proof]
    return "\n\n".join(limits.trim(each, _PARAGRAPH_CHARS) for each in paragraphs if each)


def _task(view: RunView, work: Work) -> str:
    """A ticket's own words, or else the run's task."""
    if branch := updated_branch(view):
        note, onto = (view.start.inputs.get(name) for name in ("note", "onto"))
        return str(note or (f"Merge {onto} into {branch}" if onto else f"Mend {branch}")).strip()
    fields = work.item if isinstance(work.item, dict) else {}
    for words in (fields.get("task"), fields.get("title"), view.start.inputs.get("task")):
        if isinstance(words, str) and words.strip():
            return words.strip()
    name = view.start.contract.name
    if isinstance(work.item, str) and len(work.item.split()) > 1:
        return work.item.strip()
    key = work.place.lane.parts[-1].key if work.place.lane.parts else None
    return f"Apply {name}" if key is None else f"Apply {name} for {key}"


def _summary(view: RunView, work: Work) -> str:
    """Of the last agent that changed files."""
    if work.attempt is not None:
        return ""
    steps = [
        step
        for step in view.steps.values()
        if step.status == "succeeded"
        if step.summary and step.diff and step.diff.paths and _is_part_of(view, work, step.id)
    ]
    last = max(steps, key=lambda step: step.ended or 0, default=None)
    return (last.summary or "").strip() if last else ""


def _is_part_of(view: RunView, work: Work, step: str) -> bool:
    """One lane of many does not speak for them all, unless it was picked."""
    lane = view.steps[step].address.lane
    if lane == work.place:
        return True
    if not work.place.holds(lane):
        return False
    picked = view.steps[str(lane.parent.step(lane.name))].picked
    return bool(picked and picked.key == lane.parts[-1].key)
