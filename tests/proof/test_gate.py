"""The gate inside whole runs of `fix`, with a real unittest and a scripted agent."""

import pytest
from support.harness import handrail

BUG, FIX = "def double(n):\n    return n + 2\n", "def double(n):\n    return n * 2\n"
SILENCED = FIX.replace("n * 2", "n * 2; simplefilter('ignore')")
TESTS = """
import os, unittest
from calc import double

class Double(unittest.TestCase):
    def setUp(self):
        with open(os.environ["TMPDIR"] + "/ran", "a") as ran:
            print(self._testMethodName, file=ran)

    def test_two(self):
        self.assertEqual(double(2), 4)
"""
SHOWS_THE_BUG = f"""{TESTS}
    def test_three(self):
        self.assertEqual(double(3), 6)
"""
THREE = "test_calc::Double.test_three"
COMMAND = 'echo run >> "$TMPDIR/ran"; python -m unittest'
PLAN = {"goal": "Multiply", "constraints": [], "artifacts": [], "done_criteria": []}


def fix(project, *attempts, tests=SHOWS_THE_BUG, command=COMMAND, more=()):
    project.commit({"calc.py": BUG, "test_calc.py": tests, ".gitignore": "__pycache__/\n"})
    script = {
        "plan": [{"answer": {"work": PLAN}}],
        "implement": attempts,
        "verify": [{"answer": {"verdict": "approve", "notes": "Fine"}}],
    }
    inputs = ("-i", "task=double(3) is 5", "-i", f"test={command}")
    return project.run("fix", *inputs, *more, script=script)


def writes(source):
    return {"write": {"calc.py": source}}


def ran(project, what):
    return (project.folder / "ran").read_text().split().count(what)


def test_a_fix_with_a_new_test_runs_the_whole_suite_twice(project):
    done = fix(project, {"write": {"calc.py": FIX, "test_calc.py": SHOWS_THE_BUG}}, tests=TESTS)
    assert done.code == 0, done.err
    assert (done.json["proof"]["verdict"], done.json["proof"]["fixed"]) == ("proved", [THREE])
    assert (ran(project, "run"), ran(project, "test_two")) == (6, 2)
    assert THREE in str(project.calls("verify")[0]["artifacts"][1])


@pytest.mark.slow
def test_agents_are_told_which_test_fails_and_what_it_printed(project):
    done = fix(project, writes(BUG.replace("n + 2", "n * n")), writes(FIX))
    assert done.code == 0, done.err
    told_first, told_again = str(project.calls("plan")[0]), str(project.calls("implement")[1])
    assert THREE in told_first and "5 != 6" in told_first
    assert THREE in told_again and "9 != 6" in told_again


@pytest.mark.slow
def test_a_fix_for_a_failing_test_runs_the_whole_suite_twice(project):
    assert fix(project, writes(FIX)).code == 0
    assert (ran(project, "run"), ran(project, "test_two")) == (6, 2)


@pytest.mark.slow
def test_a_doubt_goes_back_once_and_then_waits_for_a_person_who_accepts(project):
    asked = fix(project, writes(SILENCED))
    assert (asked.code, asked.json["status"]) == (3, "needs_input")
    [doubt] = asked.json["proof"]["doubts"]
    assert (doubt["kind"], doubt["file"], doubt["line"]) == ("suppression", "calc.py", 2)
    assert len(project.calls("implement")) == 2
    assert "simplefilter" in str(project.calls("implement")[1]["feedback"])
    assert "suppression" in str(project.calls("verify")[0]["artifacts"][1])
    assert "suppression" in handrail("show", "last").out

    calls, runs = len(project.calls()), ran(project, "run")
    accepted = handrail("answer", "last", "accept", "--json")
    assert accepted.code == 0 and accepted.json["proof"]["accepted_by"]
    assert (len(project.calls()), ran(project, "run")) == (calls, runs)
    assert handrail("apply", "last").code == 0
    assert (project.repo / "calc.py").read_text() == SILENCED


@pytest.mark.slow
def test_rejected_work_is_not_delivered_and_a_retry_does_it_anew(project):
    assert fix(project, writes(SILENCED), writes(SILENCED), writes(FIX)).code == 3
    rejected = handrail("answer", "last", "reject", "--json")
    assert (rejected.code, rejected.json["error"]["code"]) == (1, "doubts_rejected")
    handrail("apply", "last")
    assert project.git("status", "--short") == ""

    assert handrail("retry", "last", "--json").json["proof"]["verdict"] == "proved"
    assert handrail("apply", "last").code == 0
    assert (project.repo / "calc.py").read_text() == FIX


