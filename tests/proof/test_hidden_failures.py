"""What a failing test, or a missing package, keeps the command from running."""

import pytest
from support.harness import handrail

from handrail.proof.chains import goes_on_after_tests

BUG, FIX = "def double(n):\n    return n + 2\n", "def double(n):\n    return n * 2\n"
TESTS = """
import unittest
from calc import double

class Double(unittest.TestCase):
    def test_two(self):
        self.assertEqual(double(2), 4)

    def test_three(self):
        self.assertEqual(double(3), 6)
"""
NETWORK = "\n    def test_network(self):\n        self.fail()\n"
LINT = "python -m unittest && ! grep -q print calc.py"
PRINTS = "print\n"


def prove(project, command, before, after, *flags):
    project.commit({".gitignore": "__pycache__/\n", "check.sh": LINT, **before})
    for name, text in after.items():
        (project.repo / name).write_text(text)
    return handrail("prove", "--repo", project.repo, "--test", command, "--json", *flags)


def doubts(ran):
    return [doubt["kind"] for doubt in ran.json["doubts"]]


@pytest.mark.parametrize(
    ("command", "goes_on"),
    [
        ("pytest -q && mypy .", True),
        (".venv/bin/pytest a&&pytest b", True),
        ("cd web && npm run test && npx tsc", True),
        ("ruff check tests && pytest", False),
        ("cd tests && python -m unittest", False),
        ("pip install pytest && pytest", False),
        ("pytest; mypy", False),
    ],
)
def test_a_command_may_go_on_after_its_tests(command, goes_on):
    assert goes_on_after_tests(command) == goes_on


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "source", "wanted"),
    [
        (LINT, FIX, ["incomplete"]),
        ("sh check.sh", FIX + PRINTS, ["incomplete"]),
        ("sh check.sh", FIX, []),
    ],
)
def test_a_known_failure_may_hide_a_later_check(project, command, source, wanted):
    before = {"calc.py": BUG, "test_calc.py": TESTS + NETWORK}
    ran = prove(project, command, before, {"calc.py": source}, "--known-failure", "*network")
    assert (ran.code, doubts(ran)) == (3 if wanted else 0, wanted)


@pytest.mark.slow
@pytest.mark.parametrize("command", [LINT, "sh check.sh"])
@pytest.mark.parametrize(("old", "code"), [(BUG + PRINTS, 3), (BUG, 1)])
def test_a_fix_that_reaches_a_later_check_answers_only_for_new_errors(project, command, old, code):
    ran = prove(
        project, command, {"calc.py": old, "test_calc.py": TESTS}, {"calc.py": FIX + PRINTS}
    )
    assert (ran.code, doubts(ran)) == (code, ["still_failing"] * (code == 3))


@pytest.mark.slow
@pytest.mark.parametrize(("missing", "code"), [("not_installed", 2), ("calc.unwritten", 1)])
def test_a_package_that_both_ends_lack_gives_no_verdict(project, missing, code):
    before = {"calc.py": BUG, "test_calc.py": f"import {missing}\n{TESTS}"}
    assert prove(project, "python -m unittest", before, {"calc.py": FIX}).code == code


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "wanted"), [("double(2), 4", []), ("double(0), 0", ["changed_tests"])]
)
def test_a_test_may_be_renamed_but_not_replaced(project, body, wanted):
    renamed = TESTS.replace("test_two", "test_even").replace("double(2), 4", body)
    after = {"calc.py": FIX, "test_calc.py": renamed}
    ran = prove(project, "python -m unittest", {"calc.py": BUG, "test_calc.py": TESTS}, after)
    assert doubts(ran) == wanted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("check", "wanted"),
    [("assert calc.double(2) == 4", []), ("assert calc.double(0) == 0", ["changed_tests"])],
)
def test_a_test_may_move_but_a_namesake_elsewhere_is_not_it(project, check, wanted):
    two = "    def test_two(self):\n        self.assertEqual(double(2), 4)\n"
    other = "import calc, unittest\nclass Other(unittest.TestCase):\n"
    other += f"    def test_two(self):\n        {check}\n"
    after = {"calc.py": FIX, "test_calc.py": TESTS.replace(two, ""), "test_other.py": other}
    ran = prove(project, "python -m unittest", {"calc.py": BUG, "test_calc.py": TESTS}, after)
    assert doubts(ran) == wanted
