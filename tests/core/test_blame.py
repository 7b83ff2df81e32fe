"""A gate's failure is laid on the change only when it is the change's."""

import shlex
import signal
import socket
import sys

import pytest
from support.harness import handrail, wait_for

from handrail.effects.disturbance import disturbance
from handrail.system.process import Finished

TRIES = {"work": [{"write": {"a": "1"}}, {"write": {"a": "2"}}]}


def gated(project, script, keys="", retries=1):
    """Each run of the gate adds to `runs` what the file `a` holds."""
    noting = f"echo $(cat a) >> {project.folder}/runs\n"
    project.commit({"a": "0", "gate.sh": noting + script, ".gitignore": "*.env\n.venv\n"})
    step = f"goal: Work, tools: [read, write], retries: {retries}"
    return f"steps:\n  work: {{{step}, done: [{{run: sh gate.sh, {keys}}}]}}\n"


def runs(project):
    return (project.folder / "runs").read_text().split()


def test_a_gate_that_was_red_already_says_what_the_checkout_lacks(project, monkeypatch):
    monkeypatch.setenv("APP_MODE", "test")
    script = 'grep -q 0 a && echo "FAILED a"; echo "no db.env or APP_MODE in $$ ms"; exit 1'
    contract = gated(project, script)
    for name in ("a.env", "db.env"):
        (project.repo / name).touch()
    hint = project.run(contract, script=TRIES).json["error"]["hint"]
    assert "already failed" in hint and "--copy db.env" in hint and "--pass-env APP_MODE" in hint
    assert project.calls()[1]["feedback"][-1]["hint"] == hint
    assert "already failed" in handrail("show", "last", "work").out
    assert runs(project) == ["1", "0", "2"]


@pytest.mark.parametrize("script", ["grep -q 0 a", 'echo "got $(cat a)"; exit 1'])
def test_a_new_failure_gets_no_excuse(project, script):
    ran = project.run(gated(project, script, retries=0), script=TRIES)
    assert ran.json["error"]["hint"] == "it exited with 1, not 0"


def test_a_missing_program_is_looked_for_among_the_ignored(project):
    contract = gated(project, ".venv/bin/pytest")
    (project.repo / ".venv").mkdir()
    (project.repo / ".venv/pyvenv.cfg").touch()
    ran = project.run(contract, script=TRIES)
    assert ran.code == 3 and "--copy .venv" in ran.json["error"]["hint"]


@pytest.mark.parametrize("victim", ["$$", "$PPID"])
def test_a_killed_gate_runs_again_and_costs_no_call(project, victim):
    script = f"if mkdir {project.folder}/once; then kill -9 {victim}; exit 1; fi"
    contract = gated(project, script).replace("sh gate.sh", "[sh, gate.sh]")
    assert project.run(contract, script=TRIES).code == 0
    assert runs(project) == ["1", "1"] and len(project.calls()) == 1


def test_a_change_that_gets_its_gate_killed_is_refused(project):
    assert project.run(gated(project, "! grep -q 1 a || kill -9 $$"), script=TRIES).code == 0
    assert runs(project) == ["1", "1", "0", "2"]


def listening(port):
    code = f"import socket; socket.create_server(('127.0.0.1', {port}))"
    return shlex.join([sys.executable, "-IS", "-c", code])


