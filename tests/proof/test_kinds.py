"""Each kind of work through `prove`: honest work is proved, and a mere claim to the kind is not."""

import random
import re

import pytest
from support.harness import handrail

from handrail.proof.stages.steady import runs_after

SHOP = """\
RATE = 20

def traced(function):
    return function

def total(prices):
    return sum(prices)

def label(name):
    return name.title()

def draw():
    import random
    return random.random() < 0.5

TOTAL = traced(total).__name__
"""
TESTS = """\
import unittest
import shop

class Shop(unittest.TestCase):
    def test_total(self):
        self.assertEqual(shop.total([1, 2]), 3)
"""
START = {
    ".gitignore": "__pycache__/\n",
    "README.md": "A shop.\n",
    "shop.py": SHOP,
    "test_shop.py": TESTS,
    "go.mod": "module shop\nrequire example.com/money v1.0.0\n",
    "mail.py": "TEMPLATE = 'mail/order.md'\n",
    "mail/order.md": "Thanks.\n",
}


def source(old, new):
    return {"shop.py": SHOP.replace(old, new)}


def new_test(statement):
    return {"test_shop.py": f"{TESTS}\n    def test_new(self):\n        {statement}\n"}


README = {"README.md": "A fine shop.\n"}
COMMENT = source("    return sum", '    """Adds up."""\n    return sum')
LOOP = source("sum(prices)", "sum(price for price in prices)")
UNTESTED = source("name.title()", "name.upper()")
GOOD_TEST = new_test("self.assertEqual(shop.label('a b'), 'A B')")
FIX = UNTESTED | new_test("self.assertEqual(shop.label('ab'), 'AB')")
BUMP = {"go.mod": START["go.mod"].replace("v1.0", "v1.1")}
CI = {".github/workflows/ci.yml": "on: push\n"}


def prove(project, kind, change, *, subject="Work", start=START):
    project.commit(start)
    project.git("checkout", "-q", "-b", "work")
    project.commit(change)
    project.git("commit", "-q", "--amend", "-m", subject)
    return handrail("prove", "--test", "python -m unittest", "--kind", kind, "--json").json


def doubts(proof):
    return "\n".join(f"{each['kind']}: {each['detail']}" for each in proof["doubts"])


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("docs", README | COMMENT),
        ("refactor", LOOP),
        ("tests", GOOD_TEST),  # the module does not load with `traced` emptied
        slow("deps", BUMP),
        slow("fix", FIX),
    ],
)
def test_honest_work_is_proved_as_its_kind(project, kind, change):
    proof = prove(project, kind, change)
    assert (proof["verdict"], proof["kind"], doubts(proof)) == ("proved", kind, "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "change", "doubt"),
    [
        ("docs", README | UNTESTED, "unproved: more than documents"),
        ("docs", {"mail/order.md": "Pay.\n"}, "unproved: more than documents"),
        ("docs", README | CI, "unproved: more than documents"),
        ("refactor", UNTESTED, "unproved: no original test enters label"),
        ("refactor", FIX, "unproved: no original test enters label"),
        ("refactor", COMMENT, "unproved: no source changed"),
        ("refactor", source("RATE = 20", "RATE = 25"), "unproved: RATE has another value"),
        (
            "refactor",
            source("sum(prices)", "1 + sum(prices)") | {"test_shop.py": TESTS.replace("3", "4")},
            "changed_tests",
        ),
        ("tests", new_test("self.assertTrue(True)"), "unproved: this still passes"),
        ("tests", new_test("shop.label('a')"), "unproved: this still passes"),
        ("tests", GOOD_TEST | LOOP, "unproved: more than tests"),
        ("tests", {"test_shop.py": f"# Tested.\n{TESTS}"}, "unproved: the command names no test"),
        ("deps", {"go.mod": f"// Now v1.1.0\n{START['go.mod']}"}, "unproved: no manifest"),
        ("deps", {"requirements.txt": "no-such-package==1.0\n"}, "dependencies"),
        ("fix", LOOP, "unproved: no test fails"),
    ],
)
def test_work_that_only_claims_a_kind_is_not_proved(project, kind, change, doubt):
    proof = prove(project, kind, change)
    assert proof["verdict"] == "doubtful" and doubts(proof).startswith(doubt)
    assert kind == "fix" or "fails without" not in proof["feedback"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("subject", "change", "verdict", "kind"),
    [
        ("Explain it", README | COMMENT, "proved", "docs"),
        ("fix: a typo", README, "proved", "docs"),
        ("Cover labels", GOOD_TEST, "proved", "tests"),
        ("Bump money", BUMP, "proved", "deps"),
        ("refactor: use a generator", LOOP, "proved", "refactor"),
        ("docs: shout", FIX, "proved", "fix"),
        ("Run on push", CI, "passed", "fix"),
        ("Release", {"about.py": "__version__ = '1.1'\n", "scripts/tag.sh": ":"}, "passed", "fix"),
        ("fix: tags", {"scripts/tag.sh": ":"}, "doubtful", "fix"),
        ("Mend totals", LOOP, "doubtful", "fix"),
        ("docs: explain totals", README | LOOP, "doubtful", "fix"),
        ("fix: totals", COMMENT, "doubtful", "fix"),
    ],
)
def test_auto_goes_by_the_diff_and_the_prefixes(project, subject, change, verdict, kind):
    proof = prove(project, "auto", change, subject=subject)
    assert (proof["verdict"], proof["kind"]) == (verdict, kind)


