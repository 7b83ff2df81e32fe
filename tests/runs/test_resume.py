import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from runs.helpers import Latch, alive, kill_at, lines, stat, steps_called
from support.harness import handrail

TWO_STEPS = """
    name: two
    version: 3
    steps:
      first: {goal: Begin, tools: [read, write]}
      second: {goal: Go on, tools: [read, write], retries: 0}
"""


@pytest.mark.parametrize("stop", ["SIGKILL", "Ctrl-C", "SIGTERM", "hang-up"])
@pytest.mark.slow
def test_a_signal_costs_only_the_call_in_flight(project, terminal, stop):
    latch = Latch(project)
    half_done = {"sh": f"echo half > half; echo half >> one; {latch.sh}"}
    project.script(
        {"first": [{"write": {"one": "1\n"}}], "second": [half_done, {"write": {"two": "2\n"}}]}
    )
    process = terminal.start(*project.run_arguments(TWO_STEPS))
    pids = latch.reached()
    if stop == "Ctrl-C":
        terminal.type_at("", "\x03")
    elif stop == "hang-up":
        terminal.close()
    else:
        process.send_signal(signal.Signals[stop])
    stopped = project.finish(process)
    if stop != "SIGKILL":
        assert (stopped.code, stopped.json["status"], alive(pids)) == (130, "interrupted", [])
    assert f"handrail resume {project.calls()[0]['correlation_id']}" in handrail("show", "last").out

    ran = handrail("resume", "last", "--json")
    assert (ran.code, ran.json["usage"]["calls"], alive(pids)) == (0, 3, [])
    assert steps_called(project) == ["first", "second", "second"]
    handrail("apply", "last")
    assert {f.name: f.read_text() for f in project.repo.glob("[!.]*")} == {
        "one": "1\n",
        "two": "2\n",
    }


def test_a_signal_is_heard_even_if_it_is_handled_late(project, monkeypatch):
    """On a busy machine, a handler can end after the wait that it broke into was due to."""
    slow_handlers = """
        import signal, sys, time
        from handrail.cli.main import main

        def slowed(handler):
            return lambda *arguments: (time.sleep(0.3), handler(*arguments))

        install = signal.signal
        signal.signal = lambda number, to: install(number, slowed(to) if callable(to) else to)
        sys.exit(main())
    """
    monkeypatch.setattr("support.harness.COMMAND", [sys.executable, "-c", dedent(slow_handlers)])
    latch = Latch(project)
    project.script({"first": [{"sh": latch.sh}]})
    process = project.spawn(*project.run_arguments(TWO_STEPS))
    pids = latch.reached()
    process.send_signal(signal.SIGTERM)
    stopped = project.finish(process, seconds=60)
    assert (stopped.code, stopped.json["status"], alive(pids)) == (130, "interrupted", [])


def test_orphans_whose_supervisor_is_stuck_are_ended_before_work_is_redone(project):
    latch, seen = Latch(project), project.folder / "seen"
    look = f"for p in $(cat {latch.path}.pids); do cut -d' ' -f3 /proc/$p/stat; done > {seen}; :"
    project.script({"first": [{"sh": latch.sh}, {"sh": look}]})
    process = project.spawn(*project.run_arguments(TWO_STEPS))
    pids = latch.reached()
    supervisor = int(stat(pids[1])[3])  # it leads the agent's session
    os.kill(supervisor, signal.SIGSTOP)
    process.kill()
    process.wait()
    assert alive(pids) == pids

    assert handrail("resume", "last").code == 0
    assert set(seen.read_text().split()) <= {"Z"}
    assert alive([supervisor, *pids]) == []


def test_a_crash_in_a_gate_repeats_that_gate_and_not_the_call(project):
    latch = Latch(project)
    contract = f"""
        steps:
          fix:
            goal: Fix
            tools: [read, write]
            retries: 0
            done:
              - run: echo first >> @DIR@/gates
              - run: echo second >> @DIR@/gates; test ! -e junk && touch junk && {latch.sh} && cat a
    """
    project.script({"fix": [{"write": {"a": "paid for\n"}}]})
    kill_at(latch, project.spawn(*project.run_arguments(contract)))
    assert handrail("gc", "--older-than", "0s").out == "Removed 0 runs.\n"

    assert handrail("resume", "last").code == 0
    assert steps_called(project) == ["fix"]
    assert lines(project.folder / "gates") == ["first", "second", "second"]
    assert "+paid for" in handrail("diff", "last").out


def test_one_process_holds_a_run_and_other_runs_go_on(project):
    latch = Latch(project)
    project.script({"first": [{"sh": latch.sh}, {}]})
    process = project.spawn(*project.run_arguments(TWO_STEPS))
    pids, run = latch.reached(), project.calls()[0]["correlation_id"]

    refused = handrail("resume", run)
    assert (refused.code, "another process holds" in refused.err) == (2, True)
    assert handrail("retry", run).code == 2
    assert project.run(TWO_STEPS).code == 0
    assert handrail("gc", "--older-than", "0s").out == "Removed 1 run.\n"
    assert alive(pids) == pids
    latch.open()
    assert project.finish(process).json["usage"]["calls"] == 2


def test_a_run_goes_on_under_its_stored_contract(project):
    (project.folder / "shape.json").write_text('{"type": "object", "required": ["n"]}')
    contract = """
        name: stored
        version: 3
        steps:
          go: {ask: "Go on?", output: {ok: boolean}}
          work: {goal: The old goal, output_schema: shape.json, done: [{run: "false"}], retries: 0}
    """
    waiting = project.run(contract, script={"work": [{"answer": {"n": 1}}]}).json
    project.contract("{name: other, steps: {work: {goal: The new goal}}}")
    (project.folder / "shape.json").unlink()

    ran = handrail("answer", "last", "true", "--json")
    assert ran.error.startswith("eval_error: gate_failed")
    (call,) = project.calls()
    assert (call["goal"], "n" in call["output_schema"]["required"]) == ("The old goal", True)
    named = (waiting["run"], {"name": "stored", "version": 3, "hash": waiting["contract"]["hash"]})
    assert (call["correlation_id"], call["contract"]) == named
    assert all((event["run"], event["contract"]) == named for event in project.events())


def test_resuming_a_run_that_has_ended_does_nothing(project):
    project.run(TWO_STEPS)
    before = project.events()
    assert (handrail("resume", "last").code, handrail("cancel", "last").code) == (0, 0)
    assert (project.events(), len(project.calls())) == (before, 2)


@pytest.mark.slow
def test_a_sample_of_seeded_crashes():
    """Without `disk`, which needs a right that a container may lack."""
    sweep = [sys.executable, Path(__file__).with_name("crashes.py"), "--faults", "200"]
    ran = subprocess.run([*sweep, "--kinds", "kill", "git", "supervisor"], capture_output=True)
    assert ran.returncode == 0, (ran.stdout + ran.stderr).decode()
    assert json.loads(ran.stdout.splitlines()[-1])["faults"] >= 200
