"""The message of a result's commit: what was asked, what was done, and what proves it."""

import re
import textwrap

from handrail.records import limits
from handrail.records.tickets import TICKET_TRAILER, is_ticket
from handrail.records.words import a_few
from handrail.records.work_kinds import split_prefix
from handrail.report.model.revisions import revision_asked
from handrail.report.model.tasks import closed_issues
from handrail.report.model.view import RunView, StepView, text_output
from handrail.report.terminal.proof import proof_lines
from handrail.runs.selection import Work
from handrail.system.text import one_line, printable

_SUBJECT_CHARS, _PARAGRAPH_CHARS, _PROOF_LINES = 72, 4_000, 25
_TRAILER = re.compile(r"(?mi)^(?=[ \t]*(Handrail-[\w-]+|[\w-]+-by|Proof|skip-checks):)")
# What GitHub and GitLab would act on.
_CLOSES = re.compile(
    r"(?i)\b((?:clos|fix|resolv|implement)(?:e?[sd]?|ing):?\s+(?:issues?\s+)?)"
    r"([\w./-]*#\d+|(?-i:[A-Z][A-Z0-9_]+-\d+)|https?://\S+)"
)
_SKIPS_CI = re.compile(r"(?i)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]")


def commit_message(
    view: RunView, work: Work, given: str | None = None, *, left_out: tuple[str, ...] = ()
) -> str:
    """`given` wins over the contract's wording, and that over the default."""
    text = view.redactor.redact(given or _quoted(work.wording or "") or _default(view, work))
    if not work.passed and not given:
        subject, _, body = text.strip().partition("\n")
        text = f"{subject} ({'partial' if work.attempt is None else work.status})\n{body}"
    paragraphs = [_plain(text)]
    if left_out:
        lacks = f"Tested with uncommitted changes that this commit lacks: {a_few(left_out)}"
        paragraphs.append(view.redactor.redact(one_line(lacks)))
    if work.passed:
        paragraphs += [f"Closes #{number}" for number in closed_issues(work.item)]
    return "\n\n".join([*paragraphs, "\n".join(trailers(view, work))])


def trailers(view: RunView, work: Work) -> list[str]:
    """They lead back to the evidence, and show `apply --branches` which branches it made."""
    lines, place = [f"Handrail-Run: {view.id}"], one_line(str(work.place))
    if work.attempt is not None:
        return [*lines, f"Handrail-Step: {place}", f"Handrail-Attempt: {work.attempt}"]
    lines += [f"Handrail-Lane: {place}"] if place else []
    if work.passed and work.proof and work.proof.kind != "fix":
        lines.append(f"Handrail-Kind: {work.proof.kind}")
    if work.passed and is_ticket(work.item):
        lines.append(f"{TICKET_TRAILER}: {work.item['id']} {work.item['text_hash']}")
    return lines


def _default(view: RunView, work: Work) -> str:
    steps = _steps(view, work)
    writers = [step for step in steps if step.summary and step.diff and step.diff.paths]
    summary = _inert(writers[0].summary or "") if writers else ""
    is_issue = closed_issues(work.item)  # which anybody may have written
    task = (_inert if is_issue else _quoted)(_task(view, work))
    title, _, rest = task.partition("\n")
    title = " ".join(title.split())
    subject = _subject(title, _inert(text_output(steps, "subject")), summary)
    paragraphs = [subject, rest.strip() if subject == title else task, summary]
    for remark in view.remarks_at(work.place.lane):
        asked = f"Asked: {_inert(remark.question)}\n" if remark.question else ""
        paragraphs.append(f"{asked}{one_line(remark.who)} said: {_quoted(remark.text)}")
    if notes := _inert(text_output(steps, "notes")):
        paragraphs.append(f"Verifier: {notes}")
    if work.proof:
        verdict, *details = proof_lines(work.proof, _PROOF_LINES)
        paragraphs.append("\n".join([verdict, *(f"  {_inert(line)}" for line in details)]))
    return "\n\n".join(limits.trim(each, _PARAGRAPH_CHARS) for each in paragraphs if each)


def _subject(title: str, offered: str, summary: str) -> str:
    """A prefix claims a kind of work, so it comes from the task and never from an agent."""
    prefix = split_prefix(title)[0]

    def in_place_of_title(words: str) -> str:
        while (split := split_prefix(words))[0]:
            words = split[1]
        return words and " ".join(f"{prefix} {words}".split()).removesuffix(".")

    sentence = re.split(r"(?<=\.)\s|\n", summary)[0]
    choices = [in_place_of_title(offered), title]
    choices += [in_place_of_title(sentence)] if len(sentence.split()) > 3 else []
    fitting = (each for each in choices if 0 < len(each) <= _SUBJECT_CHARS)
    return next(fitting, "") or textwrap.wrap(title, _SUBJECT_CHARS - 3)[0] + "..."


def _plain(text: str) -> str:
    return printable(text.replace("\r\n", "\n")).strip()


def _quoted(text: str) -> str:
    """No line of it can pass for a trailer, and so mark another ticket as done."""
    return _TRAILER.sub("> ", _plain(text))


def _inert(text: str) -> str:
    """Its words can neither close an issue nor switch CI off."""
    return _SKIPS_CI.sub(r"(\1)", _CLOSES.sub(r"\1(\2)", _quoted(text)))


def _task(view: RunView, work: Work) -> str:
    """A ticket's own words, or else the run's task."""
    if branch := view.updated_branch:
        return revision_asked(view.start.inputs, branch)
    fields = work.item if isinstance(work.item, dict) else {}
    for words in (fields.get("task"), fields.get("title"), view.start.inputs.get("task")):
        if isinstance(words, str) and words.strip():
            return words.strip()
    name = view.start.contract.name
    if isinstance(work.item, str) and len(work.item.split()) > 1:
        return work.item.strip()
    key = work.place.lane.parts[-1].key if work.place.lane.parts else None
    return f"Apply {name}" if key is None else f"Apply {name} for {key}"


def _steps(view: RunView, work: Work) -> list[StepView]:
    """Those that made it, latest first."""
    steps = view.steps.values() if work.attempt is None else ()
    own = [step for step in steps if step.status == "succeeded" and _is_part_of(view, work, step)]
    return sorted(own, key=lambda step: step.ended or 0)[::-1]


def _is_part_of(view: RunView, work: Work, step: StepView) -> bool:
    """One lane of many does not speak for them all, unless it was picked."""
    lane = step.address.lane
    if lane == work.place:
        return True
    if not work.place.holds(lane):
        return False
    picked = view.steps[str(lane.parent.step(lane.name))].picked
    return bool(picked and picked.key == lane.parts[-1].key)
