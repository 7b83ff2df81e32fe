"""Real runs, recorded as scenarios and replayed."""

import random
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.harness import handrail, wait_for

from handrail.contract.reading.yaml_file import parse_yaml
from handrail.testing.yaml_text import yaml_text

TOKEN = "ghp_" + "a1B2" * 9
FIX = """
    steps:
      plan: {goal: Plan, output: {idea: string}}
      edit:
        goal: "{{ steps.plan.output.idea }}"
        tools: [read, write]
        done: [{name: long enough, run: "test $(wc -l < a.txt) -ge 2"}]
"""
FIX_SCRIPT = {
    "plan": [{"answer": {"idea": "add a line"}}],
    "edit": [{"write": {"a.txt": "0\n"}}, {"write": {"a.txt": "1\n2\n", "new.txt": "new\n"}}],
}


def recorded(project):
    """The last run as a scenario, which passes, and as a replay, which calls no agent."""
    path, calls = project.folder / "cases/run.test.yaml", len(project.calls())
    ran = handrail("record", "last", "--out", path)
    assert ran.code == 0, ran.err
    ran = handrail("test", path)
    assert ran.code == 0, path.read_text() + ran.out + ran.err
    ran = handrail("replay", "last", "--against", project.folder / "contract.yaml")
    assert ran.code == 0, ran.out + ran.err
    assert len(project.calls()) == calls
    return path


@pytest.fixture
def fixed(project):
    project.commit({"a.txt": "1\n"})
    assert project.run(FIX, script=FIX_SCRIPT).code == 0
    return project


@pytest.mark.slow
@pytest.mark.parametrize("compensate", ["", "compensate: {run: 'true'}"])
def test_an_attempt_that_mends_is_recorded_from_the_files_that_it_was_given(project, compensate):
    project.commit({"a.txt": "1\n"})
    more = f"on_retry: mend\n        retries: 4\n        {compensate}\n        done:"
    edits = [{"write": {"a.txt": text}} for text in ("0\n", "1\n", "3\n", "1\n2\n")]
    assert project.run(FIX.replace("done:", more), script=FIX_SCRIPT | {"edit": edits}).code == 0
    recorded(project)


@pytest.mark.slow
def test_a_tightened_gate_fails_the_recorded_scenario_at_its_step(fixed):
    path = recorded(fixed)
    assert path.read_text().startswith('contract: "../contract.yaml"\n')
    assert str(fixed.folder) not in path.read_text()
    assert handrail("record", "last", "--out", path).code == 2
    fixed.contract(FIX.replace("-ge 2", "-ge 3"))
    ran = handrail("test", path)
    assert ran.code == 1
    assert "edit, attempt 2: error: expected null, got eval_error: gate_failed" in ran.out


@pytest.mark.slow
def test_against_shows_the_first_divergence_or_missing_recording(fixed):
    fixed.commit({"a.txt": "the repository has moved on\n"})
    before = handrail("runs", "--json").out, sorted(fixed.home.rglob("refs/handrail/*"))

    def against(contract):
        ran = handrail("replay", "last", "--against", fixed.contract(contract, "edited.yaml"))
        assert ran.code == 1, ran.err
        return " ".join(ran.out.split())

    assert (
        "recorded: edit, attempt 2: accepted "
        'now: edit, attempt 2: eval_error: gate_failed gate="long enough"'
    ) in against(FIX.replace("-ge 2", "-ge 3"))
    assert "now: edit, attempt 1: accepted" in against(FIX.replace("-ge 2", "-ge 1"))
    assert "pay has no recording" in against(f"{FIX}      pay: {{run: touch @DIR@/x, once: true}}")
    assert "recorded: edit, attempt 1" in against(FIX[: FIX.index("      edit:")])
    assert not (fixed.folder / "x").exists()
    assert before == (handrail("runs", "--json").out, sorted(fixed.home.rglob("refs/handrail/*")))


def test_other_files_another_order_or_another_state_is_a_difference(project):
    top = "state: {n: {type: integer, default: 0}}\nsteps:\n"
    make, count = "  make: {run: echo good > a}\n", "  count: {run: 'true', set: {n: '1'}}\n"
    assert project.run(top + make + count).code == 0
    path = recorded(project)
    for steps, words in (
        (make.replace("good", "bad") + count, "other content in a"),
        (count + make, "recorded: make, attempt 1"),
    ):
        ran = handrail("replay", "last", "--against", project.contract(top + steps))
        assert (ran.code, words in ran.out) == (1, True), ran.out + ran.err
    project.contract(top + make + count.replace("'1'", "'2'"))
    assert "state.n: expected 1, got 2" in handrail("test", path).out