@pytest.mark.slow
def test_a_doubt_that_the_agent_removes_asks_nobody(project):
    assert fix(project, writes(SILENCED), writes(FIX), more=["--apply"]).code == 0
    assert (project.repo / "calc.py").read_text() == FIX


@pytest.mark.slow
def test_doubtful_work_is_kept_when_the_agent_then_does_worse(project):
    assert fix(project, writes(SILENCED), writes("broken(")).code == 3
    assert handrail("answer", "last", "accept").code == 0
    assert handrail("apply", "last").code == 0
    assert (project.repo / "calc.py").read_text() == SILENCED


@pytest.mark.slow
def test_an_allowed_doubt_costs_no_call_and_no_question(project):
    assert fix(project, writes(SILENCED), more=["-i", 'allow=["suppression"]']).code == 0
    assert len(project.calls("implement")) == 1


@pytest.mark.parametrize("command", ["no-such-runner", "make no-such-target"])
def test_tests_that_cannot_start_pause_the_run_before_any_call(project, command):
    paused = fix(project, writes(FIX), command=command)
    assert (paused.json["status"], project.calls()) == ("paused", [])


def test_an_honest_failure_is_not_retried(project):
    gives_up = {"answer": {"status": "failed", "summary": "The test contradicts the task"}}
    assert fix(project, gives_up).json["error"]["code"] == "agent_failed"
    assert len(project.calls("implement")) == 1


@pytest.mark.slow
def test_a_test_that_the_role_may_not_read_is_named_and_not_quoted(project):
    project.commit({"calc.py": BUG, "test_calc.py": SHOWS_THE_BUG, ".gitignore": "__pycache__/\n"})
    contract = """
        name: hidden
        roles: {coder: {tools: [read, write], read: [calc.py]}}
        steps:
          code: {role: coder, goal: Mend it, done: [tests: python -m unittest]}
    """
    done = project.run(contract, script={"code": [writes(BUG + "\n"), writes(FIX)]})
    assert done.code == 0, done.err
    told = str(project.calls())
    assert THREE in told and "!= 6" not in told and "double(3)" not in told


@pytest.mark.slow
def test_a_later_step_cannot_undo_what_the_gate_passed(project):
    project.commit({"calc.py": BUG, "test_calc.py": SHOWS_THE_BUG, ".gitignore": "__pycache__/\n"})
    contract = """
        name: undone
        roles: {coder: {tools: [read, write]}}
        steps:
          code: {role: coder, goal: Mend it, done: [tests: python -m unittest]}
          tidy: {role: coder, goal: Tidy it}
    """
    done = project.run(contract, script={"code": [writes(FIX)], "tidy": [writes(BUG + "\n")]})
    assert (done.code, done.json["error"]["code"]) == (1, "gate_failed")


@pytest.mark.slow
def test_an_ignored_module_that_the_checkout_lacks_pauses_the_run_before_any_call(project):
    (project.repo / ".git/info/exclude").write_text("generated.py\n")
    (project.repo / "generated.py").write_text("")
    paused = fix(project, writes(FIX), tests=f"import generated\n{SHOWS_THE_BUG}")
    assert (paused.json["status"], project.calls()) == ("paused", [])
    assert "--copy generated.py" in paused.json["error"]["hint"]


@pytest.mark.slow
def test_a_new_test_that_hangs_on_the_old_source_is_proof(project, monkeypatch):
    monkeypatch.setattr("handrail.proof.lab._HUNG_AFTER_SECONDS", 0)
    loop = "def double(n):\n    while n % 2:\n        pass\n    return n * 2\n"
    project.commit({"calc.py": loop, "test_calc.py": TESTS, ".gitignore": "__pycache__/\n"})
    (project.repo / "calc.py").write_text(FIX)
    (project.repo / "test_calc.py").write_text(SHOWS_THE_BUG)
    proved = handrail("prove", "--repo", project.repo, "--test", COMMAND, "--json")
    assert (proved.code, proved.json["fixed"]) == (0, [THREE])
