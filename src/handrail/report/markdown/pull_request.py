"""A run or a lane as the body of a pull request."""

import re

from handrail.records import limits
from handrail.report import words
from handrail.report.markdown.escapes import code, literal
from handrail.report.model.review import Review, reviews_in
from handrail.report.terminal.proof import proof_markdown
from handrail.system.patches import FilePatch
from handrail.system.text import printable

# GitHub refuses a body of more than 65,536 characters.
_TEXT_CHARS, _ROWS = 6_000, 100


def pull_request(review: Review, files: list[FilePatch]) -> str:
    redact = review.view.redactor.redact
    sections = [
        _warning(review),
        _quoted("Task", redact(review.task or "")),
        _quoted("Summary", redact(review.summary or "")),
        _files(files),
        _lanes(review),
        _gates(review),
        redact(proof_markdown(review.proof)) if review.proof else "",
        _cost(review),
    ]
    return "\n\n".join(filter(None, sections))


def _warning(review: Review) -> str:
    if review.status == "succeeded":
        return ""
    why = f": {literal(review.reason)}" if review.reason else ""
    return f"**This work has not succeeded** ({literal(review.verdict)}){why}"


def _quoted(title: str, text: str) -> str:
    """In a fence it keeps its lines, and can neither mention anybody nor close an issue."""
    if not (text := printable(limits.trim(text.replace("\r\n", "\n").strip(), _TEXT_CHARS))):
        return ""
    fence = "`" * max(3, *(len(ticks) + 1 for ticks in re.findall("`*", text)))
    return f"## {title}\n\n{fence}text\n{text}\n{fence}"


def _files(files: list[FilePatch]) -> str:
    rows = [
        [code(file.path), f"+{file.added:,}", f"-{file.removed:,}", ", ".join(file.notes)]
        for file in files
    ]
    return _table("Files", ["File", "Added", "Removed", "Note"], rows)


def _lanes(review: Review) -> str:
    view, redact = review.view, review.view.redactor.redact
    rows = [
        [code(redact(lane.address)), lane.verdict + ", picked" * lane.picked, literal(lane.reason)]
        for step in review.steps
        if step.has_results
        for lane in reviews_in(view, step)
    ]
    return _table("Lanes", ["Lane", "Verdict", "Note"], rows)


def _gates(review: Review) -> str:
    redact = review.view.redactor.redact
    rows = [
        [
            code(redact(review.name_of(step))),
            literal(redact(gate.name or "")),
            "passed" if gate.passed else "failed",
        ]
        for step, gate in review.gates
    ]
    return _table("Gates", ["Step", "Gate", "Result"], rows)


def _cost(review: Review) -> str:
    view = review.view
    if review.lane:
        calls = words.counted(sum(step.calls for step in review.steps), "call")
        spent = ", ".join([calls, *words.cost(review.tokens, review.usd)])
    else:
        spent = words.spent(view)
    lane = f", lane {code(view.redactor.redact(review.address))}" if review.lane else ""
    source = f"Handrail run `{view.id}` of {code(view.start.contract.name)}{lane}"
    return f"## Cost\n\n{literal(spent)}. {source}."


def _table(title: str, columns: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    lines = [f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows[:_ROWS])]
    more = f"\n\n... and {len(rows) - _ROWS:,} more." if len(rows) > _ROWS else ""
    return f"## {title}\n\n" + "\n".join(lines) + more
