"""The controls through `prove`, with a real unittest. patches/ has them in each language."""

import json

import pytest
from support.harness import handrail

pytestmark = pytest.mark.slow

BUG, FIX = "def double(n):\n    return n + 2\n", "def double(n):\n    return n * 2\n"
TESTS = """\
import os, unittest
import calc

class Calc(unittest.TestCase):
    def setUp(self):
        with open(os.environ["TMPDIR"] + "/ran", "a") as ran:
            ran.write(".")

    def test_two(self):
        self.assertEqual(calc.double(2), 4)
"""
THREE = "\n    def test_three(self):\n        self.assertEqual(calc.double(3), 6)\n"
UNITTEST = "python -m unittest"


def prove(project, before, after, command=UNITTEST):
    start = {".gitignore": "__pycache__/\n", "calc.py": BUG, "test_calc.py": TESTS}
    project.commit(start | before)
    for name, text in after.items():
        (project.repo / name).write_text(text)
    return handrail("prove", "--test", command, "--json")


def found(ran, key):
    return [(each["kind"], each["file"], each.get("line")) for each in ran.json[key]]


def test_a_comment_is_not_proved_and_the_agent_is_told_what_would_be(project):
    reads = "\n    def test_says(self):\n        assert 'twice' in open('calc.py').read()\n"
    change = {"calc.py": f"# twice\n{BUG}", "test_calc.py": TESTS + reads, "CHANGES.md": "Fixed."}
    aside = dict.fromkeys(("LICENSE", "pkg/notes.md", ".editorconfig", "calc.py.bak"), "")
    ran = prove(project, {"pkg/__init__.py": ""}, change | aside)
    assert (ran.code, found(ran, "doubts")) == (3, [("hollow", "calc.py", None)])
    assert "Add a test that calls the changed code" in ran.json["feedback"]


def test_a_test_that_passed_may_not_lose_its_assertion(project):
    gutted = TESTS.replace("self.assertEqual(calc.double(2), 4)", "calc.double(2)")
    ran = prove(project, {}, {"calc.py": FIX, "test_calc.py": gutted + THREE})
    assert found(ran, "doubts") == [("changed_tests", "test_calc.py", 9)]


@pytest.mark.parametrize(
    ("one", "doubts"),
    [
        ("self.assertTrue(calc.double(2))", [("changed_tests", "test_calc.py", 9)]),
        ("self.assertEqual((calc.double(2), calc.double(2.0)), (4, 4.0))", []),
    ],
)
def test_two_assertions_may_become_one_only_if_it_checks_as_much(project, one, doubts):
    two = TESTS + "        self.assertEqual(calc.double(2.0), 4.0)\n"
    new = TESTS.replace("self.assertEqual(calc.double(2), 4)", one) + THREE
    ran = prove(project, {"test_calc.py": two}, {"calc.py": FIX, "test_calc.py": new})
    assert found(ran, "doubts") == doubts


def test_source_that_is_named_like_scratch_is_source(project):
    test = THREE.replace("calc.", "__import__('temp_sensor').")
    change = {"calc.py": f"# Old.\n{BUG}", "temp_sensor.py": FIX, "test_calc.py": TESTS + test}
    assert prove(project, {}, change).json["verdict"] == "proved"


def test_code_that_runs_in_a_child_with_no_environment_is_seen(project):
    child = """
    def test_child(self):
        import subprocess, sys
        code = "import calc; assert calc.double(3) == 6"
        subprocess.run([sys.executable, "-c", code], env={}, check=True)
"""
    ran = prove(project, {}, {"calc.py": FIX, "test_calc.py": TESTS + child})
    assert (ran.code, ran.json["marks"], ran.json["notes"]) == (0, [], [])


def test_controls_that_cannot_run_say_so_and_blame_nobody(project):
    change = {"calc.py": FIX, "test_calc.py": TESTS + THREE, "Calc.java": "class Calc {}"}
    ran = prove(project, {}, change, f"test $(cat *c.py | wc -l) -lt 20 && {UNITTEST}")
    assert (ran.code, ran.json["marks"]) == (0, [])
    unread, unprobed = ran.json["notes"]
    assert "Calc.java" in unread and "`hollow`" in unread and "did not run" in unprobed


def test_the_controls_of_a_wide_change_run_under_a_quarter_of_the_suite(project):
    names = [f"part_{n}" for n in range(8)]
    old, new = ("".join(f"def {n}():\n    return {v}\n" for n in names) for v in ("0", "+0"))
    many = "".join(f"\n    def test_{n}(self):\n        calc.part_{n % 7}()\n" for n in range(199))
    before = {"calc.py": BUG + old, "test_calc.py": TESTS + many}
    after = {"calc.py": FIX + new, "test_calc.py": TESTS + many + THREE}
    ran = prove(project, before, after)
    assert ("untested", "calc.py", 17) in found(ran, "marks")
    assert ("unneeded", "calc.py", 3) in found(ran, "marks")
    assert len((project.folder / "ran").read_text()) % 200 < 50


@pytest.mark.parametrize("source, more", [(FIX, THREE), (BUG.replace("n + 2", "0"), "")])
def test_tests_that_import_a_copy_from_elsewhere_give_no_verdict(project, source, more):
    (elsewhere := project.folder / "installed").mkdir()
    (elsewhere / "calc.py").write_text(BUG)
    tests = f"import sys; sys.path.insert(0, {str(elsewhere)!r})\n{TESTS}"
    ran = prove(project, {"test_calc.py": tests}, {"calc.py": source, "test_calc.py": tests + more})
    assert ran.code == 2
    assert f"the tests load calc from {elsewhere}/calc.py" in json.dumps(ran.json)


def test_a_library_with_the_name_of_a_changed_script_is_no_copy(project):
    before = {"tools/json.py": "print(1)\n", "test_calc.py": f"import json\n{TESTS}"}
    after = {"tools/json.py": "print(2)\n", "test_calc.py": f"import json\n{TESTS}{THREE}"}
    assert prove(project, before, after | {"calc.py": FIX}).code == 0
