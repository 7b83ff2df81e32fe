"""Finding which of several branches pass their tests together, in few runs of those tests.

All are merged and tested once. If that fails, a bisection finds the first branch with which it
does, and a second one the earlier branch that it clashes with. The later of the two is left out,
and the rest are tried again.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from math import isqrt
from typing import NamedTuple, Protocol

from handrail.records.revisions import Landing, LeftOut

# A bisection fits any results, so only failing again and again tells a break from a flaky test.
_REPEATS = 4
_FEWEST_FAILURES = 3
_USUAL_RUNS = 12  # whole runs for one culprit; repeats use up what its bisection leaves of these

# Among the failures of a whole run that may have stopped at one of them.
NOT_RUN = "what a failure keeps from running"


class Failures(NamedTuple):
    names: frozenset[str]
    can_narrow: bool = False  # whether those can be run alone


class Branches(Protocol):
    def merge(self, branches: Sequence[str]) -> tuple[str, Mapping[str, Sequence[str]]]:
        """The base with those that merge, and the conflicting files of each other one."""

    def failures(self, tree: str, only: Collection[str]) -> Failures:
        """A new run each time, of all tests if `only` is empty."""

    def holds(self, branch: str, other: str) -> bool:
        """Whether it is stacked on the other."""

    def changes_test(self, branch: str, test: str) -> bool: ...


def sort_out(branches: Branches, wanted: Sequence[str]) -> tuple[str, Landing]:
    """The tree of those that pass together, which the tests have seen as it is."""
    return _Search(branches, wanted).run()


class _Search:
    def __init__(self, branches: Branches, wanted: Sequence[str]) -> None:
        self._branches, self._wanted = branches, wanted
        self._blamed: dict[str, LeftOut] = {}
        self._flaky: dict[str, set[str]] = defaultdict(set)  # by the tree where they also passed
        self._failing: set[str] = set()  # on the base too
        self._passed: set[str] = set()  # on some tree, so the base need not be asked
        self._whole: dict[str, Failures] = {}  # by tree, the whole run that speaks for it
        self._runs = self._failures_seen = 0  # in the search for the present culprit

    def run(self) -> tuple[str, Landing]:
        while True:
            # Anew each time, since a conflict may have been with a branch that is now left out.
            tree, landed, left_out = self._merge_the_rest()
            self._runs, self._failures_seen = 0, 1
            found = self._whole_run(tree) if landed else Failures(frozenset())
            unexplained = set(found.names) - self._flaky[tree] - self._failing
            if tests := unexplained - {NOT_RUN}:
                self._explain(tree, landed, tests, found.can_narrow)
            elif unexplained and self._failing.isdisjoint(found.names):
                self._explain(tree, landed, unexplained, can_narrow=False)
            else:
                break
        return tree, Landing(
            landed=tuple(landed),
            left_out=tuple(left_out[branch] for branch in self._wanted if branch in left_out),
            failing=tuple(sorted(self._failing & found.names)),
            flaky=tuple(sorted(set().union(*self._flaky.values()) - {NOT_RUN})),
        )

    def _merge_the_rest(self) -> tuple[str, list[str], dict[str, LeftOut]]:
        left_out = dict(self._blamed)
        while True:
            for branch in [each for each in self._wanted if each not in left_out]:
                if below := [each for each in left_out if self._branches.holds(branch, each)]:
                    left_out[branch] = LeftOut(branch, "stacked", tuple(below))
            rest = [branch for branch in self._wanted if branch not in left_out]
            tree, conflicts = self._branches.merge(rest)
            if not conflicts:
                return tree, rest, left_out
            branch, files = next(iter(conflicts.items()))
            rivals = self._in_conflict_with(branch, rest[: rest.index(branch)])
            left_out[branch] = LeftOut(branch, "conflict", rivals, tuple(files))

    def _in_conflict_with(self, branch: str, earlier: list[str]) -> tuple[str, ...]:
        if self._branches.merge([branch])[1]:
            return ()
        rivals = [each for each in earlier if branch in self._branches.merge([each, branch])[1]]
        return tuple(rivals or earlier)

    def _explain(self, tree: str, landed: list[str], tests: set[str], can_narrow: bool) -> None:
        """Blame one branch for these failures, or find that some are flaky or were there before."""
        narrowed = False
        if can_narrow and (steady := self._steady(tree, tests, _REPEATS, narrowed=True)):
            tests, narrowed = steady, True
        # One that passes alone may be spoilt by another test, so only whole runs can tell.
        elif can_narrow and not (tests := self._steady(tree, tests, 1, narrowed=False)):
            return
        *partners, culprit = self._bisect(landed, tests, narrowed=narrowed)
        if not tests <= self._passed and (old := self._fails([], tests, narrowed=narrowed)):
            self._failing |= old
            return
        if not narrowed:
            spare = min(_USUAL_RUNS - 1 - self._runs, _REPEATS)
            repeats = max(spare, _FEWEST_FAILURES - self._failures_seen)
            if self._steady(tree, tests, repeats, narrowed=False) != tests:
                return
        self._blamed[culprit] = LeftOut(culprit, "tests_fail", (*partners,), (*sorted(tests),))

    def _bisect(self, landed: list[str], tests: set[str], *, narrowed: bool) -> list[str]:
        """The branch or the two with which they fail. `tests` is cut down to those of that pair."""

        def fewest_that_fail(others: list[str], beside: Collection[str], least: int) -> int:
            most = len(others)
            while least < most:
                # A later branch has more possible partners, so the first search halves the pairs.
                middle = (least + most) // 2 if beside else isqrt((least**2 + most**2) // 2)
                chosen = [each for each in landed if each in (*others[:middle], *beside)]
                if failed := self._fails(chosen, tests, narrowed=narrowed):
                    most = middle
                    tests.intersection_update(failed)
                else:
                    least = middle + 1
            return most

        # The branch that wrote a failing test is mostly one of the pair, which saves a search.
        first = min(tests)
        authors = [each for each in landed if self._branches.changes_test(each, first)]
        others = [each for each in landed if each not in authors]
        if narrowed and len(authors) == 1 and not self._fails(others, {first}, narrowed=True):
            one = authors[0]
            tests.intersection_update({first})
        else:
            *others, one = landed[: fewest_that_fail(landed, (), 1)]
        partner = others[: fewest_that_fail(others, (one,), 0)][-1:]
        return sorted([one, *partner], key=landed.index)

    def _steady(self, tree: str, tests: set[str], times: int, *, narrowed: bool) -> set[str]:
        """Those that fail each time. Any other that passes in a whole run is flaky."""
        steady = set(tests)
        for _ in range(times):
            if steady:
                found = self._branches.failures(tree, steady if narrowed else ())
                steady &= found.names
                if not narrowed and NOT_RUN in self._whole[tree].names:
                    self._whole[tree] = found  # a flaky test may have hidden a real failure
        if not narrowed:
            self._flaky[tree] |= tests - steady
        return steady

    def _fails(self, chosen: list[str], tests: set[str], *, narrowed: bool) -> set[str]:
        tree = self._branches.merge(chosen)[0]
        found = self._branches.failures(tree, tests) if narrowed else self._whole_run(tree)
        self._passed |= tests - found.names
        self._failures_seen += bool(tests & found.names)
        return tests & found.names

    def _whole_run(self, tree: str) -> Failures:
        if tree not in self._whole:
            self._whole[tree] = self._branches.failures(tree, ())
            self._runs += 1
        return self._whole[tree]
