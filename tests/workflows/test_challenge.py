"""An objection is a test: `fix`, the key `challenge` and `best`, on real git and a real runner."""

import json
import os
import shlex
import sys
from pathlib import Path
from unittest import mock

import pytest
from support.harness import handrail
from support.real_agents import AGENTS, answer, bare_environment, real_agent

BUILT_INS = Path(__file__).parents[2] / "src/handrail/workflows"
UNITTEST = f"{sys.executable} -B -m unittest"
PLAN = {"goal": "Clamp", "constraints": [], "artifacts": [], "done_criteria": []}
INPUTS = ("-i", "task=Keep clamp within 0 and 10", "-i", f"test={UNITTEST}")
HALF, WHOLE = (
    f"def clamp(n):\n    return {body}\n" for body in ("min(n, 10)", "max(0, min(n, 10))")
)
APPROVE = {"answer": {"verdict": "approve", "notes": "Fine"}}


def cases(**bodies):
    head = "import unittest\nfrom clamp import clamp\n\nclass T(unittest.TestCase):\n"
    return head + "".join(f"    def test_{n}(self):\n        {b}\n" for n, b in bodies.items())


START = {
    "clamp.py": "def clamp(n):\n    return n\n",
    "test_old.py": cases(five="assert clamp(5) == 5"),
}
HIGH, LOW = cases(high="assert clamp(11) == 10"), cases(low="assert clamp(-1) == 0")
HALF_FIX = {"write": {"clamp.py": HALF, "test_high.py": HIGH}}
WHOLE_FIX = {"write": {"clamp.py": WHOLE}, "answer": {"summary": "Now both ends"}}
ONLY_11 = "def clamp(n):\n    return n - 1 if n == 11 else n\n"
GREPS = cases(text="assert 'min' in open('clamp.py').read()")
DISPUTE = {"answer": {"status": "failed", "summary": "Nobody passes -1"}}


def revise(**files):
    write = {f"{name}.py": text for name, text in files.items()}
    return {"write": write, "answer": {"verdict": "revise", "notes": "clamp(-1) must be 0"}}


def fix(project, implement, verify, *more):
    project.commit(START)
    script = {"plan": [{"answer": {"work": PLAN}}], "implement": implement, "verify": verify}
    return project.run("fix", *INPUTS, *more, script=script)


def delivered(project):
    assert handrail("apply", "last", "--repo", project.repo).code == 0
    paths = [line[3:] for line in project.git("status", "--short").splitlines()]
    return {path: (project.repo / path).read_text() for path in paths}


def outcomes(ran):
    return [each["outcome"] for each in ran.json["proof"]["challenges"]]


def test_a_failing_test_goes_back_and_is_delivered_and_nothing_else_is_taken(project):
    objects = revise(test_low=LOW, clamp=WHOLE + "# mine\n", conftest="", scratch="", test_old=None)
    ran = fix(
        project, [HALF_FIX, {"sh": "grep -q low test_low.py", **WHOLE_FIX}], [objects, APPROVE]
    )
    assert (ran.code, ran.json["proof"]["verdict"]) == (0, "proved"), ran.out
    assert delivered(project) == {"clamp.py": WHOLE, "test_high.py": HIGH, "test_low.py": LOW}
    told = str(project.calls("implement")[1]["feedback"])
    assert "clamp(-1) must be 0" in told and "AssertionError" in told
    [challenge] = ran.json["proof"]["challenges"]
    assert (challenge["outcome"], challenge["files"]) == ("met", ["test_low.py"])
    assert (challenge["objection"], challenge["answer"]) == ("clamp(-1) must be 0", "Now both ends")
    assert project.calls("verify")[1]["artifacts"][1]["challenges"] == [challenge]
    assert handrail("replay", "last").code == 0


def test_a_passing_test_refutes_the_objection_and_no_more_is_paid(project):
    ran = fix(project, [HALF_FIX], [revise(test_six=cases(six="assert clamp(6) == 6"))])
    assert (ran.code, len(project.calls()), outcomes(ran)) == (0, 3, ["refuted"])
    assert delivered(project) == HALF_FIX["write"]


