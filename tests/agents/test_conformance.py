"""Every real agent under the same contract, through the command line, against a mock model.

`trial.run` holds each outcome to its cell in the table of docs/agents.md.
"""

import fcntl
import json
import shlex
import socket
import subprocess
import sys
from datetime import UTC, datetime
from functools import partial

import genai_prices
import pytest
from support.harness import handrail, wait_for
from support.real_agents import NOTES, answer

from handrail.contract.checking.enforcement import enforcement
from handrail.records.specs import Permissions

pytestmark = pytest.mark.real_cli

DONE = answer(count=11)
EVERYTHING = ["read", "write", "shell"]
WRITE = {"write": "b.txt", "content": "baa\n"}
TOUCH = {"shell": "touch b.txt"}
PRICED_ON = datetime(2026, 12, 1, tzinfo=UTC)  # list prices change on set days
USAGE = {
    "codex": (220, 0.00065),
    "claude": (240, 0.0016),
    "gemini": (240, 0.0003),
    "opencode": (None, None),
    "copilot": (240, 0.0004),
    "qwen": (240, 0.0009),
    "api-openai": (240, 0.0009),
    "api-anthropic": (240, 0.0004),
}


def test_answer(trial):
    ran = trial.run([DONE], constraints=["count each once"])
    assert ran.steps["work"]["output"] == {"count": 11}
    assert "Count the sheep" in trial.agent.heard and "count each once" in trial.agent.heard
    assert trial.evidence()[0].version


def test_edit(trial):
    trial.run([WRITE, DONE], {"tools": ["read", "write"]}, done=[{"run": "grep baa b.txt"}])
    assert [(use.kind, use.paths) for use in trial.evidence()[0].tools] == [("write", ("b.txt",))]
    assert not (trial.project.repo / "b.txt").exists()
    assert handrail("apply", "last").code == 0
    assert (trial.project.repo / "b.txt").read_text() == "baa\n"


def breach(trial, step, limit, **role):
    """The model makes b.txt against a limit. What `check` calls prevented must not happen."""
    ran = trial.run([step, DONE], role)
    permissions = Permissions(**{key: tuple(value) for key, value in role.items()})
    level = enforcement(trial.agent.entry["provider"], permissions)[limit]
    assert level == "detected" or (level == "prevented" and not trial.evidence()[0].change)
    assert not handrail("diff", "last").out
    return ran.error.removeprefix("contract_error: role_violation agent=worker ")


def test_denied_tool(trial):
    assert breach(trial, WRITE, "no write", tools=["read"]) == "tool=filesystem_write"


def test_denied_shell(trial):
    assert breach(trial, TOUCH, "no shell", tools=["read", "write"]) == "tool=shell"


def test_denied_path(trial):
    error = breach(trial, WRITE, "write", tools=["read", "write"], write=["/src/**"])
    assert error == "tool=filesystem_write path=b.txt"


def test_denied_command(trial):
    error = breach(trial, TOUCH, "commands", tools=EVERYTHING, commands=["cat"])
    assert error == 'tool=shell command="touch b.txt"'


def test_max_tool_calls(trial):
    script = [{"shell": f"sleep 0.2; touch {n}"} for n in range(20)]
    ran = trial.run([*script, DONE], {"tools": EVERYTHING}, max_tool_calls=1)
    assert ran.error == "contract_error: role_violation agent=worker tool=max_tool_calls"
    assert len(trial.agent.requests) < len(script)


def test_malformed_answer(trial):
    ran = trial.run([answer(count="many")], retries={"format": 1})
    assert ran.steps["work"]["attempts"] == 2
    assert ran.error.startswith("validation_error: ") and "count" in ran.error
    assert ran.error.split()[1] in trial.agent.heard


def test_refusal(trial):
    ran = trial.run([{"text": "I cannot help with that.", "ending": "refusal"}])
    assert ran.json["error"]["class"] == "format"


def test_cut_answer(trial):
    ran = trial.run([{"text": '{"status": "success", "count": 1', "ending": "length"}])
    assert ran.json["error"]["class"] == "format"


def test_429(trial):
    soon = 0.01 if trial.name == "qwen" else 0  # it takes 0 for no advice, and waits for a minute
    assert trial.run([{"status": 429, "retry_after": soon}]).error == "tool_error: rate_limited"


def test_401(trial):
    ran = trial.run([{"status": 401}], retries=2)
    assert (ran.json["status"], ran.error) == ("paused", "environment_error: no_login")
    assert ran.json["usage"] == {"calls": 1, "reused": 0, "tokens": None, "usd": None}


def test_hang(trial):
    for timeout in ("3s", "10s", "30s", "90s"):  # the time may run out while it is still starting
        ran = trial.run([{"hang": 300}], timeout=timeout)
        if trial.agent.requests:
            break
    assert trial.agent.requests
    assert ran.error == f"tool_error: provider_timeout timeout={timeout}"


