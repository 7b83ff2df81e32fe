"""A decision of the core changes, with no switch and no new number, and stored runs go on."""

import os
import sqlite3
from contextlib import closing

import pytest
from runs.helpers import lines
from runs.upgrades import (
    CONTRACT,
    assert_adopted_despite_kills,
    assert_finished_with_nothing_repeated,
    checks_twice,
    edited_source,
    upgrade,
    waiting_run,
)
from support.harness import handrail

from handrail.core.steps import agent, answer
from handrail.records.failures import Failed, failure
from handrail.records.inputs import Answered
from handrail.store.sqlite import SqliteStore

pytestmark = pytest.mark.damages_store  # the core as it is does not replay what another wrote
SUCCESS = '{"status": "success"}'


@pytest.fixture
def waiting(project):
    return waiting_run(project)


def everything_stored(project):
    with closing(sqlite3.connect(project.home / "handrail.db")) as db:
        return list(db.iterdump())


@pytest.mark.slow
def test_a_waiting_run_goes_on_after_an_edit_to_the_source_of_the_core(project, waiting):
    edited = os.environ | edited_source(project)
    assert project.finish(project.spawn("replay", waiting, env=edited)).code == 1

    ran = project.finish(project.spawn("answer", waiting, "yes", "--json", env=edited))
    assert_finished_with_nothing_repeated(project, ran)
    assert lines(project.folder / "gates") == ["gate", "gate"]
    assert project.finish(project.spawn("replay", waiting, env=edited)).code == 0


def test_a_new_check_is_run_and_the_debts_still_stand(project, monkeypatch, waiting):
    checks_twice(monkeypatch)
    ran = handrail("cancel", waiting, "--json")
    assert (ran.json["status"], len(project.calls())) == ("cancelled", 2)
    assert lines(project.folder / "gates") == ["gate", "gate"]
    assert lines(project.folder / "notes") == ["reserve", "release"]
    assert handrail("replay", waiting).code == 0


def test_a_core_that_is_more_lenient_keeps_the_attempts_that_followed(project, monkeypatch):
    script = {"work": [{"answer": "no JSON"}, {"write": {"a.txt": "a"}}]}
    contract = CONTRACT.replace("{min_files: 1}, ", "").replace(
        "Work", "Work\n        repair: redo"
    )
    run = project.run(contract, script=script).json["run"]
    handrail("answer", run, "Ada")
    read_answer = answer.read_answer
    upgrade(monkeypatch)
    monkeypatch.setattr(answer, "read_answer", lambda _, shape: read_answer(SUCCESS, shape))
    assert_finished_with_nothing_repeated(project, handrail("answer", run, "yes", "--json"))
    assert "+a" in handrail("diff", run).out


def _refuse_all(visit, *rest):
    yield from ()
    raise Failed(failure("contract_error", "role_violation"))


@pytest.mark.parametrize("request_", [["resume"], ["answer", "yes"], ["cancel"]], ids=str)
def test_it_stops_and_asks_if_a_reply_finds_no_place(project, monkeypatch, waiting, request_):
    before = everything_stored(project)
    with monkeypatch.context() as changed:
        upgrade(changed)
        changed.setattr(agent, "task_eval", _refuse_all)
        ran = handrail(request_[0], waiting, *request_[1:])
    assert ran.code == 1 and "no place for the reply to name" in ran.err
    assert everything_stored(project) == before
    assert_finished_with_nothing_repeated(project, handrail("answer", waiting, "yes", "--json"))


def test_an_answer_is_not_taken_for_a_call_on_other_files(project, monkeypatch):
    contract = """
        steps:
          work:
            goal: Work
            tools: [read, write]
            done: [{min_files: 2}, {run: 'true'}]
            on_retry: redo
          approve: {ask: Go on?}
    """
    script = {"work": [{"write": {"a": "a"}}, {"write": {"b": "b", "c": "c"}}]}
    run = project.run(contract, script=script).json["run"]
    with monkeypatch.context() as changed:
        checks_twice(changed)
        changed.setattr(agent.Attempts, "_mends", lambda *_: True)
        ran = handrail("answer", run, "yes")
    assert ran.code == 1 and "the answer of work (attempt 2)" in ran.err


def test_the_log_of_this_very_core_is_not_adopted(project, monkeypatch, waiting):
    with monkeypatch.context() as changed:
        changed.setattr(agent, "task_eval", _refuse_all)
        ran = handrail("answer", waiting, "yes")
    assert ran.code == 1 and "would decide otherwise" in ran.err


def test_an_earlier_version_does_not_adopt_a_later_ones_run(project, monkeypatch, waiting):
    with monkeypatch.context() as changed:
        checks_twice(changed)
        changed.setattr("handrail.engines.adoption.switch.VERSION", "0.0.1")
        assert handrail("answer", waiting, "yes").err.endswith("upgrade Handrail\n")


def test_a_reply_that_waits_in_the_inbox_reaches_its_question(project, monkeypatch):
    contract = "steps: {work: {goal: Work, tools: [read], done: [{run: 'true'}], retries: 0}}"
    asks = {"answer": {"status": "needs_input", "clarification_request": {"question": "Which?"}}}
    script = {"work": [asks, {}]}
    run = project.run(f"{contract}\n", script=script).json["run"]
    [asked] = [event for event in project.events(run) if event["type"] == "question_asked"]
    with closing(SqliteStore(project.home)) as store:
        store.send(run, Answered(asked["id"], "That one", "someone"))
    upgrade(monkeypatch)
    notes_before_call = agent.notes_before_call

    def after_one_more_id(visit):
        visit.header()
        return notes_before_call(visit)

    monkeypatch.setattr(agent, "notes_before_call", after_one_more_id)
    assert handrail("resume", run).code == 0
    assert "That one" in str(project.calls()[1]["feedback"])


@pytest.mark.slow
def test_a_kill_at_any_statement_leaves_the_old_log_or_the_new(project, monkeypatch, waiting):
    assert_adopted_despite_kills(project, monkeypatch, waiting)