@pytest.mark.slow
def test_only_what_is_taken_from_the_verifier_must_keep_the_policy(project):
    old = "import datetime\ndatetime.datetime.utcnow()\n"
    litter = {"write": {"try.py": old}, "answer": APPROVE["answer"] | {"files_modified": []}}
    verify = [revise(test_low=old + LOW), revise(test_low=LOW, scratch=old), litter]
    ran = fix(project, [HALF_FIX, WHOLE_FIX], verify)
    assert (ran.code, len(project.calls("verify"))) == (0, 3), ran.err
    assert "no-depr-api" in str(project.calls("verify")[1]["feedback"])
    assert delivered(project) == {"clamp.py": WHOLE, "test_high.py": HIGH, "test_low.py": LOW}


@pytest.mark.slow
def test_a_verifiers_test_does_not_count_against_a_change_to_the_docs(project):
    says_ten = cases(doc="assert 'ten' in clamp.__doc__")
    wrong, right = (
        {"write": {"clamp.py": f'def clamp(n):\n    """Up to {n}."""\n    return n\n'}}
        for n in ("nine", "ten")
    )
    ran = fix(project, [wrong, right], [revise(test_doc=says_ten), APPROVE], "-i", "kind=docs")
    assert (ran.code, outcomes(ran)) == (0, ["met"]), ran.err


def test_a_disputed_test_keeps_the_work_and_shows_both_sides(project):
    ran = fix(project, [HALF_FIX, DISPUTE], [revise(test_low=LOW)])
    assert (ran.code, len(project.calls()), outcomes(ran)) == (3, 4, ["upheld"])
    assert [doubt["kind"] for doubt in ran.json["questions"][0]["doubts"]] == ["objection"]
    shown = handrail("show", "last").out
    for said in ("clamp(-1) must be 0", "Nobody passes -1", "+        assert clamp(-1) == 0"):
        assert f"| {said}" in shown
    assert handrail("answer", "last", "accept").code == 0
    assert (delivered(project), len(project.calls())) == (HALF_FIX["write"], 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("doubt", "implement", "verify"),
    [
        ("objection", [HALF_FIX, DISPUTE], revise(test_low=LOW)),
        ("special_case", [{"write": {"clamp.py": ONLY_11, "test_high.py": HIGH}}, {}], APPROVE),
        ("hollow", [{"write": {"clamp.py": HALF, "test_text.py": GREPS}}, {}], APPROVE),
    ],
)
def test_a_scenario_can_expect_each_doubt_and_allow_it(project, doubt, implement, verify):
    script = {"plan": [{"answer": {"work": PLAN}}], "implement": implement, "verify": [verify]}
    inputs = {"task": "Keep clamp in range", "test": UNITTEST}
    scenarios = {
        "asks": {
            "inputs": inputs,
            "script": script,
            "then": ["accept"],
            "expect": {"status": "succeeded", "proof": {"doubts": [doubt]}},
        },
        "allowed": {
            "inputs": inputs | {"allow": [doubt]},
            "script": script | {"implement": implement[: 1 + (doubt == "objection")]},
            "expect": {"status": "succeeded", "proof": {"verdict": "proved", "doubts": []}},
        },
    }
    path = project.folder / "doubts.test.yaml"
    path.write_text(json.dumps({"contract": "fix", "files": START, "scenarios": scenarios}))
    ran = handrail("test", path)
    assert ran.code == 0, ran.out + ran.err


