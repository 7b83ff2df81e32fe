"""Whatever fails after an answer has arrived, the agent is not called again."""

import os
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest
from runs.helpers import Latch
from support.harness import handrail, wait_for

KEPT = "runs/*/answers/*.json"
WRITES = "steps:\n  write: {goal: Write, tools: [read, write], done: [{run: test -e made}]}"


@pytest.fixture
def faulty_git(project, monkeypatch):
    """Once the agent has worked, git runs some shell text before it writes a tree."""
    project.commit({"old": "old\n"})
    project.script({"write": [{"sh": f"echo new > made; rm old; touch {project.folder}/worked"}]})

    def install(script):
        (folder := project.folder / "bin").mkdir()
        (folder / "git").write_text(
            f'#!/bin/sh\ncase "$*" in *write-tree*) if [ -e {project.folder}/worked ]; then\n'
            f'{script}\nfi;; esac\nexec {shutil.which("git")} "$@"\n'
        )
        (folder / "git").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    return install


def assert_whole_and_paid_once(project, ran):
    assert (ran.code, len(project.calls())) == (0, 1), ran.err
    patch = handrail("diff", "last").out
    assert ("+new\n" in patch, "-old\n" in patch) == (True, True)
    assert not list(project.home.glob("runs/*/answers/*.files"))


def test_a_git_that_dies_is_run_again(project, faulty_git):
    faulty_git(f'rm {project.folder}/worked; touch "$GIT_INDEX_FILE.lock"; kill -9 $$')
    assert_whole_and_paid_once(project, project.run(WRITES))


@pytest.mark.slow
def test_a_lasting_fault_pauses_the_run_with_its_answer(project, faulty_git):
    faulty_git("echo 'fatal: bad config' >&2; exit 128")
    paused = project.run(WRITES)
    assert paused.json["status"] == "paused"
    assert "answer is kept" in paused.json["error"]["detail"]
    assert handrail("resume", "last", "--json").json["status"] == "paused"
    (project.folder / "worked").unlink()
    assert_whole_and_paid_once(project, handrail("resume", "last"))


def test_deleting_the_kept_files_calls_the_agent_anew(project, faulty_git):
    faulty_git("exit 128")
    shutil.rmtree(project.run(WRITES).json["error"]["detail"].rpartition(": ")[2])
    (project.folder / "bin/git").unlink()
    assert (handrail("resume", "last").code, len(project.calls())) == (0, 2)


def test_a_kill_while_the_files_are_frozen(project, faulty_git):
    faulty_git(f"rm {project.folder}/worked; kill -9 $PPID")
    assert project.finish(project.spawn(*project.run_arguments(WRITES))).code == -9
    assert_whole_and_paid_once(project, handrail("resume", "last"))


@pytest.mark.slow
def test_a_locked_store_is_waited_for_and_a_kill_meanwhile_loses_nothing(project):
    latch = Latch(project)
    project.commit({"old": "old\n"})
    project.script({"write": [{"sh": f"echo new > made; rm old; {latch.sh}"}]})
    process = project.spawn(*project.run_arguments(WRITES))
    latch.reached()
    with closing(sqlite3.connect(project.home / "handrail.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        latch.open()
        assert any("Ctrl-Z" in line for line in process.stderr)
        wait_for(lambda: any("+new" in each.read_text() for each in project.home.glob(KEPT)))
        process.kill()
        process.wait()
    assert_whole_and_paid_once(project, handrail("resume", "last"))


def test_a_rejected_answer_is_not_given_again(project):
    ran = project.run(WRITES, script={"write": [{}]})
    assert len(project.calls()) == ran.json["usage"]["calls"] > 1
    project.script({"write": [{"sh": "touch made"}]})
    assert handrail("retry", "last").code == 0


def test_lanes_stay_within_a_hard_limit_on_open_files(project):
    contract = """
        steps:
          each:
            for_each: range(6) | list
            concurrency: 6
            steps: {look: {goal: Look, tools: [read]}}
    """
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 64))}
    ran = project.finish(project.spawn(*project.run_arguments(contract), **few))
    assert (ran.code, len(project.calls())) == (0, 6), ran.err


@pytest.mark.parametrize("closed", ["its reader", "stdout", "all three"])
@pytest.mark.slow
def test_closed_streams_change_nothing(project, closed):
    project.script({"write": [{"sh": "touch made"}]})
    fds = {"its reader": [], "stdout": [1], "all three": [0, 1, 2]}[closed]
    arguments = project.run_arguments(WRITES, "--apply")
    process = project.spawn(*arguments, preexec_fn=lambda: [os.close(fd) for fd in fds])
    process.stdout.close()
    assert "Traceback" not in process.stderr.read()
    assert (process.wait(), (project.repo / "made").exists()) == (0, True)


def test_a_killed_supervisor_is_no_verdict_on_its_command(project):
    kill_it_once = "mkdir @DIR@/struck && kill -9 $PPID && sleep 60; echo done >> made"
    ran = project.run(f"steps:\n  make: {{run: '{kill_it_once}', retries: 0}}")
    assert ran.code == 0, ran.err
    assert handrail("diff", "last").out.count("+done") == 1
