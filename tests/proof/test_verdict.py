"""The verdict, as a function of the runs. Each row of the table in docs/proof.md has a test."""

from itertools import cycle

import pytest
from support.stand_in_lab import Bench, proof_on

from handrail.proof.runners.startup import unwritten
from handrail.proof.verdict import COMMAND
from handrail.records import proof as records
from handrail.records.proof import ChangeReading, Demands, Doubt

PROVE = Demands(prove=True)
CHANGE = ChangeReading(originals="o", new_tests="n", test_files=("t.py",))


def run(results="", **facts):
    """In the results, `a` passed, `!a` failed, `~a` was skipped and `?a` could not load."""
    words = results.split()
    failed = {word[1:]: "" for word in words if word[0] == "!"}
    unloaded = {word[1:]: "" for word in words if word[0] == "?"}
    return records.TestRun(
        passed=tuple(word for word in words if word[0] not in "!~?"),
        skipped=tuple(word[1:] for word in words if word[0] == "~"),
        failed=failed,
        unloaded=unloaded,
        **{"exit_code": int(bool(failed or unloaded))} | facts,
    )


def proof_of(*runs, demands=PROVE, change=CHANGE, **options):
    """The runs are on the checkpoint, the candidate, the originals and the new tests.

    One that is not given is as on the same source. With `|`, a tree's results take turns.
    """
    base, tree, originals, new_tests = (*runs, None, None)[:4]
    trees = {"base": base, "tree": tree, "o": originals or tree, "n": new_tests or base}
    turns = {
        name: cycle(map(run, each.split("|")) if isinstance(each, str) else [each])
        for name, each in trees.items()
    }
    bench = Bench(lambda experiment: next(turns[experiment.tree]))
    return proof_on(bench, change, demands, **options)


def ends(*runs, **options):
    proof = proof_of(*runs, **options)
    return " ".join(doubt.kind for doubt in proof.doubts) or proof.verdict


@pytest.mark.parametrize(
    ("checkpoint", "candidate", "originals", "new_tests", "wanted"),
    [
        pytest.param("a !b", "a b", "a b", None, "proved", id="a failing test passes"),
        pytest.param("a", "a b", "a", "a !b", "proved", id="a new test needs the change"),
        pytest.param("a", "a u::b", "a", "a ?u", "proved", id="a new test cannot load without it"),
        pytest.param("a ?u", "a u::b", "a u::b", None, "proved", id="a file loads again"),
        pytest.param("u::a !u::b", "v::a v::b", "u::a u::b", None, "proved", id="all move too"),
        pytest.param("a b", "a c", "a b", "a !c", "changed_tests", id="one goes and one comes"),
        pytest.param("a[1] a[2]", "a[3] c", "a[1] a[2]", "!c", "changed_tests", id="or a row"),
        pytest.param("a", "a b ~c", "a", "a !b", "changed_tests", id="a new test is skipped"),
        pytest.param("~u::a", "~v::a b", "~u::a", "!b", "proved", id="a skipped test moves"),
        pytest.param("x0 x1", "x0 x1 x2", "x0 x1", "!x0 x1 x2", "proved", id="ids shift"),
        pytest.param("a !b", "!a b", None, None, "refused", id="another test breaks"),
        pytest.param("a !b", "a b !c", "a b", None, "refused", id="a new test fails"),
        pytest.param("a !b", "a ~b", "a !b", None, "refused", id="the failure is skipped"),
        pytest.param("a !b", "a", "a !b", None, "refused", id="the failure is deleted"),
        pytest.param("a ?u", "a", "a ?u", None, "refused", id="what cannot load is deleted"),
        pytest.param("a", "", "a", None, "refused", id="no test runs"),
        pytest.param("a !b", "a !b", "a !b", None, "refused", id="nothing is mended"),
        pytest.param("a", "a", "a", None, "unproved", id="all passed anyway"),
        pytest.param("a", "a b", "a", "a b", "unproved", id="the new test passes anyway"),
        pytest.param("!a", "a", "!a", "a", "changed_tests unproved", id="the test is weakened"),
        pytest.param("a", "a", "!a", "!a", "changed_tests", id="an expectation changes"),
        pytest.param("a !b", "b", "a b", None, "changed_tests", id="fewer pass"),
        pytest.param("a !b", "~a b c", "a b", None, "changed_tests", id="another is skipped"),
        pytest.param("!a !b", "!a b", "!a b", None, "still_failing", id="one of two is mended"),
        pytest.param("!u::a !b", "!v::a b", "!u::a b", None, "still_failing", id="a failure moves"),
        pytest.param("!u::a b", "!v::a b", "!u::a b", None, "refused", id="and only moves"),
        pytest.param(
            "!a[1] !b", "!a[2] b", "!a[2] b", None, "changed_tests still_failing", id="a random id"
        ),
        pytest.param("!a[1]", "!a[2]", "!a[2]", None, "refused", id="only a failure's id changes"),
        pytest.param("!a[1] !b", "!a[1] !a[2] b", None, None, "refused", id="a new row fails"),
        pytest.param("?u", "a !b", "a !b", None, "still_failing", id="a failure comes to light"),
        pytest.param("!a", "a !b", "a !b", None, "still_failing", id="one behind an &&"),
        pytest.param("?u", "!b", "!b", None, "refused", id="and nothing else does"),
        pytest.param("!a", "a !b", "a", None, "refused", id="it is a new test after all"),
        pytest.param("a", "a !b", "a !b", None, "refused", id="nothing hid it"),
        pytest.param("!a b[1]", "a !b[2]", "a !b[2]", None, "refused", id="nor hid that row"),
        pytest.param("a !b", "~u b", "~u b", None, "changed_tests", id="the source hides a test"),
        pytest.param("a b", "a c", "a", "a b !c", "changed_tests", id="and a new one stands in"),
        pytest.param("a[1] !b", "a[2] b", "a[2] b", None, "proved", id="the source renames a row"),
    ],
)
def test_the_table(checkpoint, candidate, originals, new_tests, wanted):
    assert ends(checkpoint, candidate, originals, new_tests) == wanted


