"""A contract as a step of another."""

import pytest
from support.harness import handrail

CHILD = """
    inputs: {word: string, times: {type: integer, default: 1}}
    state: {said: {type: string, default: ""}}
    roles: {writer: {tools: [read, write]}}
    steps:
      say:
        role: writer
        goal: "Say {{ inputs.word }} {{ inputs.times }}"
        output: {said: string}
        set: {said: output.said}
        done: [{min_files: 1}]
        retries: 0
    outputs: {said: state.said, files: run.diff.added}
"""
TWICE = """
    state: {said: {type: string, default: mine}}
    roles: {writer: {tools: []}}
    steps:
      one: {uses: child.yaml, with: {word: "'a'"}}
      two: {uses: child.yaml, with: {word: steps.one.output.said, times: "2"}}
    outputs: {last: steps.two.output, own: state.said}
"""
SAYS = {
    "one.say": [{"write": {"one": "1"}, "answer": {"said": "b"}}],
    "two.say": [{"write": {"two": "2"}, "answer": {"said": "c"}}],
}


@pytest.fixture(autouse=True)
def child(project):
    return project.contract(CHILD, "child.yaml")


def test_a_child_has_its_own_inputs_state_roles_and_diff(project):
    ran = project.run(TWICE, "--apply", script=SAYS)
    assert ran.json["outputs"] == {"last": {"said": "c", "files": ["two"]}, "own": "mine"}
    assert [call["goal"] for call in project.calls()] == ["Say a 1", "Say b 2"]
    assert project.git("status", "--porcelain") == "?? one\n?? two\n"


def test_a_child_is_stored_with_its_parent_and_shares_its_budget(project, child):
    ran = project.run(TWICE, "--budget", "calls=1", script=SAYS)
    assert (ran.json["status"], len(project.calls())) == ("paused", 1)
    child.unlink()
    assert handrail("resume", "last", "--budget", "calls=2").code == 0
    assert len(project.calls()) == 2


def test_a_childs_failure_is_one_dead_letter_and_retry_goes_on_inside_it(project):
    ran = project.run(TWICE, script=SAYS | {"two.say": [{"exit": 1}, *SAYS["two.say"]]})
    assert [letter["step"] for letter in ran.json["dead_letters"]] == ["two.say"]
    assert handrail("retry", "last", "--json").json["outputs"]["last"]["said"] == "c"
    assert [call["step"] for call in project.calls()] == ["one.say", "two.say", "two.say"]


def test_the_parents_policy_holds_in_the_child(project):
    contract = """
        policy: {deprecated: [{regex: 'old_api', use: new_api}]}
        steps: {one: {uses: child.yaml, with: {word: "'a'"}}}
    """
    script = {"one.say": [{"write": {"a.py": "old_api()\n"}, "answer": {"said": ""}}]}
    assert project.run(contract, script=script).json["error"]["code"] == "no-depr-api"


def test_the_childs_policy_holds_in_the_child_alone(project):
    project.contract(CHILD + "    policy: {deprecated: [{regex: old_api, use: new}]}", "child.yaml")
    contract = """
        steps:
          own: {goal: Own, tools: [read, write]}
          one: {uses: child.yaml, with: {word: "'a'"}}
    """
    script = {
        "own": [{"write": {"a.py": "old_api()\n"}}],
        "one.say": [{"write": {"b.py": "old_api()\n"}, "answer": {"said": ""}}],
    }
    ran = project.run(contract, script=script)
    assert (ran.steps["own"]["status"], ran.json["error"]["code"]) == ("succeeded", "no-depr-api")


def test_a_child_asks_and_is_compensated_when_its_parent_fails(project):
    project.contract(
        """
        steps:
          book: {run: "touch @DIR@/booked", compensate: {run: "rm @DIR@/booked"}}
          approve: {ask: Go on?}
        """,
        "trip.yaml",
    )
    ran = project.run("steps:\n  trip: {uses: trip.yaml}\n  pay: {run: 'false', retries: 0}")
    assert [question["step"] for question in ran.json["questions"]] == ["trip.approve"]
    assert (project.folder / "booked").exists()
    assert handrail("answer", "last", "yes").code == 1
    assert not (project.folder / "booked").exists()


def test_check_counts_the_childs_calls(project):
    checked = handrail("check", project.contract(TWICE), "--agent", project.agent)
    assert "at most 2\n" in checked.out


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"a.yaml": "steps:\n  x:\n    gaol: Go"}, "a.yaml:3"),
        (
            {"a.yaml": "steps: {x: {uses: b.yaml}}", "b.yaml": "steps: {x: {uses: a.yaml}}"},
            "itself",
        ),
        ({}, "a.yaml"),
        ({"a.yaml": "inputs: {word: string}\nsteps: {x: {goal: Go}}"}, "word"),
        (
            {
                f"{a}.yaml": f"steps: {{x: {{uses: {b}.yaml}}}}"
                for a, b in zip("abcdefg", "bcdefgh", strict=True)
            }
            | {"h.yaml": "steps: {x: {goal: Go}}"},
            "5",
        ),
    ],
    ids=["a typo", "a cycle", "no such file", "a missing input", "too deep"],
)
def test_a_fault_in_a_child_is_named_before_any_call(project, files, said):
    for name, text in files.items():
        project.contract(text, name)
    ran = project.run("steps:\n  x: {uses: a.yaml}")
    assert (ran.code, project.calls()) == (2, [])
    assert said in ran.err


def test_a_field_that_the_child_does_not_give_is_an_error(project):
    ran = project.run(TWICE.replace("steps.one.output.said", "steps.one.output.sayd"))
    assert ran.code == 2 and "sayd" in ran.err


@pytest.mark.slow
def test_a_recorded_run_plays_again_as_a_scenario_and_under_faults(project):
    project.run(TWICE, script=SAYS)
    scenario = project.folder / "twice.test.yaml"
    assert handrail("record", "last", "--out", scenario).code == 0
    assert "two.say" in scenario.read_text()
    assert handrail("test", scenario).code == 0
    assert "two.say" in handrail("test", scenario, "--faults").out
    assert len(project.calls()) == 2