@pytest.mark.damages_store
def test_replay_starts_no_process_and_shows_what_differs(fixed, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    assert handrail("replay", "last").code == 0
    with closing(sqlite3.connect(fixed.home / "handrail.db")) as db, db:
        edit = "CAST(replace(CAST(body AS TEXT), '\"exit_code\":1', '\"exit_code\":0') AS BLOB)"
        db.execute(f"UPDATE events SET body = {edit} WHERE type = 'command_finished'")
    ran = handrail("replay", "last")
    logged, replayed = ran.out.splitlines()[1:]
    assert (ran.code, "on the checkpoint" in logged, "on the check" in replayed) == (1, True, False)


@pytest.mark.parametrize("files", [0, 60], ids=["written out", "by commit"])
@pytest.mark.slow
def test_a_recording_holds_no_secret(project, monkeypatch, files):
    monkeypatch.setenv("MY_API_KEY", "hunter2hunter2")
    project.commit({"a.txt": f"key {TOKEN}\n1\n"} | {f"f{n}": "" for n in range(files)})
    (project.repo / "untracked").write_text("hunter2hunter2 ACME-1234\n")
    (project.repo / "blob").write_bytes(b"\0" + TOKEN.encode())
    contract = """
        inputs: {note: string}
        policy: {redact: ['ACME-\\d+']}
        steps: {edit: {goal: x, tools: [write], retries: 2}}
    """
    attempts = [{"write": {"b.txt": f"{TOKEN}\n"}}, {"answer": {"summary": TOKEN}}]
    script = {"edit": [*attempts, {"write": {"a.txt": f"key {TOKEN}\n2\n"}}]}
    assert project.run(contract, "-i", f"note={TOKEN}", script=script).code == 0
    text = recorded(project).read_text()
    assert ("commit:" in text) == bool(files)
    for secret in (TOKEN, "hunter2", "ACME-1234", "GIT binary patch"):
        assert secret not in text


def test_odd_files_survive(project):
    project.commit({"crlf": "a\r\nb\r\n", "old": "x", "é x": "", ".gitattributes": "* eol=crlf\n"})
    change = "printf 'a\\r\\nc\\r\\n' > crlf; rm old; mkdir old; echo > old/in; echo é > 'é x'"
    change += "; printf '\\0\\377' > bin; chmod +x bin; ln -s crlf link"
    gate = "test -x bin -a -L link -a $(wc -c < crlf) = 6 -a $(wc -c < bin) = 2"
    contract = f"steps:\n  edit: {{goal: x, tools: [write], retries: 0, done: [run: {gate}]}}"
    assert project.run(contract, script={"edit": [{"sh": change}]}).code == 0
    recorded(project)


@pytest.mark.slow
def test_lanes_repairs_questions_pauses_and_retries(project):
    contract = """
        budget: {calls: 4}
        defaults: {retries: {backoff: 0, logic: 1}}
        steps:
          list: {run: 'echo {\\"names\\": [\\"a\\", \\"b\\"]}', output: {names: list(string)}}
          pay: {run: echo >> @DIR@/paid, once: true, compensate: {run: echo >> @DIR@/paid}}
          each:
            for_each: steps.list.output.names
            steps: {fix: {goal: Fix, tools: [write]}}
          approve: {ask: "Ship?", output: {ship: boolean}}
          last: {goal: Last, retries: 0}
        finally: [echo >> @DIR@/paid]
    """
    script = {
        "each[a].fix": [{"exit": 3}, {"write": {"a": "a"}}],
        "each[b].fix": [{"write": {"b": "b"}, "answer": "prose"}, {}],
        "last": [{"answer": {"status": "failed"}}, {}],
    }
    assert project.run(contract, script=script).code == 3
    assert handrail("answer", "last", "true").code == 3
    assert handrail("resume", "last", "--budget", "calls=20").code == 1
    assert handrail("retry", "last").code == 3
    assert handrail("cancel", "last").code == 1
    paid = (project.folder / "paid").read_text()
    recorded(project)
    assert (project.folder / "paid").read_text() == paid


@pytest.mark.slow
def test_a_killed_and_then_cancelled_run(project):
    project.script({"work": [{"sh": "sleep 600"}]})
    arguments = project.run_arguments("workspace: none\nsteps: {work: {goal: x}}")
    first = project.spawn(*arguments)
    wait_for(project.calls)
    first.kill()
    first.wait()
    assert "neither has ended nor waits" in handrail("record", "last").err
    second = project.spawn("resume", "last")
    wait_for(lambda: len(project.calls()) == 2)
    assert handrail("cancel", "last").code == project.finish(second).code == 1
    text = recorded(project).read_text()
    assert text.index("fault: interrupted") < text.index("fault: cancel")


def test_any_data_reads_back_as_it_was_written():
    pick = random.Random(0).choice
    words = [
        *"a1 \t\n\n\n\r:#-|'\"\\{é\x1b\x85\u2028\ufeff😀",
        "null",
        "No",
        "<<",
        "1e3",
        "---",
        ": ",
    ]

    def text():
        return "".join(pick(words) for _ in range(pick(range(6))))

    def value(depth):
        size = range(pick(range(4)) if depth else 0)
        makers = [text, text, lambda: pick([None, True, 0, -1.5, 1e-7, 1e20])]
        makers += [lambda: [value(depth - 1) for _ in size]]
        makers += [lambda: {text(): value(depth - 1) for _ in size}]
        return pick(makers)()

    for _ in range(1000):
        data = {"top": value(3), "next": value(1)}
        assert parse_yaml(yaml_text(data), "")[0] == data, yaml_text(data)


def test_a_write_outside_the_checkout_and_a_once_command_that_a_person_settles(project):
    project.commit({"README": "old\n", "src/a": ""})
    contract = """
        steps:
          edit: {goal: x, tools: [read, write], read: ["/src/**"], write: ["/src/**"]}
          pay: {run: sleep 600, once: true, timeout: 0.05, output: {id: string}}
    """
    assert project.run(contract, script={"edit": [{"write": {"README": "new"}}, {}]}).code == 3
    assert handrail("answer", "last", '{"id": "p1"}').code == 0
    recorded(project)
