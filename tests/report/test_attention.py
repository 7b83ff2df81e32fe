"""What needs a person, on the terminal and on the first page."""

import shlex
import sqlite3
import time
from contextlib import closing

import pytest
from support.harness import handrail, wait_for
from ui.samples import fetch, held_run

NO_FILES = "workspace: none\ndefaults: {retries: 0}\n"


def attention(*flags):
    return {
        run["run"]: run["attention"]
        for run in handrail("runs", "--attention", "--json", *flags).json
    }


def test_each_run_that_needs_a_person_has_its_cause_and_its_command(project, site):
    def run(contract, **more):
        return project.run(NO_FILES + contract, **more).json["run"]

    fine = run("steps: {a: {run: 'true'}}")
    cancelled = run("steps: {a: {ask: Go on}}")
    assert handrail("runs", "--attention", "--exit-code").code == 3
    handrail("cancel", cancelled)
    assert handrail("runs", "--attention", "--exit-code").code == 0
    gave_up = {"a": [{"answer": {"status": "failed", "summary": "There is no such table."}}]}
    failed = run("steps: {a: {goal: Count, tools: []}}", script=gave_up)
    asks = run("steps: {a: {ask: Who pays, output: {name: string, share: integer}, timeout: 1h}}")
    paused = run("budget: {calls: 0}\nsteps: {b: {goal: B, tools: []}}")
    lane = run("steps: {e: {for_each: [x], max_failure_rate: 1, steps: {w: {run: exit 4}}}}")
    with held_run(project) as process:
        process.kill()
        wait_for(lambda: "interrupted" in handrail("runs").out)
    died = handrail("runs", "--json").json[0]["run"]

    found = attention()
    assert list(found) == [died, lane, paused, asks, failed]
    assert [(each["kind"], each["step"]) for (each,) in found.values()] == [
        ("died", "slow"),
        ("failed", "e[x].w"),
        ("paused", "b"),
        ("asks", "a"),
        ("failed", "a"),
    ]
    causes = [
        "while its command was running",
        "the command exited with 4",
        "the budget's limit on calls (0) was reached",
        "Who pays (Reply in JSON, with: name (string), share (integer))",
        "the agent gave up: There is no such table.",
    ]
    for text in (handrail("runs", "--attention").out, fetch(site).text):
        assert [cause for cause in causes if cause not in text] == [] and "reply by 2" in text
        assert all(command in text for (each,) in found.values() for command in each["commands"])
    assert fine not in handrail("runs", "--attention").out
    assert found[lane][0]["lane"] == "e[x]" and found[asks][0]["deadline"] > time.time()
    assert "Died at slow" in handrail("show", died).out
    assert "Paused at b" in handrail("show", paused).out
    assert "died at slow" in " ".join(fetch(f"{site}run?run={died}").text.split())

    assert list(attention("--limit", "2")) == [died, lane]
    assert list(attention("--status", "paused,failed")) == [paused, failed]
    for run_id in (died, paused):
        assert handrail(*shlex.split(found[run_id][0]["commands"][0])[1:]).code == 0
    assert list(attention()) == [lane, asks, failed]
    assert died not in fetch(site).html.partition('id="runs"')[0]


def test_runs_are_listed_by_status(project):
    good, bad = (
        project.run(NO_FILES + f"steps: {{a: {{run: exit {n}}}}}").json["run"] for n in (0, 1)
    )
    project.run(NO_FILES + "steps: {a: {run: 'true'}}")

    def listed(*flags):
        return [run["run"] for run in handrail("runs", "--json", *flags).json]

    assert listed("--status", "failed", "--limit", "1") == [bad]
    assert listed("--status", "failed", "--status", "succeeded")[1:] == [bad, good]
    assert handrail("runs", "--status", "paused").out == "No run has that status.\n"
    ran = handrail("runs", "--status", "faild")
    assert ran.code == 2 and "it takes running, needs_input" in ran.err


def test_a_question_shows_its_deadline_and_then_offers_no_reply(project, site, monkeypatch):
    run = project.run(NO_FILES + "steps: {a: {ask: Ship it, timeout: 1h}}").json["run"]

    def views():
        pages = [fetch(site + path).text for path in ("", f"run?run={run}")]
        return [handrail("show", run).out, handrail("runs", "--attention").out, *pages]

    assert all("eply by 2" in text and "handrail answer" in text for text in views())
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 7_200)
    for text in views():
        assert "expired" in text and "handrail answer" not in text
        assert f"handrail resume {run}" in text


@pytest.mark.damages_store
def test_a_damaged_log_hides_no_other_run(project):
    first, second = (project.run(NO_FILES + "steps: {a: {run: 'false'}}").json["run"] for _ in "ab")
    with closing(sqlite3.connect(project.home / "handrail.db")) as database, database:
        database.execute("DELETE FROM events WHERE run = ? AND seq = 3", [second])
    found = attention()
    assert found[first][0]["kind"] == "failed" and "is damaged" in found[second][0]["cause"]
