"""A run or a lane as the body of a pull request."""

from collections.abc import Sequence

from handrail.records.words import and_more
from handrail.report import words
from handrail.report.markdown.escapes import code, fenced, literal
from handrail.report.model.review import Review, reviews_in
from handrail.report.model.tasks import closed_issues
from handrail.report.terminal.proof import proof_markdown
from handrail.system.patches import FilePatch

# GitHub refuses a body of more than 65,536 characters.
_ROWS = 100


def pull_request(review: Review, files: list[FilePatch], riding: Sequence[str] = ()) -> str:
    """`riding` has a line for each commit of the user's that its branch would carry."""
    redact, start = review.view.redactor.redact, review.view.start
    is_revision = bool(start.document.get("updates"))  # then its task is the branch's messages
    texts = {
        "The branch so far" if is_revision else "Task": review.task,
        "Revision": str(start.inputs.get("note") or "") if is_revision else None,
        "Summary": review.summary,
        "Replies": _remarks(review),
        "Verifier's notes": review.notes,
        "Commits that ride along": "\n".join(riding),
    }
    sections = [
        _warning(review),
        _links(review, review.task or "" if is_revision else ""),
        *(f"## {title}\n\n{fenced(redact(text))}" for title, text in texts.items() if text),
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


def _links(review: Review, messages: str) -> str:
    lane, lines = review.lane, []
    if review.status == "succeeded":
        lines += [f"Closes #{number}" for number in closed_issues(lane and lane.item, messages)]
    if lane and lane.needs:
        below = ", ".join(code(review.view.redactor.redact(name)) for name in lane.needs[:_ROWS])
        lines.append(f"Stacked on {below}. What follows is of this change alone.")
    return "\n\n".join(lines)


def _remarks(review: Review) -> str:
    return "\n\n".join(
        f"Asked: {each.question}\n" * bool(each.question) + f"{each.who} said: {each.text}"
        for each in review.replies
    )


def _files(files: list[FilePatch]) -> str:
    rows = [
        [
            code(file.path),
            *([f"+{file.added:,}", f"-{file.removed:,}"] if file.hunks else ["", ""]),
            literal(", ".join(file.notes)),
        ]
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
    return f"## {title}\n\n" + "\n".join(lines + and_more(len(rows) - _ROWS, form="\n{}."))
