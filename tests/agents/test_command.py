import json

import pytest
from support.agent_calls import envelope, request

from handrail.agents import command
from handrail.records.failures import Failed
from handrail.records.specs import AgentSpec, Permissions


def call(folder, run, agent=(), **changes):
    spec = AgentSpec("a", "command", run=run, **dict(agent))
    return command.call(request(folder, spec, **changes))


def test_gets_the_envelope_on_stdin(tmp_path):
    goal = "é \udcff $(false)" * 20_000
    got = json.loads(call(tmp_path, ("cat",), envelope=envelope(goal=goal)).text)
    assert (got["goal"], got["contract"]["name"]) == (goal, "fix")
    assert "repair" not in got


def test_runs_in_the_checkout_with_only_the_named_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("NAMED", "named")
    monkeypatch.setenv("UNNAMED", "unnamed")
    agent = {"env": {"OWN": "own"}, "pass_env": ("NAMED",)}
    run = "echo $(pwd) $OWN $NAMED $UNNAMED $HANDRAIL_RUN; echo note >&2"
    result = call(tmp_path, run, agent, checkout=tmp_path, env={"HANDRAIL_RUN": "r"})
    assert (result.text, result.stderr) == (f"{tmp_path} own named r\n", "note\n")


@pytest.mark.parametrize(
    ("run", "timeout", "message"),
    [
        ("echo {}; exit 3", 60, "tool_error: crashed exit=3"),
        ("echo {}; kill -9 $$", 60, "tool_error: crashed exit=-9"),
        ("echo {}; exit 127", 60, "tool_error: crashed exit=127"),
        ("no-such-agent; exit 1", 60, "tool_error: crashed exit=1"),
        ("no-such-agent -x", 60, "environment_error: missing_program program=no-such-agent"),
        ("LC_ALL=C env gone", 60, "environment_error: missing_program program=gone"),
        ("touch a; ./a", 60, "environment_error: missing_program program=./a"),
        ("echo", 60, "validation_error: no_answer"),
        ("head -c 5000000 /dev/zero", 60, "validation_error: answer_too_large limit=4194304"),
        ("echo {}; exec sleep 600", 0.1, "tool_error: provider_timeout timeout=0.1s"),
    ],
)
def test_failures(tmp_path, run, timeout, message):
    result = call(tmp_path, run, timeout=timeout)
    assert (result.text, result.failure.message) == (None, message)


def test_a_missing_program_blocks(tmp_path):
    with pytest.raises(Failed, match="environment_error: missing_program program=no-such-agent"):
        call(tmp_path, ("no-such-agent",))


@pytest.mark.system_tool
def test_a_sandboxed_role_writes_only_in_its_checkout(tmp_path):
    (checkout := tmp_path / "checkout").mkdir()
    run = "touch inside ../outside; echo {}"
    assert call(tmp_path, run, checkout=checkout, permissions=Permissions(sandbox=True)).text
    assert (checkout / "inside").exists()
    assert not (tmp_path / "outside").exists()
