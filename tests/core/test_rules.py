"""What counts as a decision, and some decisions that once were otherwise."""

import sqlite3
from contextlib import closing

import pytest
from msgspec import structs
from support.harness import handrail

from handrail.core.visit import Visit

ASKS_AFTER_WORK = """
    steps:
      work: {goal: Work, tools: [read, write], done: [{min_files: 1}], retries: {backoff: 0}}
      approve: {ask: Go on?}
      more: {goal: More}
"""
SECOND_TRY_WRITES = {"work": [{}, {"write": {"a.txt": "a"}}]}


def test_rewording_a_hint_changes_no_decision(project, monkeypatch):
    run = project.run(ASKS_AFTER_WORK, script=SECOND_TRY_WRITES).json["run"]
    end_attempt, reworded = Visit.end_attempt, []

    def with_other_words(visit, cause=None, **more):
        reworded.append(cause)
        return end_attempt(visit, cause and structs.replace(cause, hint="Other words"), **more)

    monkeypatch.setattr(Visit, "end_attempt", with_other_words)
    assert handrail("replay", run).code == 0
    assert any(reworded)


@pytest.mark.damages_store
@pytest.mark.parametrize("lost", [1, 2, 5, 9])
def test_a_log_whose_tail_is_missing_fails_replay(project, lost):
    project.run("workspace: none\nsteps: {a: {goal: A}, b: {goal: B}}\n")
    with closing(sqlite3.connect(project.home / "handrail.db")) as db, db:
        db.execute("DELETE FROM events WHERE seq > (SELECT max(seq) FROM events) - ?", [lost])
    assert handrail("replay", "last").code == 1


CONFLICT_AFTER_A_FAILURE = """
    steps:
      first: {run: "false", retries: 0, on_failure: each}
      each:
        for_each: [a, b]
        steps:
          work: {goal: "After {{ error.code | default('nothing') }}", tools: [read, write]}
"""


def test_a_lane_that_is_redone_keeps_the_routed_error(project):
    project.run(CONFLICT_AFTER_A_FAILURE, script={"*": [{"sh": "echo $ITEM > same.txt"}]})
    first, redone = (call["goal"] for call in project.calls("each[b].work"))
    assert first != "After nothing"
    assert redone == first


def test_a_question_in_a_nested_fan_out_frees_the_outer_slot(project):
    ran = project.run("""
        workspace: none
        steps:
          outer:
            for_each: [a, b, c]
            concurrency: 1
            steps:
              inner: {for_each: [x], steps: {ask: {ask: Well?}}}
    """)
    assert [question["step"] for question in ran.json["questions"]] == [
        f"outer[{key}].inner[x].ask" for key in "abc"
    ]


def test_a_judge_has_a_key_of_its_own_on_each_visit_and_every_judge_is_shown(project):
    contract = """
        workspace: none
        roles: {critic: {tools: []}, pedant: {tools: []}}
        steps:
          work:
            goal: Work
            output: {again: boolean}
            done: [{judge: critic, min: 0.5}, {judge: pedant, min: 0.5}]
            next: [{when: output.again, to: work, max: 1}]
    """
    script = {"work": [{"answer": {"again": True}}, {"answer": {"again": False}}]}
    keys = project.folder / "keys"
    judge = {
        "sh": f"echo $HANDRAIL_IDEMPOTENCY_KEY >> {keys}",
        "answer": {"score": 1, "reason": ""},
    }
    ran = project.run(contract, script=script | {"*": [judge]})
    assert len(set(keys.read_text().split())) == 4
    assert ran.steps.keys() == {call["step"] for call in project.calls()}
    assert len(ran.steps) == 3
