"""A call is reused only if all that it could see is the same."""

import hashlib
import os

import pytest
from support.harness import handrail

from handrail.core.steps.call_key import _steady
from handrail.records.envelope import Feedback

CONTRACT = """
    workspace: {copy: [.env, vendor], setup: echo one > made}
    steps:
      a: {goal: Read}
      b: {goal: Read, read: [/docs/**]}
"""
PASSWORD = "hunter-two-2"


@pytest.fixture
def paid_for(project, monkeypatch):
    """Runs a contract with `--reuse`, and gives the number of calls that were really made."""
    project.commit({".gitignore": ".env\nvendor\nmade\n", "docs/a": "a", "src": "b"})
    (project.repo / "vendor/__pycache__").mkdir(parents=True)
    for path in (project.repo / ".env", project.repo / "vendor/lib", project.folder / "prompt"):
        path.write_text("one\n")
    (script := project.folder / "agent.sh").write_text(
        """echo >> "$1"; echo '{"status": "success"}'"""
    )
    (log := project.folder / "log").touch()
    project.agent = f"command:sh {script} {log} --prompt={project.folder}/prompt"
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)

    def run(contract=CONTRACT):
        before = len(log.read_text())
        assert project.run(contract, "--reuse", "--pass-env", "DB_PASSWORD").code == 0
        return len(log.read_text()) - before

    return run


@pytest.mark.slow
def test_each_thing_that_a_call_could_see_counts(project, paid_for, monkeypatch):
    def write(path, text="two\n"):
        return lambda: path.write_text(text)

    script = project.folder / "agent.sh"
    assert paid_for() == 2
    for change, calls in [
        (write(project.repo / ".env", "one\n"), 0),
        (write(project.repo / "vendor/__pycache__/lib.pyc"), 0),
        (lambda: project.git("commit", "-q", "--amend", "-m", "Reworded"), 1),
        (lambda: project.git("tag", "v1"), 1),
        (lambda: project.git("branch", "other"), 1),
        (write(project.repo / ".env"), 2),
        (write(project.repo / "vendor/lib", "longer\n"), 2),
        (write(project.repo / "src"), 2),  # set-up may have built something of it
        (write(project.folder / "prompt"), 2),
        (write(script, script.read_text() + " # edited"), 2),
        (lambda: monkeypatch.setenv("DB_PASSWORD", "another-one"), 2),
    ]:
        change()
        assert paid_for() == calls
    assert paid_for(CONTRACT.replace("echo one", "echo two")) == 2


def test_the_dry_run_and_the_rerun_agree_about_a_changed_variable(project, paid_for, monkeypatch):
    paid_for("steps:\n  a: {goal: Read}")
    project.git("branch", "made-since")
    for value, calls in ((PASSWORD, 0), ("another-one", 1)):
        monkeypatch.setenv("DB_PASSWORD", value)
        assert len(handrail("rerun", "last", "--dry-run", "--json").json["paid"]) == calls
        assert handrail("rerun", "last", "--json").json["usage"]["calls"] == calls


def test_a_log_lets_nobody_test_a_guess_at_a_secret(project, paid_for):
    def logged():
        paid_for("workspace: {copy: .env}\nsteps: {a: {goal: Read}}")
        return next(e for e in project.events() if e["type"] == "call_finished")["surroundings"]

    first, key = logged(), project.home / "reuse.key"
    assert os.stat(key).st_mode & 0o077 == 0
    key.unlink()
    second = logged()
    assert all(first[part] != second[part] for part in ("variables", "copied"))
    assert hashlib.sha256(PASSWORD.encode()).hexdigest()[:16] not in str(project.events())


def test_a_python_agents_module_and_what_it_imports_count(project):
    (project.folder / "reused_agent.py").write_text(
        "import reused_helper\ndef answer(envelope): return {'status': 'success'}"
    )
    project.agent, calls = "python:reused_agent:answer", []
    for text in ("A = 1", "A = 1", "A = 22"):
        (project.folder / "reused_helper.py").write_text(text)
        ran = project.run("workspace: none\nsteps: {a: {goal: A}}", "--reuse")
        calls.append(ran.json["usage"]["calls"])
    assert calls == [1, 0, 1]


def test_two_lanes_never_share_one_stored_call(project):
    contract = """
        workspace: none
        inputs: {rivals: list(string)}
        steps: {each: {for_each: inputs.rivals, steps: {try: {goal: Try}}}}
    """
    project.run(contract, "-i", "rivals=[a]")
    handrail("rerun", "last")  # so that the one call is stored twice
    for rivals, paid in (("[a, a]", 1), ("[a, a]", 0), ("[a, a, a]", 1)):
        again = ("rerun", "last", "-i", f"rivals={rivals}", "--json")
        before = len(project.calls())
        assert len(handrail(*again, "--dry-run").json["paid"]) == paid
        assert (handrail(*again).code, len(project.calls()) - before) == (0, paid)


@pytest.mark.parametrize(
    ("output", "is_noise"),
    [
        ("rate must be #.5", False),
        ("the limit is #000000", False),
        ("it must end in #.5s", False),
        ("wait #0 ms", False),
        ("GET /api/v#", False),
        ("it opens at 0#:30:00", False),
        ("mask must be 0x#f", False),
        ("1 failed in 0.0#s", True),
        ("--- FAIL: TestA (0.0#s)\nFAIL\tshop\t0.00#s", True),
        ("Time:        0.# s\n  \u2715 adds (# ms)\n   \u00d7 adds #ms", True),
        ("File /home/.handrail/workspaces/1/slots/whole-#/work/a.py", True),
        ("<Cart object at 0x7f00#0a0> in /tmp/tmpab#cd_ef/x", True),
        ("2030-01-01 10:00:0#,123 ERROR down", True),
    ],
)
def test_only_noise_in_a_gates_output_may_differ(output, is_noise):
    one, other = (Feedback("eval_error", detail=output.replace("#", n)) for n in "27")
    assert (_steady(one) == _steady(other)) == is_noise
