"""Each command, from a machine that has seen nothing of the run."""

import json
import re
import shutil
import subprocess
import urllib.request
from http.cookiejar import CookieJar

import pytest
from engines.helpers import FIX, applied, fixing, until
from runs.helpers import Latch, alive, lines, steps_called
from support.harness import handrail, wait_for

pytestmark = pytest.mark.server
ASKING = "steps:\n  go: {ask: Go?, output: {ok: boolean}}\n  fix: {goal: Fix, retries: 0}"


def refs(fleet, run):
    argv = ["git", "-C", fleet.cluster.remote, "for-each-ref", "--format=%(refname)"]
    names = subprocess.check_output(argv, text=True).split()
    assert all(name.startswith("refs/handrail/") for name in names)
    return [name for name in names if name.startswith(f"refs/handrail/{run}/")]


def test_a_run_needs_nothing_of_the_machine_that_submitted_it(project, fleet, move, monkeypatch):
    project.commit({"kept": ""})
    (project.repo / "draft").write_text("uncommitted\n")
    project.script({"fix": [{"sh": "cp draft fixed"}]})
    ran = handrail(*(a for a in project.run_arguments(FIX, "--detach") if a != "--json"))
    assert (ran.code, "uncommitted" in ran.err) == (0, True)
    assert re.fullmatch(r"[0-9a-f]{12}\n", ran.out)
    run, clone = ran.out.strip(), project.repo.rename(project.folder / "clone")
    shutil.rmtree(project.home)
    move()
    fleet.worker()
    until("succeeded", run)
    assert not project.repo.exists()

    for command, shown in (
        (["runs"], run),
        (["show", run], "succeeded"),
        (["show", run, "fix"], "+uncommitted"),
        (["events", run, "--follow"], '"call_finished"'),
        (["diff", run], "+uncommitted"),
        (["relay"], "1/1"),
        (["metrics"], "handrail_"),
        (["apply", run, "--repo", clone], "A fixed"),
    ):
        move()
        ran = handrail(*command)
        assert (ran.code, shown in ran.out) == (0, True), (command, ran)
    assert (clone / "fixed").read_text() == "uncommitted\n"
    assert handrail("replay", run).code == 0

    url = project.spawn("ui").stdout.readline().strip()
    no_proxy, cookies = urllib.request.ProxyHandler({}), CookieJar()
    browser = urllib.request.build_opener(no_proxy, urllib.request.HTTPCookieProcessor(cookies))
    with browser.open(url) as page:
        assert run in page.read().decode()

    assert refs(fleet, run)
    move()
    with monkeypatch.context() as patch:
        patch.delenv("HANDRAIL_REMOTE")
        assert "--remote" in handrail("diff", run).err
        assert handrail("gc", "--older-than", "0s").out == "Removed 0 runs.\n"
    assert (handrail("gc", "--older-than", "0s").out, refs(fleet, run)) == ("Removed 1 run.\n", [])


def test_answer_retry_and_resume(project, fleet, move):
    fleet.worker()
    script = {"fix": [{"answer": {"status": "failed"}}, {}]}
    assert project.run(f"budget: {{calls: 1}}\n{ASKING}", script=script).code == 3
    for command, code, calls in (
        (["answer", "last", "true"], 1, 1),
        (["retry", "last"], 3, 1),
        (["resume", "last", "--budget", "calls=2"], 0, 2),
    ):
        move()
        assert (handrail(*command).code, len(project.calls())) == (code, calls)


def test_a_detached_answer_prints_the_id_and_not_the_old_question(project, fleet):
    worker = fleet.worker()
    run = project.run(ASKING).json["run"]
    worker.terminate()
    worker.wait(90)
    ran = handrail("answer", run, "true", "--detach")
    assert (ran.code, ran.out, project.calls()) == (0, f"{run}\n", [])
    assert any("No worker is listening" in line for line in project.spawn("resume", run).stderr)
    fleet.worker()
    until("succeeded")


