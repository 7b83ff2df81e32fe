"""Giving each result a name that is unique, and the same in every run and every checkout."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from handrail.proof.runners.base import CaseResult


def named(cases: Sequence[CaseResult], checkout: str) -> dict[str, CaseResult]:
    """`UNIT::[VARIANT] TEST` where a unit runs in several variants, and `#2` for any other twin."""
    variants = defaultdict(set)
    for case in cases:
        variants[case.name.partition("::")[0]].add(case.variant)
    found: dict[str, CaseResult] = {}
    twins: Counter[str] = Counter()
    for case in cases:
        unit, _, test = case.name.partition("::")
        is_ambiguous = case.variant and len(variants[unit]) > 1
        first = f"{unit}::[{case.variant}] {test}".rstrip() if is_ambiguous else case.name
        name = first = first.replace(f"{checkout}/", "")
        while name in found:
            twins[first] += 1
            name = f"{first} #{twins[first] + 1}"
        found[name] = case
    return found


def as_runners_know_them(names: Iterable[str]) -> tuple[str, ...]:
    """Each with and without what `named` may have added, since a test's own name may look so."""
    found = set(names)
    found |= {re.sub(r" #\d+$", "", name) for name in found}
    found |= {re.sub(r"::\[.*?\](?: |$)", "::", name, count=1).removesuffix("::") for name in found}
    return tuple(sorted(found))
