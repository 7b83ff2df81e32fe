"""Whatever dies, the run ends whole."""

import signal

import pytest
from engines.helpers import FIX, applied, fixing, until
from runs.helpers import Latch, alive, lines, logged, steps_called
from support.harness import handrail, wait_for

from handrail.store.jobs import LOST_SECONDS

pytestmark = pytest.mark.server


@pytest.fixture
def held(project, fleet):
    """A run whose second step is in mid-call: the latch, the one worker, and the submitter."""
    latch, worker = Latch(project), fleet.worker()
    project.script(fixing(latch))
    submitter = project.spawn(*project.run_arguments(FIX))
    latch.reached()
    return latch, worker, submitter


def test_a_killed_workers_call_is_redone_elsewhere_and_spends_no_retry(project, fleet, held):
    latch, worker, submitter = held
    fleet.worker()
    worker.kill()
    ran = project.finish(submitter)
    assert (ran.code, ran.json["usage"]["calls"]) == (0, 3)
    assert (steps_called(project), applied(project)) == (["plan", "fix", "fix"], "again\n")
    assert not alive(latch.reached())


def test_a_frozen_workers_late_outcome_is_ignored(project, fleet, held):
    latch, worker, submitter = held
    fleet.worker()
    worker.send_signal(signal.SIGSTOP)
    latch.open()  # its agent goes on, and answers
    assert project.finish(submitter).code == 0
    log, evidence = project.events(), fleet.sql("SELECT count(*) FROM handrail.evidence")
    worker.send_signal(signal.SIGCONT)
    wait_for(lambda: "too late" in worker.log.read_text())
    worker.terminate()
    assert worker.wait(90) == 0
    assert (project.events(), fleet.sql("SELECT count(*) FROM handrail.evidence")) == (
        log,
        evidence,
    )
    assert fleet.sql("SELECT * FROM handrail.inbox") == []
    assert (steps_called(project), applied(project)) == (["plan", "fix", "fix"], "again\n")


def test_a_once_command_on_a_killed_worker_is_not_restarted(project, fleet):
    latch, worker = Latch(project), fleet.worker()
    contract = f"steps:\n  pay:\n    once: true\n    run: echo >> @DIR@/paid; {latch.sh}"
    submitter = project.spawn(*project.run_arguments(contract))
    latch.reached()
    fleet.worker()
    worker.kill()
    ran = project.finish(submitter)
    assert (ran.code, ran.json["questions"][0]["options"]) == (3, ["done", "rerun", "fail"])
    assert (handrail("answer", "last", "done").code, len(lines(project.folder / "paid"))) == (0, 1)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130)])
def test_the_run_goes_on_without_its_submitter(project, held, number, code):
    latch, _, submitter = held
    submitter.send_signal(number)
    ran = project.finish(submitter)
    assert (ran.code, "goes on without" in ran.err) == (code, code == 130)
    assert handrail("show", "last", "--json").json["status"] == "running"
    latch.open()
    until("succeeded")
    assert (steps_called(project), applied(project)) == (["plan", "fix"], "first\n")


def test_an_answer_given_while_temporal_is_down_is_kept(project, cluster, held):
    latch, worker, submitter = held
    cluster.kill_temporal()
    try:
        latch.open()
        wait_for(lambda: worker.log.read_text().count("call_finished") == 2)
    finally:
        cluster.start_temporal()
    assert project.finish(submitter).code == 0
    assert (steps_called(project), applied(project)) == (["plan", "fix"], "first\n")


def test_a_call_outlasts_an_outage_of_temporal(project, cluster, held):
    latch, _, submitter = held
    cluster.kill_temporal()
    try:
        assert any("goes on when it is back" in line for line in submitter.stderr)
    finally:
        cluster.start_temporal()
    latch.open()
    assert project.finish(submitter).code == 0
    assert (steps_called(project), applied(project)) == (["plan", "fix"], "first\n")