@pytest.mark.slow
def test_a_port_that_a_stranger_holds_pauses_the_run_and_keeps_the_work(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        ran = project.run(gated(project, listening(server.getsockname()[1])), script=TRIES)
    assert ran.code == 3 and "gate_port_taken" in ran.err
    assert handrail("resume", "last").code == 0 and len(project.calls()) == 1


def lanes(gate):
    return f"""
        steps:
          each:
            for_each: [a, b, c]
            steps:
              work: {{goal: Work, retries: 0, done: [{gate}]}}
    """


def test_lanes_that_share_a_port_each_get_it_alone(project):
    # All start before one fails, since a gate that waits to run alone keeps newcomers out.
    meet = 'echo >> "$1/met"; until [ $(wc -l < "$1/met") -ge 3 ]; do sleep 0.02; done'
    # The first to hold the port keeps it until both others have failed on it.
    hold = 'until [ $(wc -l < "$1/refused") -ge 2 ]; do sleep 0.02; done'
    script = f"""{meet}
        mkdir "$1/port" || {{ echo >> "$1/refused"; echo EADDRINUSE; exit 1; }}
        {hold}; rmdir "$1/port" """
    project.commit({"gate.sh": script})
    (project.folder / "refused").touch()
    assert project.run(lanes("{run: sh gate.sh @DIR@}")).code == 0
    assert len(project.calls()) == 3 and (project.folder / "refused").read_text() == "\n\n"


def test_exclusive_gates_never_overlap(project):
    gate = "{run: mkdir @DIR@/held && sleep 0.1 && rmdir @DIR@/held, exclusive: true}"
    assert project.run(lanes(gate)).code == 0


def test_a_run_stopped_in_an_exclusive_gate_fails_no_other(project, monkeypatch):
    gate = "touch @DIR@/$HANDRAIL_RUN.in; until [ -e @DIR@/go ]; do sleep 0.02; done"
    contract = f'steps:\n  a: {{goal: A, done: [{{run: "{gate}", exclusive: true}}]}}'
    first = project.spawn(*project.run_arguments(contract))
    wait_for(lambda: list(project.folder.glob("*.in")))
    first.send_signal(signal.SIGSTOP)
    (project.folder / "go").touch()
    inside = []

    def go_on(_):
        inside.append(list(project.folder.glob("*.in")))
        first.send_signal(signal.SIGCONT)

    monkeypatch.setattr("handrail.system.lock_wait._QUIET_SECONDS", 0)
    monkeypatch.setattr("handrail.system.lock_wait._explain", go_on)
    assert project.run(contract).code == project.finish(first).code == 0
    # Once both go on, they may wait for each other's other locks too.
    assert len(inside[0]) == 1 and len(project.calls()) == 2


def test_commands_that_overlap_have_different_slots(project):
    meet = "echo $HANDRAIL_SLOT >> $1/slots; until [ $(wc -l < $1/slots) = 3 ]; do sleep 0.02; done"
    project.commit({"gate.sh": meet})
    assert project.run(lanes("{run: sh gate.sh @DIR@}")).code == 0
    # Agents take slots too, so which numbers the gates get depends on who came first.
    slots = {int(slot) for slot in (project.folder / "slots").read_text().split()}
    assert len(slots) == 3 and max(slots) < 6


@pytest.mark.parametrize(
    "gate",
    [
        "git diff --name-only HEAD",
        "git diff --name-only --cached",
        "git diff --name-only main",
        "git diff --name-only main...HEAD",
        "git diff --name-only $HANDRAIL_BASE",
    ],
)
def test_a_gate_on_changed_files_sees_them(project, gate):
    project.commit({"a.sh": "echo ok", "old.sh": "if then ("})
    contract = f"""steps:
        work: {{goal: W, tools: [read, write], done: [{{run: "{gate} | xargs -n1 sh -n"}}]}}"""
    script = {"work": [{"write": {"a.sh": "if then ("}}, {"write": {"a.sh": "echo fine"}}]}
    assert project.run(contract, script=script).code == 0 and len(project.calls()) == 2


def test_a_gate_runs_on_the_candidates_dependencies(project):
    project.commit({"package.json": "needed"})
    contract = """
        workspace: {setup: ["! grep unknown package.json && cp package.json installed"]}
        steps:
          work: {goal: Work, tools: [read, write], retries: 2, done: [{run: grep needed installed}]}
    """
    edits = ["", "needed unknown", "needed more"]
    script = {"work": [{"write": {"package.json": text}} for text in edits]}
    assert project.run(contract, script=script).code == 0
    told = [call["feedback"][-1]["message"].split()[1] for call in project.calls()[1:]]
    assert told == ["gate_failed", "setup_failed"]


@pytest.mark.parametrize(
    ("code", "output", "found"),
    [
        (137, "", "killed"),
        (2, "make: *** [Makefile:2: test] Killed", "killed"),
        (101, "process didn't exit successfully: `t` (signal: 9, SIGKILL: kill)", "killed"),
        (1, "listen tcp 127.0.0.1:80: bind: address already in use", "port_taken"),
        (125, "Bind for 0.0.0.0:5432 failed: port is already allocated", "port_taken"),
        (0, "EADDRINUSE, trying the next", None),
        (-11, "", None),
        (1, "FAILED test_killed", None),
    ],
)
def test_what_counts_as_the_machines_doing(code, output, found):
    assert disturbance(Finished(code, output, "", False, "exit")) == found
