"""What needs a person, on the terminal and on the first page."""

import json
import re
import shlex
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from support import shop
from support.harness import COMMAND, handrail, wait_for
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
    assert re.search("slow +interrupted", handrail("show", died).out)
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


def test_what_has_been_dealt_with_leaves_the_list(project, site):
    contract = "defaults: {retries: 0}\nsteps: {a: {run: touch a}, b: {run: test -e @DIR@/ok}}"
    rerun, cancelled, taken, stays = (project.run(contract).json["run"] for _ in range(4))
    lanes = "{for_each: [x], max_failure_rate: 1, steps: {w: {run: exit 4}}}"
    asks = project.contract(NO_FILES + f"steps: {{e: {lanes}, a: {{ask: Go on}}}}", "asks.yaml")
    waits = project.run(asks).json["run"]

    def listed():
        page = fetch(site).html.partition('id="runs"')[0]
        assert set(re.findall(r'id="a(\w{12})"', page)) == set(attention())
        return set(attention())

    assert listed() == {rerun, cancelled, taken, stays, waits}
    again = handrail("rerun", rerun, "--json").json["run"]
    assert f"Run {again} has taken its place." in handrail("show", rerun).out
    for run in (cancelled, waits):
        handrail("cancel", run)
    assert handrail("apply", taken, "--partial").code == 0
    assert listed() == {again, stays}

    assert handrail("retry", cancelled).code == 1
    (project.folder / "ok").touch()
    assert handrail("rerun", again).code == 0
    assert listed() == {cancelled, stays}


def test_a_failed_compensation_stays_whatever_is_dismissed(project):
    steps = "steps: {pay: {run: 'true', compensate: {run: 'false'}}, ship: {run: 'false'}}"
    run = project.run(NO_FILES + steps).json["run"]
    handrail("cancel", run)
    assert [each["step"] for each in attention()[run]] == ["pay:compensate"]


def test_a_verdict_that_was_asked_for_needs_nobody(project):
    shop.start(project)
    (project.repo / "notes.txt").write_text("No test shows this.")
    assert handrail("prove", "--test", shop.TEST).code == 3
    assert attention() == {} and "handrail retry" not in handrail("show", "last").out


def test_a_failed_commands_cause_ends_with_its_last_complaint(project):
    run = project.run(
        NO_FILES + "steps: {a: {run: 'echo early >&2; echo No such table >&2; echo bye; exit 4'}}"
    ).json["run"]
    assert attention()[run][0]["cause"] == "the command exited with 4: No such table"
    gated = "steps: {a: {run: 'true', done: [{run: 'echo No such row >&2; exit 4'}]}}"
    run = project.run(NO_FILES + gated).json["run"]
    assert attention()[run][0]["cause"].endswith("(last line: No such row)")


def test_a_shown_reply_answers_its_own_question_and_a_placeholder_answers_none(project):
    run = project.run(
        NO_FILES + "steps:\n"
        "  a: {ask: Ship it, output: {ok: boolean}}\n"
        "  b: {ask: Bill it, output: {ok: boolean}}\n"
        "  c: {ask: Why}"
    ).json["run"]

    def paste(line):
        subprocess.run(["sh", "-c", line.replace("handrail", shlex.join(COMMAND), 1)], check=False)
        (waiting,) = attention().get(run, [{"step": None}])
        return waiting["step"]

    yes, no = attention()[run][0]["commands"]
    assert (yes, no) == tuple(f"handrail answer {run} {r} --step a" for r in ("true", "false"))
    assert [paste(yes), paste(yes)] == ["b", "b"]
    assert paste(attention()[run][0]["commands"][1]) == "c"
    (line,) = attention()[run][0]["commands"]
    assert [paste(line), paste(line.replace("<reply>", "'It is late'"))] == ["c", None]


@pytest.mark.slow
def test_a_failed_ticket_leaves_the_list_when_a_later_night_takes_it_on(project):
    shop.start(project)
    project.script({"*": [{"answer": {"status": "failed", "summary": "Cannot."}}]})

    def night(**tasks):
        tickets = json.dumps([{"id": id, "task": task} for id, task in tasks.items()])
        return project.run("backlog", "-i", f"tickets={tickets}", "-i", "test=true").json["run"]

    first = night(a="Add tax", b="Add tips")
    second = night(a="Add tax\n\nIt is 20%.", b="Another ticket with that id")
    lanes = {run: sorted(each["lane"] for each in found) for run, found in attention().items()}
    assert lanes == {first: ["each[b]"], second: ["each[a]", "each[b]"]}
    assert attention()[first][0]["commands"][-1] == f"handrail retry {first} --lane 'each[b]'"


def test_a_shown_reply_does_not_answer_an_agents_next_question(project):
    def asks(question):
        request = {"question": question, "options": ["yes", "no"]}
        return {"answer": {"status": "needs_input", "clarification_request": request}}

    script = {"a": [asks("Keep it?"), asks("Drop the table?"), {}]}
    run = project.run(NO_FILES + "steps: {a: {goal: A, tools: []}}", script=script).json["run"]
    yes = shlex.split(attention()[run][0]["commands"][0])[1:]
    assert handrail(*yes).code == 3
    again = handrail(*yes)
    assert again.code == 2 and "another question" in again.err and len(project.calls()) == 2
    assert handrail(*shlex.split(attention()[run][0]["commands"][1])[1:]).code == 0
