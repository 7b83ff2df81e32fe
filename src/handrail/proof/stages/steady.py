"""The evidence of `flaky`: a test fails some runs before, and none of so many after that luck is
under 1%.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from math import comb
from typing import NamedTuple

from handrail.proof import verdict
from handrail.proof.emptying import without_source
from handrail.proof.stages.new_tests import written_tests
from handrail.proof.trial import Trial, gap
from handrail.proof.verdict import COMMAND, failures, listed, own_name, passes
from handrail.records.proof import Doubt

_LUCK = 0.01
# Five failures need the fewest runs in all. With under three, the runs after would be too many.
_ENOUGH_FAILURES, _FEWEST_FAILURES = 5, 3
_MOST_RUNS_BEFORE, _MOST_SECONDS_BEFORE = 150, 15 * 60
_FEWEST_RUNS_AFTER = 20
_EMPTIED_RUNS = 3


class _Before(NamedTuple):
    only: set[str]  # the runs after are narrowed alike, or they could not be compared
    runs: int
    failed: Counter[str]

    @property
    def often(self) -> set[str]:
        return {test for test, times in self.failed.items() if times >= _FEWEST_FAILURES}


def check(trial: Trial) -> None:
    trial.weigh(_gaps(trial))


def runs_after(failed: int, runs: int) -> int:
    """By Fisher's exact test: so many that, if nothing changed, the failures would hardly all come
    before."""
    enough = (
        n for n in count(_FEWEST_RUNS_AFTER) if comb(runs, failed) < _LUCK * comb(runs + n, failed)
    )
    return next(enough)


def _gaps(trial: Trial) -> Iterator[Doubt]:
    parts = trial.parts
    if not (parts.source or parts.tests or parts.manifests or trial.change.settings):
        yield gap("only comments or documents changed")
        return
    if not passes(trial.runs.candidate):
        yield gap(verdict.failing_words(failures(trial.runs.candidate), trial.runs.candidate))
        return
    edited = written_tests(trial)[1]
    before = _see_it_fail(trial, edited)
    trial.note_flaky(test for test, times in before.failed.items() if times < before.runs)
    if not before.runs:
        yield gap("no test that ran before the change passes with it")
        return
    if not (steady := before.often):
        yield gap(f"no test that now passes failed {_FEWEST_FAILURES} of {before.runs} runs before")
        return
    runs = 0
    while runs < max((runs_after(before.failed[test], before.runs) for test in steady), default=0):
        steady &= passes(trial.lab.run(trial.tree, before.only).run)
        runs += 1
    if not steady:
        yield gap(f"this failed again within {runs} runs with the change: {listed(before.often)}")
    elif weakened := _weakened(trial, steady & edited):
        yield gap(f"this now passes with the source's functions emptied: {listed(weakened)}")
    else:
        trial.steadied = steady
        trial.notes += [
            f"{test} failed {before.failed[test]} of {before.runs} runs before the change, and 0 "
            f"of {runs} after it"
            for test in sorted(steady)
        ]


def _see_it_fail(trial: Trial, edited: set[str]) -> _Before:
    """The likely tests are tried alone first, which is quicker. Some fail only beside others."""
    lab, runs = trial.lab, trial.runs
    tests = passes(runs.candidate) & runs.checkpoint.names or passes(runs.candidate) & {COMMAND}
    words = set(re.findall(r"\w+", trial.task))
    named = {test for test in tests if own_name(test) in words}
    likely = named or tests & (edited | failures(runs.checkpoint) | runs.flaky)
    if lab.can_pick(likely) and (alone := _count(trial, likely, only=likely)).often:
        return alone
    return _count(trial, tests, only=set())


def _count(trial: Trial, tests: set[str], *, only: set[str]) -> _Before:
    failed, runs, seconds = Counter[str](), 0, 0.0
    while tests and runs < _MOST_RUNS_BEFORE and seconds < _MOST_SECONDS_BEFORE:
        seen = trial.lab.run(trial.base, only, may_hang=True)
        failed.update(failures(seen.run) & tests)
        runs, seconds = runs + 1, seconds + seen.seconds
        if _ENOUGH_FAILURES in failed.values():
            break
    return _Before(only, runs, failed)


def _weakened(trial: Trial, edited: set[str]) -> set[str]:
    """Tests that needed the source to work, and no longer do."""
    found = without_source(trial, trial.tree, edited).passed if edited else set()
    for _ in range(_EMPTIED_RUNS):  # one failure of a flaky test says little
        found = without_source(trial, trial.base, found).failed if found else found
    return found
