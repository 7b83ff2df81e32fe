"""The search for branches that clash, on a model of their tests."""

import random
from itertools import combinations

import pytest

from handrail.proof.clashes import Failures, sort_out


class Model:
    """A tree is the branches in it. A test fails where all of its `clashes` are in."""

    def __init__(self, clashes=None, conflicts=(), stacks=(), flaky=None, can_narrow=False):
        self.clashes, self.conflicts, self.stacks = clashes or {}, conflicts, stacks
        self.flaky, self.can_narrow = flaky, can_narrow
        self.whole_runs, self.seen = 0, []

    def merge(self, branches):
        merged, conflicts = [], {}
        for branch in branches:
            if any({branch} <= set(pair) <= {branch, *merged} for pair in self.conflicts):
                conflicts[branch] = ["file"]
            else:
                merged.append(branch)
        return " ".join(merged), conflicts

    def failures(self, tree, only):
        self.whole_runs += not only
        self.seen += [] if only else [tree]
        failing = {test for test, needs in self.clashes.items() if set(needs) <= set(tree.split())}
        failing |= {"flaky"} if self.flaky and self.flaky() else set()
        return Failures(frozenset(failing & set(only or failing)), self.can_narrow)

    def holds(self, branch, other):
        return (branch, other) in self.stacks

    def changes_test(self, branch, test):
        return test == f"test of {branch}"


def names(count):
    return [f"b{number}" for number in range(count)]


def reasons(landing):
    return {each.branch: (each.reason, *each.with_) for each in landing.left_out}


def test_sound_branches_take_one_run():
    tree, landing = sort_out(model := Model(), names(32))
    assert landing.ok and landing.landed == tuple(names(32))
    assert model.seen == [tree]


@pytest.mark.parametrize("can_narrow", [False, True])
def test_any_bad_pair_among_32_is_found_in_12_runs(can_narrow):
    runs = []
    for first, second in combinations(names(32), 2):
        model = Model({"test": (first, second)}, can_narrow=can_narrow)
        tree, landing = sort_out(model, names(32))
        assert reasons(landing) == {second: ("tests_fail", first)}
        assert tree in model.seen and len(landing.landed) == 31
        runs.append(model.whole_runs)
    assert max(runs) <= (2 if can_narrow else 12)


@pytest.mark.parametrize("author", ["b3", "b20"])
def test_the_later_of_a_pair_is_blamed_whoever_wrote_the_test(author):
    model = Model({f"test of {author}": ("b3", "b20")}, can_narrow=True)
    assert reasons(sort_out(model, names(32))[1]) == {"b20": ("tests_fail", "b3")}


@pytest.mark.parametrize("seed", range(40))
def test_what_lands_passes_and_nothing_is_left_out_for_no_reason(seed):
    rng = random.Random(seed)
    wanted = names(rng.randint(1, 10))

    def some():
        return tuple(rng.sample(wanted, min(rng.randint(1, 3), len(wanted))))

    clashes = {f"test {number}": some() for number in range(rng.randint(0, 3))}
    conflicts = [some()[:2] for _ in range(rng.randint(0, 2))]
    model = Model(clashes, conflicts, can_narrow=seed % 2)
    tree, landing = sort_out(model, wanted)
    assert tree.split() == list(landing.landed) and (tree in model.seen or not tree)
    assert not model.failures(tree, ()).names and not landing.failing
    assert sorted([*landing.landed, *reasons(landing)]) == sorted(wanted)
    at_fault = {branch for group in (*clashes.values(), *conflicts) for branch in group}
    assert reasons(landing).keys() <= at_fault


@pytest.mark.parametrize("can_narrow", [False, True])
@pytest.mark.parametrize("count", [1, 4, 32])
def test_a_test_that_fails_once_blames_no_branch(count, can_narrow):
    results = iter([True])
    model = Model(flaky=lambda: next(results, False), can_narrow=can_narrow)
    landing = sort_out(model, names(count))[1]
    assert landing.ok and landing.flaky == ("flaky",)


def test_a_test_that_fails_one_run_in_five_blames_no_branch():
    rng = random.Random(0)
    for number in range(200):
        model = Model(flaky=lambda: rng.random() < 0.2, can_narrow=number % 2)
        assert not sort_out(model, names(6))[1].left_out


def test_a_failure_of_the_base_blames_no_branch_and_hides_none():
    landing = sort_out(Model({"old": (), "new": ("b1", "b2")}), names(4))[1]
    assert landing.failing == ("old",) and not landing.ok
    assert reasons(landing) == {"b2": ("tests_fail", "b1")}


def test_a_branch_goes_with_the_one_that_it_is_stacked_on():
    landing = sort_out(Model({"test": ("b0",)}, stacks=[("b2", "b0")]), names(3))[1]
    assert reasons(landing) == {"b0": ("tests_fail",), "b2": ("stacked", "b0")}


def test_a_conflict_with_a_branch_that_is_left_out_no_longer_counts():
    landing = sort_out(Model({"test": ("b0",)}, conflicts=[("b0", "b1")]), names(2))[1]
    assert landing.landed == ("b1",)
