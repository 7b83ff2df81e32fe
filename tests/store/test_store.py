import json
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from runs.helpers import Latch, kill_at, steps_called
from support.harness import handrail

WRITES = """
    name: writes
    inputs: {n: {type: integer, default: 0}}
    steps:
      write: {goal: Write, tools: [read, write], done: [{run: test -e made}]}
"""
MAKES = {"write": [{"sh": "echo $HANDRAIL_RUN >> made"}]}


def listed():
    return {row["run"]: row["status"] for row in json.loads(handrail("runs", "--json").out)}


def files_of_at_most(size):
    """Stands in for a full disk, which a test could make only by mounting one."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.slow
def test_eight_processes_with_one_key_cause_one_run(project):
    project.script(MAKES)
    arguments = project.run_arguments(WRITES, "--key", "k")
    results = [project.finish(each) for each in [project.spawn(*arguments) for _ in range(8)]]
    assert [(ran.code, ran.out) for ran in results] == [(0, results[0].out)] * 8
    assert (len(project.calls()), len(listed())) == (1, 1)
    assert len(list(project.home.glob("workspaces/*/git/refs/handrail/*"))) == 1


@pytest.mark.slow
def test_eight_runs_share_a_store_and_a_repository(project):
    latch = Latch(project)
    project.script({"write": [{"sh": f"echo $HANDRAIL_RUN >> made; {latch.sh}"}]})
    arguments = project.run_arguments(WRITES)
    processes = [project.spawn(*arguments) for _ in range(8)]
    latch.reached(8)
    latch.open()
    for ran in map(project.finish, processes):
        assert ran.code == 0, ran.err
        assert handrail("diff", ran.json["run"]).out.endswith(f"+1 @@\n+{ran.json['run']}\n")
    assert (len(project.calls()), len(listed()), project.git("status", "-s")) == (8, 8, "")


def test_a_key_reports_its_run_and_refuses_other_inputs(project):
    first = project.run(WRITES, "--key", "k", script={"write": [{}]})
    again = project.run(WRITES, "--key", "k", "-i", "n=0")
    assert (again.code, again.json, "warning: the c" in again.err) == (1, first.json, False)
    edited = project.run(WRITES.replace("test -e", "test -s"), "--key", "k")
    assert (edited.json, "the contract has changed" in edited.err) == (first.json, True)
    for refused in (["k", "-i", "n=1"], ["k", "--repo", project.folder], [""]):
        assert project.run(WRITES, "--key", *refused).code == 2
    assert (len(project.calls()), len(listed())) == (first.json["usage"]["calls"], 1)


def test_a_key_takes_over_a_run_that_was_interrupted(project):
    latch = Latch(project)
    contract = f"workspace: none\nsteps:\n  a: {{goal: A}}\n  b:\n    run: {latch.sh}"
    kill_at(latch, project.spawn(*project.run_arguments(contract, "--key", "k")))
    assert (project.run(contract, "--key", "k").code, steps_called(project)) == (0, ["a"])


def test_a_home_inside_the_repository_is_in_no_snapshot(project, monkeypatch):
    monkeypatch.chdir(project.repo)
    monkeypatch.setenv("HANDRAIL_HOME", ".state")
    project.commit({"kept": ""})
    for _ in range(2):
        assert project.run("steps:\n  look: {run: ls -A > @DIR@/seen}").code == 0
        assert (project.folder / "seen").read_text().split() == [".git", "kept"]
    assert project.git("status", "-s") == ""
    monkeypatch.setenv("HANDRAIL_HOME", ".")
    assert "the repository itself" in project.run("steps:\n  look: {run: ls}").err


def test_gc_removes_only_old_runs_that_have_ended(project):
    ended = project.run(WRITES, script=MAKES).json["run"]
    waiting = project.run(WRITES + "      go: {ask: Go on}").json["run"]
    paused = project.run(WRITES + "      go: {run: [no-such-program]}").json["run"]
    assert handrail("gc").out == "Removed 0 runs.\n"
    assert ended in handrail("gc", "--older-than", "0s", "--dry-run").out
    assert (len(listed()), handrail("gc", "--older-than", "soon").code) == (3, 2)

    assert handrail("gc", "--older-than", "0s").out == "Removed 1 run.\n"
    assert listed() == {waiting: "needs_input", paused: "paused"}
    assert not [*project.home.rglob(f"*{ended}*"), *project.home.glob("workspaces/*/slots/*/work")]
    (objects,) = project.home.glob("workspaces/*/git")
    kept = subprocess.check_output(
        ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=objects
    )
    assert (ended.encode() in kept, waiting.encode() in kept) == (False, True)
    assert handrail("answer", waiting, "yes").code == 0
    assert f"+{waiting}" in handrail("diff", waiting).out


def test_gc_removes_a_run_whose_repository_is_gone(project):
    project.run(WRITES, script=MAKES)
    shutil.rmtree(project.repo)
    assert (handrail("gc", "--older-than", "0s").code, listed()) == (0, {})


def test_gc_frees_checkouts_even_if_the_store_cannot_be_opened(project):
    project.run(WRITES, script=MAKES)
    assert list(project.home.glob("workspaces/*/slots/*/work"))
    ran = project.finish(project.spawn("gc", preexec_fn=files_of_at_most(0)))
    assert (ran.code, "free space" in ran.err) == (1, True)
    assert (list(project.home.glob("workspaces/*/slots/*/work")), len(listed())) == ([], 1)
    assert "+++ b/made" in handrail("diff", "last").out


def test_a_write_that_fails_is_explained_and_harms_nothing(project):
    earlier = project.run(WRITES, script=MAKES)
    contract = "steps:\n  a: {goal: A}\n  b: {run: seq 30000}\n  c: {run: seq 30000}"
    full = files_of_at_most(400_000)
    ran = project.finish(project.spawn(*project.run_arguments(contract), preexec_fn=full))
    assert (ran.code, "Traceback" in ran.err, "free space" in ran.err) == (1, False, True)
    assert handrail("show", earlier.json["run"], "--json").json == earlier.json
    assert (handrail("resume", "last").code, steps_called(project)) == (0, ["write", "a"])


def test_a_file_that_is_no_store_is_left_as_it_is(project, request):
    request.applymarker("damages_store")
    project.run(WRITES, script=MAKES)
    path = project.home / "handrail.db"
    whole = path.read_bytes()
    for damaged in (b"x" * len(whole), whole[: len(whole) // 2]):
        path.write_bytes(damaged)
        for ran in (handrail("show", "last"), handrail("gc"), project.run(WRITES)):
            assert (ran.code, f"{path}" in ran.err, "damaged" in ran.err) == (1, True, True)
        assert path.read_bytes() == damaged


@pytest.mark.damages_store
@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE events SET body = x'7bff' WHERE run = ? AND seq = 1",
        "UPDATE events SET body = '{}' WHERE run = ? AND type = 'call_finished'",
        "DELETE FROM events WHERE run = ? AND type = 'call_finished'",
        "INSERT INTO inbox (run, body) VALUES (?, 'x')",
    ],
)
def test_a_damaged_log_stops_its_own_run_only(project, damage):
    contract = "workspace: none\nsteps: {a: {goal: A, retries: 0}}"
    sound = project.run(contract).json
    broken = project.run(contract, script={"a": [{"exit": 1}]}).json["run"]
    calls = project.calls()
    with closing(sqlite3.connect(project.home / "handrail.db")) as db, db:
        db.execute(damage, [broken])
    ran = handrail("retry", broken)
    assert (ran.code, f"run {broken} is damaged" in ran.err, project.calls()) == (1, True, calls)
    assert handrail("show", sound["run"], "--json").json == sound
    assert handrail("gc", "--older-than", "0s").code == 0
    assert sound["run"] not in listed()


@pytest.mark.damages_store
def test_a_store_of_a_later_format_is_refused(project):
    handrail("runs")
    with closing(sqlite3.connect(project.home / "handrail.db")) as db, db:
        db.execute("UPDATE meta SET value = '99' WHERE name = 'format'")
    ran = project.run(WRITES)
    assert (ran.code, "upgrade Handrail" in ran.err, project.calls()) == (1, True, [])