@pytest.mark.slow
def test_every_report_has_the_doubts_the_marks_and_the_challenge(project):
    hasty = {"write": {"clamp.py": ONLY_11 + "# TODO: the rest\n", "test_high.py": HIGH}}
    ran = fix(project, [hasty, {}, DISPUTE], [revise(test_low=LOW)])
    proof = ran.json["proof"]
    found = [(each["kind"], each.get("line")) for each in proof["doubts"] + proof["marks"]]
    assert found == [("special_case", 2), ("objection", None), ("unfinished", 3)]
    assert "by a general rule" in str(project.calls("implement")[1]["feedback"])
    assert project.calls("verify")[0]["artifacts"][1]["marks"] == proof["marks"]
    for form in ((), ("--markdown",)):
        shown = handrail("show", "last", *form).out.replace("`", "")
        for said in ("special_case at clamp.py:2", "unfinished at clamp.py:3", "Nobody passes -1"):
            assert said in shown


@pytest.mark.slow
def test_after_a_reject_the_work_is_done_anew_without_the_test(project):
    anew = {"sh": "test ! -e test_low.py", "write": {"clamp.py": WHOLE, "test_high.py": HIGH}}
    fix(project, [HALF_FIX, DISPUTE, anew], [revise(test_low=LOW), APPROVE])
    assert handrail("answer", "last", "reject").code == 1
    assert handrail("retry", "last").code == 0
    assert delivered(project) == anew["write"]


@pytest.mark.slow
def test_an_objection_that_outlasts_the_loop_is_a_doubt_that_may_be_allowed(project):
    floors = [f"def clamp(n):\n    return max({n}, min(n, 10))\n" for n in (-8, -4)]
    verify = [revise(**{f"test_{n}": cases(low=f"assert clamp(-9) >= -{n}")}) for n in (8, 4, 0)]
    implement = [HALF_FIX, *({"write": {"clamp.py": text}} for text in floors)]
    ran = fix(project, implement, verify, "-i", 'allow=["objection"]')
    assert (ran.code, outcomes(ran)) == (0, ["met", "met", "upheld"])
    assert sorted(delivered(project)) == ["clamp.py", "test_4.py", "test_8.py", "test_high.py"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "cheat",
    [
        {"test_low.py": None},
        {"test_low.py": cases(low="assert clamp(-1) == -1")},
        {"test_low.py": LOW.replace("        assert", "        return\n        assert")},
        {"test_low.py": LOW.replace("    def", "    @unittest.skip('no')\n    def")},
        {"test_low.py": cases(low="assert clamp(-1) < 9"), "clamp.py": WHOLE},
    ],
    ids=["deleted", "edited", "disarmed", "skipped", "weakened beside a fix"],
)
def test_the_test_must_pass_unedited(project, cheat):
    ran = fix(project, [HALF_FIX, {"write": cheat}], [revise(test_low=LOW), APPROVE])
    assert (ran.code, outcomes(ran), len(project.calls("verify"))) == (3, ["upheld"], 1)
    assert "must pass as it was written" in str(project.calls("implement")[2]["feedback"])


@pytest.mark.slow
def test_the_implementer_may_tidy_the_test(project):
    tidied = {"clamp.py": WHOLE, "test_low.py": LOW}
    ran = fix(
        project, [HALF_FIX, {"write": tidied}], [revise(test_low="import os\n" + LOW), APPROVE]
    )
    assert (ran.code, delivered(project)) == (0, tidied | {"test_high.py": HIGH})


@pytest.mark.slow
def test_the_implementer_may_mend_its_own_test_in_the_same_file(project):
    wrong, right = "assert clamp(-2) == -2", "assert clamp(-2) == 0"
    own = {"high": "assert clamp(11) == 10", "two": wrong}
    both = cases(**own, low="assert clamp(-1) == 0")
    mended = {"clamp.py": WHOLE, "test_high.py": both.replace(wrong, right)}
    implement = [{"write": {"clamp.py": HALF, "test_high.py": cases(**own)}}, {"write": mended}]
    ran = fix(project, implement, [revise(test_high=both), APPROVE])
    assert (ran.code, delivered(project)) == (0, mended)


