"""A reviewer's objections in words, each with both sides: for a terminal, or in Markdown."""

from handrail.records.proof import Challenge, Proof
from handrail.records.words import a_few
from handrail.report.markdown.escapes import fenced, literal
from handrail.system.text import one_line, printable

_MOST_SHOWN = 10


def finding(challenge: Challenge) -> str:
    return f"{challenge.outcome} ({meaning(challenge)})"


def meaning(challenge: Challenge) -> str:
    tests = a_few(challenge.tests or challenge.files, 3)
    meanings = {
        "upheld": f"its test fails on this change: {tests}",
        "met": f"its test failed, and the change now passes it: {tests}",
        "refuted": f"its test passes: {tests}",
        "untested": challenge.why,
    }
    return meanings[challenge.outcome]


def sides(challenge: Challenge) -> list[tuple[str, str]]:
    """Each text under its label. Only a test that still fails is worth reading here."""
    texts = {"Objection": challenge.objection, "Answer": challenge.answer or ""}
    if challenge.outcome == "upheld":
        texts |= {"Test": challenge.patch, "Output": challenge.output}
    return [(label, text.strip()) for label, text in texts.items() if text.strip()]


def challenge_lines(proof: Proof) -> list[str]:
    """What agents wrote stands behind a bar, so that it cannot pass for our words."""
    lines = []
    for challenge in worth_showing(proof):
        lines.append(one_line(f"Challenge by {challenge.by}: {finding(challenge)}"))
        for label, text in sides(challenge):
            quoted = (f"  | {line}".rstrip() for line in printable(text).splitlines())
            lines += [f"  {label}:", *quoted]
    return lines


def challenge_markdown(proof: Proof) -> list[str]:
    """Lines, under the heading `## Challenges`."""
    lines = ["", "## Challenges"] if proof.challenges else []
    for challenge in worth_showing(proof):
        lines += ["", f"**{literal(challenge.by)}**: {literal(finding(challenge))}"]
        for label, text in sides(challenge):
            lines += ["", f"{label}:", "", fenced(text, "diff" if label == "Test" else "text")]
    return lines


def worth_showing(proof: Proof) -> list[Challenge]:
    """Those that still stand come first."""
    return sorted(proof.challenges, key=lambda each: each.outcome != "upheld")[:_MOST_SHOWN]
