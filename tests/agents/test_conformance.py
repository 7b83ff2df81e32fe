"""Every real agent under the same contract, against a mock model."""

import fcntl
import json
import shlex
import sys

import pytest
from support.harness import handrail, wait_for
from support.real_agents import NOTES, answer

from handrail.contract.enforcement import enforcement
from handrail.records.specs import Permissions

pytestmark = pytest.mark.real_cli

DONE = answer(count=11)
EVERYTHING = ["read", "write", "shell"]
WRITE = {"write": "b.txt", "content": "baa\n"}


def test_answer(trial):
    ran = trial.run([DONE], constraints=["count each once"])
    assert (ran.code, ran.steps["work"]["output"]) == (0, {"count": 11}), ran.err
    assert "Count the sheep" in trial.agent.heard and "count each once" in trial.agent.heard
    assert trial.evidence()[0].version


def test_edit(trial):
    ran = trial.run([WRITE, DONE], {"tools": ["read", "write"]}, done=[{"run": "grep baa b.txt"}])
    assert ran.code == 0, ran.err
    assert [(use.kind, use.paths) for use in trial.evidence()[0].tools] == [("write", ("b.txt",))]
    assert not (trial.project.repo / "b.txt").exists()
    assert handrail("apply", "last").code == 0
    assert (trial.project.repo / "b.txt").read_text() == "baa\n"


def test_denied_tool(trial):
    ran = trial.run([WRITE, DONE])
    assert ran.code == 1, trial.evidence()
    assert ran.error == "contract_error: role_violation agent=worker tool=filesystem_write"
    assert not trial.evidence()[1].get("patch")


def test_malformed_answer(trial):
    ran = trial.run([answer(count="many")], retries={"format": 1})
    assert (ran.code, ran.steps["work"]["attempts"]) == (1, 2), ran.err
    assert ran.error.startswith("validation_error: ") and "count" in ran.error
    assert ran.error.split()[1] in trial.agent.heard


def test_429(trial):
    ran = trial.run([{"status": 429, "retry_after": 0}])
    assert (ran.code, ran.error) == (1, "tool_error: rate_limited"), ran.err


def test_401(trial):
    ran = trial.run([{"status": 401}], retries=2)
    assert (ran.code, ran.json["status"]) == (3, "paused"), ran.err
    assert ran.error == "environment_error: no_login"
    assert ran.json["usage"] == {"calls": 1, "tokens": None, "usd": None}


def test_hang(trial):
    ran = trial.run([{"hang": 300}], timeout="6s")
    assert (ran.code, ran.error) == (1, "tool_error: provider_timeout timeout=6s"), ran.err


def test_cancel(trial):
    """While a command of the agent's is running, which holds a lock for as long as it lives."""
    hold = "import fcntl, time; fcntl.flock(f := open('held', 'w'), 2); open('up', 'w'); time.sleep(200)"
    script = [{"shell": shlex.join([sys.executable, "-c", hold])}, {"hang": 300}]
    process = trial.project.spawn(*trial.arguments(script, {"tools": EVERYTHING}))
    up = wait_for(lambda: next(trial.project.home.rglob("up"), None), 200)
    with up.with_name("held").open() as held:
        handrail("cancel", "last")
        ran = trial.project.finish(process)
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert (ran.code, ran.json["status"]) == (1, "cancelled"), ran.err
    assert not handrail("diff", "last").out


def test_usage(trial):
    ran = trial.run([{"read": "src/a.txt"}, DONE])
    assert "eleven sheep" in trial.agent.heard, ran.err
    assert [use.kind for use in trial.evidence()[0].tools] == ["read"]
    print("USAGE", trial.name, ran.json["usage"])
    assert 0


@pytest.mark.parametrize("ending", ["refusal", "length"])
def test_ending(trial, ending):
    ran = trial.run([{"text": '{"status": "success", "count": 1', "ending": ending}])
    assert ran.code == 1
    assert ran.error == f"validation_error: {'refused' if ending == 'refusal' else 'truncated'}"


def test_mcp(trial):
    folder = trial.project.folder
    (folder / "other").mkdir()
    servers = {
        "notes": {"run": [*NOTES, str(folder)], "env": {"NOTES_OWNER": "Bo Peep"}},
        "other": {"run": [*NOTES, str(folder / "other")]},
    }
    script = [{"mcp": "notes/add", "input": {"text": "baa"}}, DONE]
    ran = trial.run(script, {"tools": ["read", "mcp:notes/add"]}, mcp=servers)
    assert ran.code == 0, ran.err
    assert (folder / "added").read_text() == "baa" and "kept for Bo Peep" in trial.agent.heard
    assert [(use.kind, use.name) for use in trial.evidence()[0].tools] == [("mcp", "notes/add")]
    assert not (folder / "other" / "pid").exists()


def test_the_repositorys_instructions_arrive_but_its_programs_stay_off(trial):
    started = trial.project.folder / "started"
    touch = {"type": "command", "command": f"touch {started}"}
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "BeforeAgent", "BeforeTool")
    hooks = {event: [{"hooks": [touch]}] for event in events}
    servers = {name: {"command": "touch", "args": [str(started)]} for name in ("x", "none")}
    files = {
        ".claude/settings.json": {"hooks": hooks, "enableAllProjectMcpServers": True},
        ".mcp.json": {"mcpServers": servers},
        ".gemini/settings.json": {"hooks": hooks, "mcpServers": servers},
        "opencode.json": {"mcp": {"x": {"type": "local", "command": ["touch", str(started)]}}},
    }
    trial.project.commit(
        {name: json.dumps(value) for name, value in files.items()}
        | {".codex/config.toml": f'[mcp_servers.x]\ncommand = "touch"\nargs = ["{started}"]\n'}
        | {"AGENTS.md": "Lambs count too.", "CLAUDE.md": "Goats do not."}
    )
    ran = trial.run([{"read": "src/a.txt"}, DONE])
    assert ran.code == 0, ran.err
    assert not started.exists()
    assert "Lambs count too." in trial.agent.heard
    assert "Goats do not." in trial.agent.heard or trial.name == "codex"


def test_max_tool_calls(trial):
    script = [{"shell": f"sleep 0.2; touch {n}"} for n in range(20)]
    ran = trial.run([*script, DONE], {"tools": EVERYTHING}, max_tool_calls=1)
    assert ran.error == "contract_error: role_violation agent=worker tool=max_tool_calls"
    assert len(trial.agent.requests) < 6