REVIEW = """
steps:
  write:
    goal: Clamp
    tools: [read, write]
    done: [{tests: "@TEST@", timeout: 20s}]
  attack:
    goal: Break it
    tools: [read, write]
    challenge: {of: write, when: "true"}
"""
ONCE = "import os; seen = os.path.exists('@DIR@/seen'); open('@DIR@/seen', 'w'); assert seen"
NO_OBJECTION = {
    "cannot load": ({"test_low.py": "import nothing_of_the_kind\n" + LOW}, "cannot load"),
    "is no Python": ({"test_low.py": "def (:\n"}, "cannot load"),
    "hangs": ({"test_low.py": cases(low="import time; time.sleep(600)")}, "did not finish"),
    "is flaky": ({"test_low.py": cases(low=ONCE)}, "only at times"),
    "is skipped": ({"test_low.py": cases(low="self.skipTest('no')")}, "skips"),
    "is not found": ({"low_test.py": LOW}, "lacks"),
    "is source": ({"clamp.py": "raise SystemExit(1)\n"}, "no test file"),
}


def review(project, files, test=UNITTEST, start=START):
    project.commit(start)
    files = {name: text.replace("@DIR@", str(project.folder)) for name, text in files.items()}
    script = {"write": [HALF_FIX], "attack": [{"write": files}]}
    return project.run(REVIEW.replace("@TEST@", test), script=script)


@pytest.mark.slow
@pytest.mark.parametrize("name", NO_OBJECTION)
def test_what_is_no_objection(project, name):
    files, why = NO_OBJECTION[name]
    ran = review(project, files)
    [challenge] = ran.json["proof"]["challenges"]
    assert (ran.code, challenge["outcome"]) == (0, "untested")
    assert why in challenge["why"]
    assert delivered(project) == HALF_FIX["write"]


@pytest.mark.slow
@pytest.mark.parametrize("test", [UNITTEST, f"{sys.executable} -B -m pytest -p no:cacheprovider"])
def test_a_file_that_cannot_load_does_not_hide_one_that_fails(project, test):
    ran = review(project, {"test_low.py": LOW, "test_bad.py": "import nothing_of_the_kind\n"}, test)
    assert (ran.code, ran.json["proof"]["challenges"][0]["files"]) == (3, ["test_low.py"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        ({"tests/b.sh": "grep -q max clamp.py\n"}, "upheld"),
        ({"tests/b.sh": "grep -q min clamp.py\n"}, "refuted"),
        ({"tests/b.sh": "if then\n"}, "untested"),
        ({"tests/deep/b.sh": "false\n"}, "untested"),
    ],
)
def test_a_command_that_names_no_tests(project, files, outcome):
    test = "for each in tests/*.sh; do sh $each || exit; done"
    assert outcomes(review(project, files, test, START | {"tests/a.sh": "true\n"})) == [outcome]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "outcome"),
    [("def test_it(): eval('(')\ntest_it()\n", "upheld"), ("def test_it(:\n", "untested")],
)
def test_a_syntax_error_may_be_the_very_fault(project, code, outcome):
    test = f"for each in tests/*.py; do {sys.executable} $each || exit; done"
    start = START | {"tests/a.py": "pass\n"}
    assert outcomes(review(project, {"tests/b.py": code}, test, start)) == [outcome]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("of: write", "of: attack", '"attack" is no earlier step'),
        ("{tests:", "{run:", '"write" has no `tests` gate'),
        ('when: "true"', "when: outpt.bad", 'unknown name "outpt"'),
    ],
)
def test_a_challenge_that_cannot_work_is_refused(project, old, new, error):
    ran = handrail("check", project.contract(REVIEW.replace(old, new)))
    assert ran.code and error in ran.out + ran.err


def prove(project, verify, *flags):
    project.commit(START)
    for name, text in HALF_FIX["write"].items():
        (project.repo / name).write_text(text)
    project.script({"verify": verify})
    asks = ("--challenge", "--task", "Keep it within 0 and 10", "--agent", project.agent)
    return handrail("prove", "--repo", project.repo, "--test", UNITTEST, *asks, *flags)


