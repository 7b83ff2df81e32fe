"""A proof in words: five lines for a terminal, or a section of Markdown."""

from collections.abc import Sequence

from handrail.records.proof import Doubt, Mark, Proof
from handrail.records.words import a_few, and_more
from handrail.records.work_kinds import WORK_KINDS
from handrail.report.markdown.escapes import code, fenced, literal
from handrail.report.terminal.challenges import challenge_lines, challenge_markdown
from handrail.system.text import one_line

_MEANINGS = {
    "passed": "the tests pass",
    "doubtful": "the tests leave a doubt that a person must settle",
    "refused": "the tests speak against the change",
}
_LINE_NAMES, _LINE_CHARS = 3, 100
_MARKDOWN_NAMES, _MARKDOWN_DOUBTS = 20, 50


def meaning(proof: Proof, *, with_kind: bool = True) -> str:
    if proof.accepted_by:
        return f"its doubts were accepted by {proof.accepted_by}"
    if proof.rejected_by:
        return f"rejected by {proof.rejected_by}"
    said = _MEANINGS.get(proof.verdict) or WORK_KINDS[proof.kind].evidence
    return f"as {proof.kind}: {said}" if with_kind and proof.kind != "fix" else said


def named_tests(proof: Proof) -> list[tuple[str, tuple[str, ...]]]:
    """Each group of tests that has any, under its label."""
    groups = {
        "Fixed": proof.fixed,
        "Broken": proof.broken,
        "Still failing": proof.failing,
        "Flaky": proof.flaky,
    }
    return [(label, names) for label, names in groups.items() if names]


def place(doubt: Doubt | Mark) -> str:
    """As `file:line`, or nothing."""
    return f"{doubt.file}:{doubt.line}" if doubt.file and doubt.line else doubt.file or ""


def doubt_line(doubt: Doubt | Mark) -> str:
    where = f" at {place(doubt)}" if doubt.file else ""
    return one_line(f"{doubt.kind}{where}: {doubt.detail}")


def proof_lines(proof: Proof, most: int = 5) -> list[str]:
    """Five hold the verdict, the tests that changed, the other tests, and two of doubts."""
    lines = [f"Proof: {_verdict(proof)} ({meaning(proof)})"]
    groups = {label: f"{label}: {_a_line_of(names)}" for label, names in named_tests(proof)}
    for labels in (("Fixed", "Broken"), ("Still failing", "Flaky")):
        if said := [groups[label] for label in labels if label in groups]:
            lines.append("  " + ". ".join(said))
    room = most - len(lines)
    shown = proof.doubts if len(proof.doubts) <= room else proof.doubts[: room - 1]
    lines += [f"  Doubt {doubt_line(doubt)}" for doubt in shown]
    if rest := proof.doubts[len(shown) :]:
        kinds = ", ".join(dict.fromkeys(doubt.kind for doubt in rest))
        lines += and_more(len(rest), "doubt", f"  {{}}: {kinds}")
    return [one_line(line) for line in lines]


def proof_text(proof: Proof, most: int = 5) -> str:
    """Its lines, and then its marks, notes and challenges."""
    lines = proof_lines(proof, most) + [f"  Mark {doubt_line(mark)}" for mark in proof.marks[:most]]
    lines += and_more(len(proof.marks) - most, "mark", "  {}")
    lines += [one_line(f"  Note: {note}") for note in proof.notes[:most]]
    return "\n".join(lines + challenge_lines(proof))


def proof_markdown(proof: Proof, feedback: str | None = None) -> str:
    """Under the heading `## Proof`, and `## Doubts` and `## Marks` if it has any."""
    lines = ["## Proof", "", f"**{_verdict(proof).capitalize()}**: {literal(meaning(proof))}."]
    if feedback and proof.verdict == "refused":
        lines += ["", fenced(feedback)]
    for label, names in named_tests(proof):
        lines += ["", f"{label}:", "", *(f"- {code(name)}" for name in names[:_MARKDOWN_NAMES])]
        lines += and_more(len(names) - _MARKDOWN_NAMES, form="- {}")
    for note in proof.notes[:_MARKDOWN_NAMES]:
        lines += ["", f"Note: {literal(note)}."]
    lines += _listed("Doubts", proof.doubts) + _listed("Marks", proof.marks)
    return "\n".join(lines + challenge_markdown(proof))


def _verdict(proof: Proof) -> str:
    return "accepted" if proof.accepted_by else proof.verdict


def _listed(title: str, found: Sequence[Doubt | Mark]) -> list[str]:
    lines = ["", f"## {title}", ""] if found else []
    for each in found[:_MARKDOWN_DOUBTS]:
        where = f" at {code(place(each))}" if each.file else ""
        lines.append(f"- {code(each.kind)}{where}: {literal(each.detail)}")
    return lines + and_more(len(found) - _MARKDOWN_DOUBTS, form="- {}")


def _a_line_of(names: Sequence[str]) -> str:
    shortest_last = (a_few(names, most) for most in range(_LINE_NAMES, 1, -1))
    return next((text for text in shortest_last if len(text) <= _LINE_CHARS), a_few(names, 1))