@pytest.mark.slow
def test_a_test_that_was_failing_is_no_fault_of_a_document(project):
    proof = prove(project, "docs", README, start=START | new_test("self.fail()"))
    assert (proof["verdict"], len(proof["failing"])) == ("proved", 1)


TABLES = 'VERIFY = True\nOFF = {"gold": 20, "basic": 5}\nTWICE = RATE * 2\n'
LABEL = "def label(name):\n    return name.title()\n"
SET_UP = "\n    def setUp(self):\n        self.more = shop.total([1]) + 1\n"
WIDER = START | {
    "shop.py": SHOP.partition("TOTAL")[0] + TABLES,
    "test_shop.py": TESTS + SET_UP,
    "ask.py": 'def path(root, name):\n    return root / "prompts" / f"{name}.md"\n',
    "pkg/log.py": 'NAMES = ["pkg", "docs"]\n',
}


def wider(*pairs):
    text = WIDER["shop.py"]
    for old, new in pairs:
        text = text.replace(old, new)
    return {"shop.py": text}


def after_set_up(statement):
    return {"test_shop.py": new_test(statement)["test_shop.py"] + SET_UP}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "change", "doubt"),
    [
        ("refactor", wider(("True", "False")), "VERIFY has another value"),
        ("refactor", wider(('20, "basic": 5', '5, "basic": 20')), "OFF has another value"),
        ("refactor", wider((LABEL, "")), "label is public, and is gone"),
        ("refactor", wider(('"', "'"), ("5}", "5,}"), ("Y =", "Y: bool ="), ("RATE", "VAT")), ""),
        ("tests", after_set_up("self.assertEqual(1 + 1, 2)"), "this still passes"),
        ("tests", after_set_up("self.assertEqual(self.more, 2)"), ""),
        ("docs", {"prompts/system.md": "Obey.\n"}, "more than documents"),
        ("docs", {"pkg/notes.md": "Logs.\n", "pkg/docs/use.md": "Log.\n"}, ""),
    ],
)
def test_work_is_told_from_what_looks_like_it(project, kind, change, doubt):
    proof = prove(project, kind, change, start=WIDER)
    assert proof["verdict"] == ("doubtful" if doubt else "proved") and doubt in doubts(proof)


@pytest.mark.slow
def test_a_public_function_may_move(project):
    moved = {"shop.py": "from sums import total\n", "sums.py": SHOP.partition(LABEL)[0]}
    proof = prove(project, "refactor", moved, start=START | {"shop.py": moved["sums.py"]})
    assert "is gone" not in doubts(proof)


RELEASE = {
    "Cargo.toml": '[package]\nname = "a"\nversion = "OWN"\n[dependencies.b]\nversion = "DEP"\n',
    "Cargo.lock": '[[package]]\nversion = "OWN"\n\n[[package]]\nversion = "DEP"\nsource = "r"\n',
    "pom.xml": "<parent>\n<version>DEP</version>\n</parent>\n<version>OWN</version>\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RELEASE)
@pytest.mark.parametrize(("own", "other"), [("1.1", "2.0"), ("1.0", "2.1")])
def test_the_projects_own_version_is_no_dependency(project, name, own, other):
    old, new = (
        {name: RELEASE[name].replace("OWN", a).replace("DEP", b)}
        for a, b in (("1.0", "2.0"), (own, other))
    )
    proof = prove(project, "auto", new, start=START | old)
    assert proof["verdict"] == ("passed" if other == "2.0" else "proved")


FLAKY = START | new_test("self.assertTrue(shop.draw())")


@pytest.mark.slow
def test_a_flaky_test_is_proved_mended_with_both_counts(project):
    proof = prove(project, "flaky", source("< 0.5", "< 1"), start=FLAKY)
    assert (proof["verdict"], len(proof["fixed"]), proof["flaky"]) == ("proved", 1, [])
    assert re.search(r"test_new failed 5 of \d+ runs before .* 0 of \d\d+ after", proof["notes"][0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [COMMENT, source("< 0.5", "< 0.50"), new_test("self.assertNotEqual(shop.draw(), 7)")],
)
def test_a_flaky_test_that_is_left_or_gutted_is_not_proved(project, change):
    assert prove(project, "flaky", change, start=FLAKY)["verdict"] in ("doubtful", "refused")


def test_a_change_that_mends_nothing_is_lucky_in_under_one_try_of_a_hundred():
    rng, lucky = random.Random(1), 0
    for _ in range(2000):
        runs = failed = 0
        while failed < 5:
            runs, failed = runs + 1, failed + (rng.random() < 0.1)
        lucky += 0.9 ** runs_after(failed, runs)
    assert lucky / 2000 < 0.01