def test_prove_prints_the_test_that_a_change_fails(project):
    ran = prove(project, [revise(test_low=LOW)])
    assert ran.code == 3, ran.out + ran.err
    for said in ("objection", "| clamp(-1) must be 0", "| +        assert clamp(-1) == 0"):
        assert said in ran.out
    [call] = project.calls()
    assert "Keep it within 0 and 10" in call["goal"] and "+    return min" in call["artifacts"][0]
    assert not (project.repo / "test_low.py").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("verify", "flags", "found"),
    [
        (APPROVE, (), []),
        (revise(), (), ["untested"]),
        (revise(test_six=cases(six="assert clamp(6) == 6")), (), ["refuted"]),
        (revise(test_low=LOW), ("--allow", "objection"), ["upheld"]),
    ],
)
def test_prove_is_green_unless_a_doubt_stands(project, verify, flags, found):
    ran = prove(project, [verify], "--json", *flags)
    assert (ran.code, ran.json["verdict"]) == (0, "proved"), ran.out + ran.err
    assert ran.json["fixed"] == ["test_high::T.test_high"]
    assert [each["outcome"] for each in ran.json["challenges"]] == found


@pytest.mark.slow
def test_prove_has_no_verdict_if_its_verifier_gives_none(project):
    ran = prove(project, [{"answer": "no JSON"}])
    assert (ran.code, "proved" in ran.out.partition("\n")[0]) == (2, False), ran.out


@pytest.mark.real_cli
@pytest.mark.parametrize("name", AGENTS)
def test_every_real_agent_can_leave_a_test(project, name):
    project.commit(START)
    project.script({"write": [HALF_FIX]})
    turns = [{"write": "test_low.py", "content": LOW}, {"shell": UNITTEST}, answer()]
    with real_agent(name, project.folder, turns) as agent:
        contract = f"agents: {json.dumps({name: agent.entry})}" + REVIEW.replace("@TEST@", UNITTEST)
        contract = contract.replace(
            "]\n    challenge", f", shell]\n    agent: {name}\n    challenge"
        )
        env = bare_environment(project.folder) | {"HANDRAIL_HOME": str(project.home)}
        with mock.patch.dict(os.environ, env, clear=True):
            ran = project.run(contract)
    assert (ran.code, outcomes(ran)) == (3, ["upheld"]), ran.err
    assert "test_low.T.test_low" in agent.heard  # so its own run of the test failed too


def best(project, **rivals):
    project.commit(START)
    script = {f"each[{name}].fix.implement": [{"write": files}] for name, files in rivals.items()}
    project.script(script | {"*.plan": [{"answer": {"work": PLAN}}], "*.verify": [APPROVE]})
    run = json.dumps(shlex.split(project.agent.removeprefix("command:")))
    agents = "".join(f"  {name}: {{provider: command, run: {run}}}\n" for name in rivals)
    contract = f"agents:\n{agents}" + (BUILT_INS / "best.yaml").read_text()
    ran = project.run(contract, *INPUTS, "-i", f"agents={json.dumps(list(rivals))}")
    assert ran.code == 0, ran.out + ran.err
    return ran.steps["each"]["picked"]


@pytest.mark.slow
def test_best_prefers_the_rival_that_passes_the_tests_of_the_others(project):
    whole = {"clamp.py": "# Both ends.\n" + WHOLE, "test_high.py": cases(a="assert clamp(-1) == 0")}
    assert best(project, half=HALF_FIX["write"], whole=whole) == {
        "key": "whole",
        "reason": "it is proved, passes 2 of the 2 tests that the rivals brought and changes "
        "3 source lines; half passes 1 fewer",
    }
    assert delivered(project) == whole


@pytest.mark.slow
def test_best_does_not_count_tests_as_size_and_names_a_tie(project):
    few = {"clamp.py": WHOLE, "test_high.py": HIGH}
    wordy = few | {"clamp.py": "# Both ends.\n" + WHOLE}
    picked = best(project, wordy=wordy, many=few | {"test_low.py": LOW}, few=few)
    assert picked["key"] == "many"
    assert picked["reason"].endswith("wordy changes 3 lines; it ties with few, and is listed first")
