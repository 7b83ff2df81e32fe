import json
import os
import shutil

import pytest
from runs.helpers import Latch, alive, kill_at, lines, steps_called
from support.harness import handrail, wait_for

from handrail.engines.journal import Journal
from handrail.records.inputs import CancelRequested


def saga(last="test -e @DIR@/mended", undo="true"):
    return f"""
        workspace: none
        steps:
          write: {{goal: Write}}
          book:
            run: echo book >> @DIR@/did; echo seat >> booked; echo '{{"id":"b1"}}'
            env: {{DESK: front}}
            output: {{id: string}}
            compensate:
              run: echo unbook $ID $DESK >> @DIR@/did
              env: {{ID: "{{{{ output.id }}}}"}}
          skipped: {{when: "false", run: "true", compensate: {{run: echo wrong >> @DIR@/did}}}}
          pay:
            run: echo pay >> @DIR@/did; {last}
            retries: 0
            compensate:
              run: {undo} && echo refund >> @DIR@/did
          unreached: {{run: "true", compensate: {{run: echo wrong >> @DIR@/did}}}}
    """


UNDONE = ["book", "pay", "refund", "unbook b1 front"]


@pytest.fixture
def did(project):
    return lambda: lines(project.folder / "did")


def test_started_steps_are_undone_in_reverse_and_retry_starts_at_the_earliest(project, did):
    ran = project.run(saga().replace("workspace: none", ""))
    assert (ran.code, did(), ran.steps["book"]["status"]) == (1, UNDONE, "pending")
    assert (ran.json["committed"], ran.json["rolled_back"]) == (["write"], ["book", "pay"])
    assert (handrail("cancel", "last").code, handrail("resume", "last").code) == (1, 1)
    (project.folder / "mended").touch()
    assert (handrail("retry", "last").code, did()) == (0, [*UNDONE, "book", "pay"])
    assert steps_called(project) == ["write"]
    assert handrail("diff", "last").out.count("+seat") == 1


def test_a_failed_compensation_is_a_dead_letter_and_holds_up_retry(project, did):
    ran = project.run(saga(undo="test -e @DIR@/mended"))
    assert [letter["step"] for letter in ran.json["dead_letters"]] == ["pay", "pay:compensate"]
    assert (handrail("retry", "last").code, did()) == (1, ["book", "pay", "unbook b1 front"])
    (project.folder / "mended").touch()
    ran = handrail("cancel", "last", "--json")
    assert ([letter["step"] for letter in ran.json["dead_letters"]], did()[3:]) == (
        ["pay"],
        ["refund"],
    )
    assert (handrail("retry", "last").code, did()[4:]) == (0, ["book", "pay"])