def test_an_answer_given_while_postgres_is_down_is_kept(project, cluster, held):
    latch, _, submitter = held
    cluster.stop_postgres()
    try:
        latch.open()
        wait_for(lambda: not alive(latch.reached()))
    finally:
        cluster.start_postgres()
    assert project.finish(submitter).code == 0
    assert (steps_called(project), applied(project)) == (["plan", "fix"], "first\n")


def test_a_store_that_stalls_makes_no_worker_look_lost(project, fleet):
    latch = Latch(project)
    fleet.worker(2), fleet.worker(2)
    project.script({"*": [{"sh": latch.sh}]})
    contract = "workspace: none\nsteps:\n  each: {for_each: [a, b, c, d], steps: {w: {goal: Work}}}"
    submitter = project.spawn(*project.run_arguments(contract))
    latch.reached(4)
    fleet.sql(f"BEGIN; LOCK handrail.jobs; SELECT pg_sleep({LOST_SECONDS + 3}); COMMIT")
    silent = "SELECT 1 FROM handrail.jobs WHERE seen < now() - interval '10s'"
    wait_for(lambda: not fleet.sql(silent))
    latch.open()
    assert (project.finish(submitter).code, len(project.calls())) == (0, 4)


def test_an_answer_given_while_the_remote_is_down_is_kept(project, fleet):
    remote, refusals = project.folder / "remote.git", project.folder / "refusals"
    project.git("init", "-q", "--bare", remote)
    fleet.worker(HANDRAIL_REMOTE=str(remote))
    hook = project.folder / "pre-receive"
    hook.write_text(f"#!/bin/sh\necho >> {refusals}; test $(wc -l < {refusals}) -gt 4\n")
    hook.chmod(0o755)
    script = {"fix": [{"sh": f"cp {hook} {remote}/hooks; echo done > fixed"}]}
    ran = project.run(FIX, "--remote", remote, script=script)
    assert (ran.code, steps_called(project), len(lines(refusals))) == (0, ["plan", "fix"], 5)


def test_a_terminated_workflow_is_started_again_from_the_log(project, fleet):
    fleet.worker()
    run = project.run("steps:\n  go: {ask: Go?, output: {ok: boolean}}\n  fix: {goal: Fix}")
    id = f"handrail-{run.json['run']}"
    fleet.cluster.ask(lambda client: client.get_workflow_handle(id).terminate())
    assert (handrail("answer", "last", "true").code, steps_called(project)) == (0, ["fix"])


def test_a_terminated_batch_is_delivered_again(project, fleet):
    latch = Latch(project)
    fleet.worker(1)
    project.script({"*": [{"sh": latch.sh}]})
    contract = "workspace: none\nsteps:\n  each: {for_each: [a, b, c], steps: {w: {goal: Work}}}"
    run = project.run(contract, "--detach").json["run"]
    latch.reached()

    async def terminate(client):
        found = [
            w async for w in client.list_workflows(f"WorkflowId STARTS_WITH 'handrail-{run}-'")
        ]
        return [await client.get_workflow_handle(each.id).terminate() for each in found]

    wait_for(lambda: fleet.cluster.ask(terminate))
    latch.open()
    assert project.finish(project.spawn("resume", run)).code == 0
    assert sorted(call["item"] for call in project.calls()) == ["a", "b", "c"]


@pytest.mark.parametrize(("signals", "text"), [(1, "first\n"), (2, "again\n")])
def test_a_worker_that_is_told_to_leave_finishes_its_call_unless_told_twice(
    project, fleet, held, signals, text
):
    latch, worker, submitter = held
    fleet.worker()
    for said in ("Leaving when", "Stopping the work")[:signals]:
        worker.terminate()
        wait_for(lambda: said in worker.log.read_text())  # noqa: B023
    if signals == 1:
        latch.open()
    assert (worker.wait(90), project.finish(submitter).code, applied(project)) == (0, 0, text)
    assert (len(project.calls("fix")), len(logged(project, "lost"))) == (signals, signals - 1)
