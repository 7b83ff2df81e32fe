"""Which branches or lanes passed together, and why each other one was left out, in words."""

from handrail.records.revisions import Landing, LeftOut
from handrail.records.words import a_few


def why_left_out(left_out: LeftOut, base: str) -> str:
    others, names = a_few(left_out.with_) or base, a_few(left_out.names)
    if left_out.reason == "conflict":
        return f"conflicts with {others} in {names}"
    if left_out.reason == "stacked":
        return f"is stacked on {others}"
    return f"{'together with' if left_out.with_ else 'on'} {others}, this fails: {names}"


def blameless_failures(landing: Landing, base: str) -> list[str]:
    lines = []
    if landing.failing:
        lines.append(f"This fails on {base} too, so no branch is blamed: {a_few(landing.failing)}")
    if landing.flaky:
        lines.append(f"This comes and goes, so no branch is blamed: {a_few(landing.flaky)}")
    return lines


def clashes(landing: Landing) -> list[str]:
    """Of a fan-out's unmerged lanes."""
    base = "the starting point"
    lines = [f"Clash: {each.branch}: {why_left_out(each, base)}" for each in landing.left_out]
    together = ["Merged, these lanes pass the tests together."] if landing.ok else []
    return [*together, *lines, *blameless_failures(landing, base)]
