"""Comparing an audit's findings with those of an earlier one."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Literal

from msgspec import Struct

from handrail.audit.findings import Finding
from handrail.audit.fingerprints import is_of_code, words

_ALIKE = 0.5  # the share of their words that two wordings of one finding have in common


class ScopedFinding(Struct):
    scope: str
    finding: Finding


class Baseline(Struct):
    """What a run keeps of an earlier summary.json, which its own reports may overwrite."""

    run: str
    findings: list[ScopedFinding]
    has_unlisted: bool = False


class BaselineComparison(Struct):
    run: str  # the earlier audit
    new: list[ScopedFinding]
    unchanged: list[ScopedFinding]
    gone: list[ScopedFinding]
    not_audited: list[ScopedFinding]  # carried on, so that they are not new to the next audit

    def __str__(self) -> str:
        counts = (
            f"{len(self.new):,} new, {len(self.unchanged):,} unchanged, {len(self.gone):,} gone"
        )
        carried = len(listed(self.not_audited))
        rest = f", {carried:,} not audited again" if carried else ""
        return f"Since run {self.run}: {counts}{rest}."


def listed(found: list[ScopedFinding]) -> list[ScopedFinding]:
    return [each for each in found if not each.finding.unlisted]


def compare(
    baseline: Baseline, found: list[ScopedFinding], was_audited: Callable[[ScopedFinding], bool]
) -> BaselineComparison:
    """Marks each of `found` as new or unchanged."""
    pairs = _pair_up(baseline.findings, found)
    matched = set(pairs.values())
    by_mark: dict[str, list[ScopedFinding]] = {"new": [], "unchanged": []}
    for number, each in enumerate(found):
        mark: Literal["new", "unchanged"] = "unchanged" if number in pairs else "new"
        each.finding.baseline = mark
        by_mark[mark].append(each)
    missing = [each for number, each in enumerate(baseline.findings) if number not in matched]
    for each in missing:
        each.finding.baseline = None
    return BaselineComparison(
        run=baseline.run,
        new=by_mark["new"],
        unchanged=listed(by_mark["unchanged"]),
        gone=[each for each in missing if was_audited(each)],
        not_audited=[each for each in missing if not was_audited(each)],
    )


def _pair_up(old: list[ScopedFinding], new: list[ScopedFinding]) -> dict[int, int]:
    """Each new finding's number, to that of the old one that it repeats."""
    pairs: dict[int, int] = {}
    # First those with the same hash, however they are worded. Then, where one of the two cites no
    # code that could be found, those in the same place that are worded alike.
    for group_of, is_exact in ((_hash, True), (_file, False), (_scope, False)):
        taken = set(pairs.values())
        groups = defaultdict(list)
        for number, each in enumerate(old):
            groups[group_of(each)].append(number)
        candidates = [
            (_likeness(each.finding, old[earlier].finding), number, earlier)
            for number, each in enumerate(new)
            if number not in pairs
            for earlier in groups[group_of(each)]
            if is_exact or _may_be_reworded(each.finding, old[earlier].finding)
        ]
        for likeness, number, earlier in sorted(candidates, key=lambda each: -each[0]):
            if number not in pairs and earlier not in taken and (is_exact or likeness >= _ALIKE):
                pairs[number] = earlier
                taken.add(earlier)
    return pairs


def _hash(each: ScopedFinding) -> Hashable:
    return each.finding.fingerprint.partition(":")[0]


def _file(each: ScopedFinding) -> Hashable:
    return each.finding.path or each.scope


def _scope(each: ScopedFinding) -> Hashable:
    return each.scope


def _may_be_reworded(one: Finding, other: Finding) -> bool:
    both_cite_code = is_of_code(one.fingerprint) and is_of_code(other.fingerprint)
    return not both_cite_code and (one.path == other.path or not (one.path and other.path))


def _likeness(one: Finding, other: Finding) -> float:
    ours, theirs = set(words(one.text)), set(words(other.text))
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1
