import os
import subprocess
import time
from contextlib import closing

import pytest
from runs.helpers import Latch, logged, steps_called
from support.harness import handrail, wait_for

from handrail.report.model.view import RunView
from handrail.runs import requests
from handrail.store.sqlite import SqliteStore

ASKS = {"status": "needs_input", "clarification_request": {"question": "Which?", "options": ["x"]}}
PROMPT = "reply (empty"
LANES = """
    workspace: none
    steps:
      each:
        for_each: [a, b, c]
        concurrency: 1
        steps: {fix: {goal: Fix, retries: 0}}
"""


def asking(output, more=""):
    return f"""
        workspace: none
        steps:
          go: {{ask: "Go on?", output: {output}, {more}}}
          work: {{goal: Work, input: {{reply: steps.go.output}}}}
    """


def test_an_agents_question_spends_no_retry_and_its_reply_is_feedback(project):
    contract = "steps:\n  fix: {goal: Fix, tools: [read, write], retries: 0}"
    ran = project.run(contract, script={"fix": [{"answer": ASKS, "write": {"guess": ""}}, {}]})
    assert (ran.code, ran.json["status"], ran.steps["fix"]["status"]) == (3, *["needs_input"] * 2)
    assert [(q["step"], q["question"], q["options"]) for q in ran.json["questions"]] == [
        ("fix", "Which?", ["x"])
    ]
    assert (handrail("resume", "last").code, len(project.calls())) == (3, 1)

    assert handrail("answer", "last", "no: {{ 1 + 1 }}").code == 0
    assert project.calls()[1]["feedback"][0]["message"].endswith("The reply: no: {{ 1 + 1 }}")
    assert handrail("diff", "last").out == ""


def test_needs_input_without_a_question_is_a_format_failure(project):
    ran = project.run(LANES, script={"*": [{"answer": {"status": "needs_input"}}]})
    assert (ran.code, ran.steps["each[a].fix"]["error"]["class"]) == (1, "format")


@pytest.mark.parametrize(
    ("output", "refused", "given", "reply"),
    [
        ("{ok: boolean}", "maybe", "true", {"ok": True}),
        ("{n: integer}", "1.5", '{"n": 7}', {"n": 7}),
        ("{word: string}", "\udcff", "007", {"word": "007"}),
        (
            "{a: string, b: string}",
            r'{"a": "\ud800", "b": ""}',
            "{a: é, b: x}",
            {"a": "é", "b": "x"},
        ),
        ("{pick: [red, blue]}", "green", "blue", {"pick": "blue"}),
        ("{ok: boolean, why: string}", "true", "{ok: false, why: no}", {"ok": False, "why": "no"}),
    ],
)
def test_a_reply_must_fit_its_type(project, output, refused, given, reply):
    assert project.run(asking(output)).code == 3
    wrong = handrail("answer", "last", refused)
    assert (wrong.code, "the reply" in wrong.err, project.calls()) == (2, True, [])
    assert handrail("answer", "last", given).code == 0
    assert project.calls()[0]["input"] == {"reply": reply}


def test_a_reply_counts_once_and_names_who_gave_it(project, monkeypatch):
    monkeypatch.setenv("LOGNAME", "reviewer")
    project.run(asking("{ok: boolean}"))
    assert handrail("answer", "last", "true").code == 0
    again, other = handrail("answer", "last", "true"), handrail("answer", "last", "false")
    assert (again.code, "given already" in again.err, other.code) == (0, True, 2)
    assert len(project.calls()) == 1
    assert [event["who"] for event in logged(project, "answered")] == [
        f"reviewer@{os.uname().nodename}"
    ]


def test_a_reply_that_is_still_on_its_way_is_not_overruled_in_silence(project):
    run = project.run(asking("{ok: boolean}")).json["run"]
    with closing(SqliteStore(project.home)) as store:
        requests.answer(RunView.of(store, run), "true", None)
    other = handrail("answer", run, "false")
    assert (other.code, "another reply" in other.err) == (2, True)
    assert "given already" in handrail("answer", run, "true").err
    assert [call["input"] for call in project.calls()] == [{"reply": {"ok": True}}]