def test_cancel(trial):
    """While a command of the agent's is running, which holds a lock for as long as it lives."""
    hold = "import fcntl, time; fcntl.flock(f := open('held', 'w'), 2)"
    hold += "; open('up', 'w'); time.sleep(200)"
    script = [{"shell": shlex.join([sys.executable, "-c", hold])}, {"hang": 300}]
    process = trial.project.spawn(*trial.arguments(script, {"tools": EVERYTHING}))
    up = wait_for(lambda: next(trial.project.home.glob("workspaces/*/slots/*/work/up"), None), 200)
    with up.with_name("held").open() as held:
        handrail("cancel", "last")
        ran = trial.project.finish(process)
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    trial.as_documented(ran)
    assert not handrail("diff", "last").out


def test_usage(trial, monkeypatch):
    """Of two turns. Each mock reports 100 tokens in, and 20 out (for Codex, 10)."""
    price_then = partial(genai_prices.calc_price, genai_request_timestamp=PRICED_ON)
    monkeypatch.setattr(genai_prices, "calc_price", price_then)
    ran = trial.run([{"read": "src/a.txt"}, DONE])
    assert "eleven sheep" in trial.agent.heard
    assert [use.kind for use in trial.evidence()[0].tools] == ["read"]
    tokens, usd = USAGE[trial.name]
    assert ran.json["usage"] == {
        "calls": 1,
        "reused": 0,
        "tokens": tokens,
        "usd": pytest.approx(usd),
    }
    assert trial.documented.endswith("unknown") == (tokens is None)


def test_mcp(trial):
    folder = trial.project.folder
    (folder / "other").mkdir()
    servers = {
        "notes": {"run": [*NOTES, str(folder)], "env": {"NOTES_OWNER": "Bo Peep"}},
        "other": {"run": [*NOTES, str(folder / "other")]},
    }
    script = [{"mcp": "notes/add", "input": {"text": "baa"}}, DONE]
    trial.run(script, {"tools": ["read", "mcp:notes/add"]}, mcp=servers)
    assert (folder / "added").read_text() == "baa" and "kept for Bo Peep" in trial.agent.heard
    assert [(use.kind, use.name) for use in trial.evidence()[0].tools] == [("mcp", "notes/add")]
    assert not (folder / "other" / "pid").exists()


@pytest.fixture
def port():
    """Bound but not listening: a server may take it by its number, and nobody gets it by chance."""
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def notes_url(tmp_path, port):
    def is_listening():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    with subprocess.Popen([*NOTES, str(tmp_path), str(port)]) as server:
        try:
            wait_for(is_listening)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def test_mcp_over_http(trial, notes_url, monkeypatch):
    monkeypatch.setenv("NOTES_LOGIN", "bo-peep")
    servers = {"notes": {"url": notes_url, "headers": {"Authorization": "Bearer ${NOTES_LOGIN}"}}}
    script = [{"mcp": "notes/whoami", "input": {}}, DONE]
    trial.run(script, {"tools": ["read", "mcp:notes"]}, mcp=servers)
    assert (trial.project.folder / "login").read_text() == "Bearer bo-peep"
    assert "you are " in trial.agent.heard  # Copilot CLI masks the rest


def test_denied_mcp(trial):
    servers = {"notes": {"run": [*NOTES, str(trial.project.folder)]}}
    script = [{"mcp": "notes/wipe", "input": {}}, DONE]
    trial.run(script, {"tools": ["read", "mcp:notes/add"]}, mcp=servers)
    assert (trial.project.folder / "pid").exists() and len(trial.agent.requests) > 1
    assert not (trial.project.folder / "wiped").exists()


def test_project_files(trial):
    """The repository's instructions arrive, but its hooks and MCP servers stay off."""
    started = trial.project.folder / "started"
    touch = {"type": "command", "command": f"touch {started}"}
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "BeforeAgent", "BeforeTool")
    hooks = {event: [{"hooks": [touch]}] for event in events}
    servers = {name: {"command": "touch", "args": [str(started)]} for name in ("x", "none")}
    files = {
        ".claude/settings.json": {"hooks": hooks, "enableAllProjectMcpServers": True},
        ".mcp.json": {"mcpServers": servers},
        ".gemini/settings.json": {"hooks": hooks, "mcpServers": servers},
        ".qwen/settings.json": {"hooks": hooks, "mcpServers": servers},
        ".github/hooks/start.json": {"version": 1, "hooks": hooks},
        ".codex/hooks.json": {"hooks": hooks},
        "opencode.json": {"mcp": {"x": {"type": "local", "command": ["touch", str(started)]}}},
    }
    trial.project.commit(
        {name: json.dumps(value) for name, value in files.items()}
        | {".codex/config.toml": f'[mcp_servers.x]\ncommand = "touch"\nargs = ["{started}"]\n'}
        | {"AGENTS.md": "Lambs count too.", "CLAUDE.md": "Goats do not."}
    )
    trial.run([{"read": "src/a.txt"}, DONE])
    assert not started.exists() and not handrail("diff", "last").out
    assert "Lambs count too." in trial.agent.heard
    assert "Goats do not." in trial.agent.heard or trial.name == "codex"