@pytest.mark.parametrize(
    "contract",
    [
        "steps:\n  a: {run: touch a, compensate: {run: echo it >> @DIR@/did}}\n  b: {ask: Well}",
        "steps: {b: {ask: Well}}\nfinally: [{run: grep -q cancelled && echo it >> @DIR@/did}]",
    ],
    ids=["a compensation", "an alert"],
)
@pytest.mark.slow
def test_a_git_that_dies_does_not_cost(project, did, monkeypatch, contract):
    assert project.run(contract).code == 3
    (folder := project.folder / "bin").mkdir()
    (folder / "git").write_text(
        f"#!/bin/sh\ncase $1 in config) mkdir {folder}/died && kill -9 $$;; esac\n"
        f'exec {shutil.which("git")} "$@"\n'
    )
    (folder / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    ran = project.finish(project.spawn("cancel", "last", "--json"))
    assert (ran.json["dead_letters"], did(), (folder / "died").exists()) == ([], ["it"], True)


def test_a_compensation_that_lacks_its_steps_output_does_not_hold_up_retry(project, did):
    contract = saga("true").replace("run: echo book", "run: cat @DIR@/mended || exit; echo book")
    ran = project.run(contract)
    assert [letter["step"] for letter in ran.json["dead_letters"]] == ["book", "book:compensate"]
    (project.folder / "mended").touch()
    ran = handrail("retry", "last", "--json")
    assert (ran.code, ran.json["dead_letters"], did()) == (0, [], ["book", "pay"])


def test_cancel_from_another_process_ends_the_work_and_then_compensates(project, did):
    latch = Latch(project)
    holder = project.spawn(*project.run_arguments(saga(latch.sh)))
    pids = latch.reached()
    ran = handrail("cancel", "last", "--json")
    assert (ran.code, ran.json["status"], alive(pids), did()) == (1, "cancelled", [], UNDONE)
    assert project.finish(holder).json == ran.json
    latch.open()
    assert (handrail("retry", "last").code, did()[4:]) == (0, ["book", "pay"])


def test_cancel_after_a_crash_redoes_nothing(project, did):
    latch = Latch(project)
    kill_at(latch, project.spawn(*project.run_arguments(saga(latch.sh))))
    assert (handrail("cancel", "last", "--json").json["status"], did()) == ("cancelled", UNDONE)


@pytest.mark.parametrize("waits", ["ask: Go on", "run: [no-such-program]"])
def test_cancel_ends_a_run_that_waits(project, did, waits):
    contract = f"""
        workspace: none
        steps:
          book: {{run: "true", compensate: {{run: echo unbook >> @DIR@/did}}}}
          each: {{for_each: [1, 2, 3], concurrency: 2, steps: {{waits: {{{waits}}}}}}}
    """
    assert project.run(contract).code == 3
    ran = handrail("cancel", "last", "--json").json
    assert (ran["status"], ran["questions"], did()) == ("cancelled", [], ["unbook"])
    assert handrail("retry", "last").code == 3


def test_work_decided_just_before_a_cancel_never_starts(project, monkeypatch):
    finish = Journal.finish

    def finish_as_a_cancel_comes(journal, *args):
        journal.context.store.send(journal.context.run, CancelRequested("someone"))
        finish(journal, *args)

    monkeypatch.setattr(Journal, "finish", finish_as_a_cancel_comes)
    monkeypatch.setattr("handrail.engines.local._POLL_SECONDS", 0)  # so that it is heard at once
    ran = project.run("workspace: none\nsteps: {first: {goal: A}, second: {goal: B}}")
    assert (ran.json["status"], steps_called(project)) == ("cancelled", ["first"])


def test_a_dead_letter_reports_its_attempts_and_can_be_retried_or_taken_in_part(project):
    contract = """
        steps:
          one: {goal: Write, tools: [read, write]}
          two: {goal: Write, tools: [read, write], retries: 1, done: [{name: ok, run: test -e ok}]}
    """
    bad = [{"answer": "prose"}, {"write": {"bad": ""}}]
    script = {"one": [{"write": {"one": ""}}], "two": [*bad, bad[0], {"write": {"ok": ""}}]}
    project.run("workspace: none\nsteps: {fine: {run: 'true'}}")
    ran = project.run(contract, script=script).json
    run, report = ran["run"], handrail("show", "last").out
    assert (ran["committed"], ran["rolled_back"]) == (["one"], ["two"])
    assert [row["run"] for row in json.loads(handrail("runs", "--dead", "--json").out)] == [run]
    for part in ("validation_error", "gate_failed gate=ok", f"handrail retry {run}"):
        assert part in report

    assert (handrail("apply", run).code, project.git("status", "-s")) == (2, "")
    assert (handrail("apply", run, "--partial").code, project.git("status", "-s")) == (
        0,
        "?? one\n",
    )
    project.git("add", "one")
    assert project.git("write-tree").strip() == ran["dead_letters"][0]["checkpoint"]

    assert (handrail("retry", run).code, steps_called(project)) == (0, ["one", *["two"] * 4])
    assert "gate_failed" in project.calls()[3]["feedback"][0]["message"]
    assert (handrail("runs", "--dead", "--json").out, handrail("retry", run).code) == ("[]\n", 2)
    assert (handrail("apply", run).code, (project.repo / "ok").exists()) == (0, True)


LOSES_A_LANE = """
    steps:
      each:
        for_each: [a, b]
        %s
        steps: {fix: {goal: Fix, tools: [read, write], retries: 0}}
      after: {goal: Sum up}
"""
B_FAILS_ONCE = {
    "each[a].fix": [{"write": {"a": ""}}],
    "each[b].fix": [{"answer": {"status": "failed", "summary": "no"}}, {"write": {"b": ""}}],
}


@pytest.mark.parametrize(
    ("more", "code"), [("", 1), ("max_failure_rate: 0.5", 0), ("on_failure: after", 0)]
)
@pytest.mark.slow
def test_retry_calls_only_the_dead_lanes(project, more, code):
    assert project.run(LOSES_A_LANE % more, script=B_FAILS_ONCE).code == code
    before = len(project.calls())
    assert handrail("retry", "last", "--json").json["dead_letters"] == []
    assert steps_called(project)[before:] == ["each[b].fix", "after"]
    handrail("apply", "last")
    assert project.git("status", "-s") == "?? a\n?? b\n"


def test_retry_reaches_the_dead_lanes_inside_lanes_even_after_a_compensation(project, did):
    contract = """
        workspace: none
        steps:
          outer:
            for_each: [x, y]
            steps:
              inner:
                for_each: [a, b]
                max_failure_rate: 0.5
                steps: {fix: {goal: Fix, retries: 0}}
          pay: {run: test -e @DIR@/mended, retries: 0, compensate: {run: "true"}}
    """
    dead = ["outer[x].inner[b].fix", "outer[y].inner[b].fix"]
    assert project.run(contract, script={step: [{"exit": 1}, {}] for step in dead}).code == 1
    (project.folder / "mended").touch()
    assert (handrail("retry", "last").code, len(project.calls())) == (0, 4)
    assert handrail("retry", "last", "--json").json["dead_letters"] == []
    assert sorted(steps_called(project)[4:]) == dead


def alerts(project):
    return [json.loads(line) for line in lines(project.folder / "alerts")]


def test_finally_hears_of_each_wait_and_each_end_once(project):
    contract = """
        workspace: none
        budget: {calls: 0}
        steps:
          go: {ask: Go on}
          work: {goal: Work, retries: 0}
        finally: [{run: "false"}, {run: cat >> @DIR@/alerts}]
    """
    project.run(contract, script={"work": [{"exit": 1}, {}]})
    for command in ("resume", "answer yes", "resume", "cancel", "retry --budget calls=9", "retry"):
        verb, *more = command.split()
        ran = handrail(verb, "last", *more, "--json")
    statuses = [alert["status"] for alert in alerts(project)]
    assert statuses == ["needs_input", "paused", "cancelled", "failed", "succeeded"]
    assert (ran.code, alerts(project)[-1], len(ran.json["finally_errors"])) == (0, ran.json, 5)


@pytest.mark.parametrize(("step", "code"), [("run: 'false'", 1), ("ask: Go on", 3)])
@pytest.mark.slow
def test_an_alert_that_a_crash_cut_off_is_sent_once_by_resume(project, step, code):
    latch = Latch(project)
    contract = f"""
        workspace: none
        steps: {{only: {{{step}}}}}
        finally:
          - run: {latch.sh}; cat >> @DIR@/alerts
    """
    process = project.spawn(*project.run_arguments(contract))
    pids = latch.reached()
    process.kill()
    wait_for(lambda: not alive(pids))
    latch.open()
    assert (handrail("resume", "last").code, len(alerts(project))) == (code, 1)