def test_a_question_parks_only_its_lane_and_step_picks_among_several(project):
    asks = [{"answer": ASKS}, {}]
    assert project.run(LANES, script={"each[a].fix": asks, "each[b].fix": asks}).code == 3
    assert steps_called(project) == ["each[a].fix", "each[b].fix", "each[c].fix"]
    assert "each[a].fix, each[b].fix" in handrail("answer", "last", "x").err
    for wrong in ("each[c].fix", "\udcff"):
        assert handrail("answer", "last", "x", "--step", wrong).code == 2

    for _ in range(2):  # sent twice, it must not answer the other lane
        assert handrail("answer", "last", "for b", "--step", "each[b].fix").code == 3
    assert handrail("answer", "last", "for a").code == 0
    assert [(call["step"], call["feedback"][0]["detail"]) for call in project.calls()[3:]] == [
        ("each[b].fix", "for b"),
        ("each[a].fix", "for a"),
    ]


def test_a_reply_reaches_a_run_that_another_process_holds(project):
    latch = Latch(project)
    project.script({"each[a].fix": [{"answer": ASKS}, {}], "each[b].fix": [{"sh": latch.sh}]})
    holder = project.spawn(*project.run_arguments(LANES.replace("y: 1", "y: 3")))
    latch.reached()
    wait_for(lambda: logged(project, "question_asked"))
    replier = project.spawn("answer", "last", "x", "--json")
    wait_for(lambda: len(project.calls("each[a].fix")) == 2)
    latch.open()
    first, second = project.finish(holder), project.finish(replier)
    assert (first.code, second.code, first.json, len(project.calls())) == (0, 0, second.json, 4)


def test_a_terminal_is_prompted_until_the_reply_fits(project, terminal):
    process = terminal.start(*project.run_arguments(asking("{ok: boolean}")))
    terminal.type_at("Go on? [true / false]", "maybe\n")
    terminal.type_at("does not fit", "true\n")
    assert project.finish(process).json["status"] == "succeeded"
    assert project.calls()[0]["input"] == {"reply": {"ok": True}}


@pytest.mark.parametrize(("keys", "code"), [("\x04", 3), ("\x03", 130)])
@pytest.mark.slow
def test_a_prompt_can_be_left_for_later(project, terminal, keys, code):
    process = terminal.start(*project.run_arguments(asking("{ok: boolean}")))
    terminal.type_at(PROMPT, keys)
    ran = project.finish(process)
    assert (ran.code, ran.json["status"], project.calls()) == (code, "needs_input", [])
    assert handrail("answer", "last", "true").code == 0


def test_a_reply_typed_after_another_was_given_is_not_taken_in_silence(project, terminal):
    process = terminal.start(*project.run_arguments(asking("{ok: boolean}")))
    terminal.type_at(PROMPT, "")
    handrail("answer", "last", "true")
    terminal.type_at("", "false\n")
    terminal.type_at("this reply is not used", "")
    assert project.finish(process).steps["go"]["output"] == {"ok": True}


def test_nobody_is_prompted_who_declined_or_could_not_see_it(project, terminal):
    arguments = project.run_arguments(asking("{ok: boolean}"))
    declined = terminal.start(*arguments, "--no-input")
    assert project.finish(declined).code == 3
    assert project.finish(terminal.start(*arguments, stderr=subprocess.DEVNULL)).code == 3


def test_a_reply_comes_too_late_once_the_timeout_has_passed(project):
    expires = project.run(asking("{ok: boolean}", "timeout: 0.2s")).json["questions"][0]["expires"]
    wait_for(lambda: time.time() > expires)
    ran = handrail("answer", "last", "true", "--json")
    assert (ran.error, project.calls()) == ("contract_error: question_expired step=go", [])
    assert "this reply is not used" in ran.err
    assert handrail("retry", "last").code == 3


def test_a_run_found_by_its_key_learns_that_its_question_has_expired(project):
    contract = asking("{ok: boolean}", "timeout: 0.2s")
    expires = project.run(contract, "--key", "k").json["questions"][0]["expires"]
    wait_for(lambda: time.time() > expires)
    assert project.run(contract, "--key", "k").error == "contract_error: question_expired step=go"


def test_wait_stays_until_the_question_expires_and_the_failure_is_routed(project):
    ran = project.run(asking("{ok: boolean}", "timeout: 0.2s, on_failure: work"), "--wait")
    assert (ran.code, project.calls()[0]["input"]) == (0, {"reply": None})


def test_wait_stays_for_a_reply_from_elsewhere(project):
    run = project.run(asking("{ok: boolean}")).json["run"]
    holder = project.spawn("resume", "last", "--wait", "--json")
    with closing(SqliteStore(project.home)) as store:
        wait_for(lambda: store.is_held(run))
    assert handrail("answer", "last", "true").code == 0
    assert (project.finish(holder).code, len(project.calls())) == (0, 1)