def test_cancel_stops_calls_in_flight_and_those_that_wait_for_a_slot(project, fleet, move):
    latch = Latch(project)
    fleet.worker(1)
    contract = """
        steps:
          book: {run: "true", compensate: {run: echo undo >> @DIR@/undone}}
          each: {for_each: [a, b, c], steps: {work: {goal: Work}}}
    """
    project.run(contract, "--detach", script={"*": [{"sh": latch.sh}]})
    pids = latch.reached()
    move()
    ran = handrail("cancel", "last", "--json")
    assert (ran.code, ran.json["status"], alive(pids)) == (1, "cancelled", [])
    assert (len(project.calls()), lines(project.folder / "undone")) == (1, ["undo"])


def test_an_audit_is_run_by_the_workers_and_reported_where_it_is_asked_for(project, fleet, move):
    risky = "def f(x):\n    try:\n        return x()\n    except:\n        pass\n"
    project.commit(
        {
            f"{name}/{file}": text
            for name in "ab"
            for file, text in (("pyproject.toml", f'[project]\nname = "{name}"\n'), ("m.py", risky))
        }
    )
    worker = fleet.worker()
    first = handrail("audit", project.repo)
    project.repo.rename(project.folder / "gone")
    move()
    second = handrail("resume", handrail("runs", "--json").json[0]["run"])
    reports = [re.search(r"Report: (.*)", ran.out)[1] for ran in (first, second)]
    with open(reports[0]) as one, open(reports[1]) as other:
        assert "a/m.py" in (text := one.read()) and other.read() == text
    assert (first.code, second.code, reports[0] != reports[1]) == (0, 0, True)
    assert worker.log.read_text().count("call_finished") == 2


def test_the_relay_learns_from_every_machine(project, fleet, move):
    command = project.agent.removeprefix("command:")
    contract = f"""
        workspace: none
        agents:
          bad: {{provider: command, run: "echo >> @DIR@/bad; echo no JSON"}}
          good: {{provider: command, run: {json.dumps(command)}}}
        roles: {{coder: {{agent: [bad, good], routing: learned, tools: []}}}}
        steps: {{fix: {{role: coder, goal: Fix, retries: 0}}}}
    """
    codes = []
    while 0 not in codes and len(codes) < 6:
        move()
        worker = fleet.worker()
        codes.append(project.run(contract).code)
        worker.terminate()
        worker.wait(90)
    assert (codes[0], codes[-1], steps_called(project)) == (1, 0, ["fix"])


def test_a_worker_keeps_no_python_agent_from_an_earlier_run(project, fleet):
    fleet.worker(VERDICT="success")
    contract = """
        workspace: none
        agents: {judge: {provider: python, call: "judge:answer"}}
        steps: {check: {agent: judge, goal: Judge, tools: [], retries: 0}}
    """
    module = project.folder / "judge.py"
    for status, code in (("os.environ['VERDICT']", 0), ("'failed'", 1)):
        module.write_text(f"import os\ndef answer(_):\n    return {{'status': {status}}}\n")
        assert project.run(contract).code == code
    module.unlink()
    assert project.run(contract).json["error"]["code"] == "startup_failed"


def test_with_no_worker_listening_it_says_so_and_waits(project, fleet):
    project.script(fixing())
    submitter = project.spawn(*project.run_arguments(FIX))
    said = f'No worker is listening on the task queue "{fleet.name}"'
    assert any(said in line for line in submitter.stderr)
    fleet.worker()
    assert (project.finish(submitter).code, applied(project)) == (0, "again\n")
    assert "No worker" not in project.run(FIX, "--detach").err


def test_a_question_expires_with_nobody_following(project, fleet):
    fleet.worker()
    project.run("workspace: none\nsteps:\n  go: {ask: Go?, timeout: 2s}", "--detach")
    assert until("failed").steps["go"]["status"] == "failed"


def test_the_local_engine_shares_one_history_and_one_holder(project, fleet, move, monkeypatch):
    monkeypatch.delenv("HANDRAIL_ENGINE")
    latch = Latch(project)
    project.script(fixing(latch))
    holder = project.spawn(*project.run_arguments(FIX))
    latch.reached()
    move()
    refused = handrail("resume", "last")
    assert (refused.code, "another process holds" in refused.err) == (2, True)
    holder.kill()
    until("interrupted")
    assert handrail("resume", "last").code == 0
    assert (steps_called(project), applied(project)) == (["plan", "fix", "fix"], "again\n")
    wait_for(lambda: not alive(latch.reached()))
