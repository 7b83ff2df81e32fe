"""Which branches or lanes passed together, and why each other one was left out, in words."""

import shlex
from collections.abc import Sequence

from handrail.records.revisions import Landing, LeftOut
from handrail.records.words import a_few

START = "the starting point"  # what the lanes of a fan-out are merged onto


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
    lines = [f"Clash: {each.branch}: {why_left_out(each, START)}" for each in landing.left_out]
    together = ["Merged, these lanes pass the tests together."] if landing.ok else []
    return [*together, *lines, *blameless_failures(landing, START)]


def mending(
    left_out: LeftOut, onto: str, made: str | None, flags: Sequence[str] = ()
) -> str | None:
    """It must meet what it clashes with. A stacked branch needs only the one below it mended."""
    if left_out.reason == "stacked":
        return None
    target = (made or left_out.with_[-1]) if left_out.with_ else onto
    return shlex.join(["handrail", "revise", left_out.branch, "--onto", target, *flags])