def test_the_proof_names_its_tests():
    proof = proof_of("a !b !c d", "a b !c !d|a b !c d", "a b !c d")
    assert (proof.fixed, proof.failing, proof.flaky) == (("b",), ("c",), ("d",))
    assert proof_of("a b", "!a b").broken == ("a",)


def test_without_prove_a_green_suite_passes():
    assert ends("a", "a", "a", demands=Demands()) == "passed"


@pytest.mark.parametrize("known", ["*net*", "net[1]"])
def test_a_known_failure_raises_no_doubt(known):
    demands = Demands(prove=True, known_failures=(known,))
    assert ends("!net[1] !b", "!net[1] b", "!net[1] b", demands=demands) == "proved"


def test_allow_accepts_a_doubt_but_never_a_refusal():
    demands = Demands(prove=True, allow=("unproved", "still_failing", "changed_tests"))
    assert ends("a", "a", "a", demands=demands) == "passed"
    assert ends("!a", "!a", "!a", demands=demands) == "refused"


def test_a_run_that_was_cut_short_is_no_pass():
    assert ends("a !b", run("a b", cut_short="it stopped")) == "refused"


def test_a_failure_counts_though_the_command_exits_with_0():
    assert ends("a", run("!a", exit_code=0)) == "refused"


def test_a_failing_command_counts_though_every_test_passes():
    assert proof_of("a !b", run("a b", exit_code=2)).broken == (COMMAND,)


def test_where_no_test_is_named_the_exit_code_is_the_evidence():
    red, green = run(exit_code=1), run()
    assert proof_of(red, green, green).fixed == (COMMAND,)
    assert ends(red, green, red, green) == "changed_tests unproved"
    assert ends(green, red) == "refused"


def test_a_way_to_exit_0_is_doubted_only_where_the_exit_code_is_the_proof():
    change = ChangeReading("o", "n", exit_code_doubts=(Doubt("suppression", "exit(0)"),))
    assert ends(run(exit_code=1), run(), run(), change=change) == "suppression"
    assert ends("!a", "a", "a", change=change) == "proved"


def test_a_flaky_test_proves_nothing_and_blames_nobody():
    assert ends("!a", "a", "a|!a") == "flaky"
    assert ends("a !b", "!a b|a b", "a b") == "proved"


def test_an_unsteady_proof_is_no_doubt_where_none_is_needed():
    assert ends("!a", "a", "a|!a", demands=Demands(prove=True, allow=("unproved",))) == "passed"


def test_lower_coverage_of_the_old_source_is_no_proof():
    uncovered = run("a", exit_code=1, low_coverage=True)
    assert ends("a", "a", "a", uncovered) == "unproved"


@pytest.mark.parametrize(
    ("command", "output", "candidate", "wanted"),
    [
        ("pytest u::a", "no tests ran in 0.01s", "u::a", "proved"),
        ("pytest -k a", "=== 3 deselected in 0.01s ===", "u::a", "proved"),
        ("pytest u::a u::b", "no tests ran in 0.01s", "u::a u::b", "changed_tests"),
        ("pytest u v", "no tests ran in 0.01s", "u::a v::b", "changed_tests"),
        ("pytest u::a", "ImportError while loading conftest", "u::a", "changed_tests"),
    ],
)
def test_the_command_may_ask_for_a_test_that_the_change_adds(command, output, candidate, wanted):
    absent = run(exit_code=4, unwritten=unwritten(run(), output, command))
    assert ends(absent, candidate, absent, f"!{candidate}") == wanted
