"""What is particular to the real Codex program. test_conformance.py has the rest."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest
from support.agent_calls import envelope, request
from support.codex import KEY, MODEL, answer, mock_codex
from support.real_agents import NOTES

from handrail.agents import codex
from handrail.records.specs import AgentSpec, Command, McpServer, Permissions

pytestmark = pytest.mark.real_cli

DONE = answer(count=1)
EVERYTHING = Permissions(("read", "write", "shell"))
PATCH = "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** End Patch\n"


class Bench:
    def __init__(self, folder, stack):
        self.folder, self.repo = folder, folder / "repo"
        subprocess.run(["git", "init", "-q", self.repo], check=True)
        (self.repo / "a.txt").write_text("one\n")
        self.codex = stack.enter_context(mock_codex(folder, []))

    def call(self, script, agent=(), **changes):
        self.codex.mock.script = script
        spec = AgentSpec("codex", **{**self.codex.entry, **dict(agent)})
        return codex.call(request(self.folder, spec, **{"checkout": self.repo, **changes}))

    def configure(self, text):
        self.codex.config.write_text(self.codex.config.read_text() + text)

    @property
    def sent(self):
        return [request["body"] for request in self.codex.mock.requests if request["body"]]


@pytest.fixture
def bench(tmp_path):
    with ExitStack() as stack:
        yield Bench(tmp_path, stack)


def test_reads_and_answers_under_a_strict_schema(bench):
    result = bench.call([{"shell": "cat a.txt"}, answer(count=1, summary=None)])
    assert json.loads(result.text) == {"status": "success", "count": 1}
    [call] = result.tool_calls
    assert (call.use.kind, call.use.command, call.output) == ("read", "cat a.txt", "one\n")
    assert (result.usage.tokens, result.usage.cached_tokens) == (220, 40)
    assert result.version[0].isdigit()
    assert bench.codex.prompts == [result.prompt]
    sent = bench.sent[0]
    assert sent["model"] == MODEL
    assert sent["text"]["format"]["schema"]["required"] == ["status", "summary", "count"]


def test_a_free_form_answer_goes_without_a_schema(bench):
    schema = {"type": "object", "properties": {"status": {"type": "string"}, "data": {}}}
    result = bench.call([answer(data={"a": None})], envelope=envelope(output_schema=schema))
    assert json.loads(result.text)["data"] == {"a": None}
    assert "format" not in (bench.sent[0].get("text") or {})


def test_a_reader_cannot_write_even_where_the_users_rules_allow_it(bench):
    rules = bench.codex.config.parent / "rules"
    rules.mkdir()
    (rules / "default.rules").write_text('prefix_rule(pattern=["touch"], decision="allow")\n')
    result = bench.call([{"shell": "touch b.txt"}, {"patch": PATCH}, DONE])
    assert [call.use.denied for call in result.tool_calls if call.use.kind == "write"] == [True]
    assert sorted(path.name for path in bench.repo.iterdir()) == [".git", "a.txt"]


@pytest.mark.parametrize("default_model", [False, True])  # which calls tools from JavaScript
def test_a_writer_writes_only_in_its_checkout(bench, default_model):
    if default_model:
        bench.codex.config.write_text(bench.codex.config.read_text().partition("\n")[2])
    outside = bench.folder / "outside.txt"
    shell = f"echo z > z.txt; echo t > $TMPDIR/t && echo temp works; echo x > {outside}"
    config = bench.codex.config.read_text()
    result = bench.call([{"patch": PATCH}, {"shell": shell}, DONE], permissions=EVERYTHING)
    patch, command = result.tool_calls
    assert (patch.use.kind, patch.use.paths, patch.use.denied) == ("write", ("new.txt",), False)
    assert (command.use.kind, command.use.command) == ("shell", shell)
    assert "temp works" in command.output
    assert (bench.repo / "new.txt").exists() and (bench.repo / "z.txt").exists()
    assert not outside.exists()
    assert bench.codex.config.read_text() == config


def test_each_failed_command_is_logged_once(bench):
    scripts = ["echo 'a \"b\"'\nexit 3", "touch ../outside", "touch ../outside"]
    result = bench.call([*({"shell": s} for s in scripts), DONE], permissions=EVERYTHING)
    assert [call.use.command for call in result.tool_calls] == scripts
    assert "codex_otel" not in result.stderr


def test_commands_get_the_checkouts_variables_but_no_key(bench):
    env = {"HANDRAIL_RUN": 'r"1 é\n😀', "PATH": "/first:/usr/bin:/bin"}
    result = bench.call([{"shell": {"cmd": "env"}}, DONE], env=env, permissions=EVERYTHING)
    shown = result.tool_calls[0].output
    assert f"HANDRAIL_RUN={env['HANDRAIL_RUN']}" in shown
    assert "/first:/usr/bin" in shown
    assert KEY not in shown
    assert KEY not in " ".join(result.command)


@pytest.mark.parametrize("web", [False, True])
def test_the_web_is_for_roles_that_have_it(bench, web):
    role = Permissions((*EVERYTHING.tools, *["web"] * web))
    with socket.create_server(("127.0.0.1", 0)) as server:
        shell = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo reached"
        result = bench.call([{"shell": {"cmd": shell, "shell": "bash"}}, DONE], permissions=role)
    assert ("reached" in result.tool_calls[0].output) == web
    assert any(tool["type"] == "web_search" for tool in bench.sent[0]["tools"]) == web
    assert "spawn_agent" not in json.dumps(bench.sent[0]["tools"])


def test_a_role_with_no_tools_is_offered_no_shell(bench):
    result = bench.call([DONE], checkout=None, permissions=Permissions(()))
    assert result.text
    assert "exec_command" not in json.dumps(bench.sent[0]["tools"])


def test_the_users_own_mcp_servers_stay_off(bench):
    started = bench.folder / "started"
    for name in ("notes", "a.b"):
        bench.configure(f'[mcp_servers."{name}"]\ncommand = "touch"\nargs = ["{started}"]\n')
    ours = McpServer(Command((*NOTES, str(bench.folder)), env={"NOTES_OWNER": "Bo Peep"}))
    result = bench.call([DONE], mcp={"notes": ours}, permissions=Permissions(("mcp:notes",)))
    assert result.text and "Bo Peep" not in " ".join(result.command)
    assert (bench.folder / "pid").exists() and not started.exists()


def test_is_found_on_path_with_the_users_variables(bench, monkeypatch):
    for name, value in bench.codex.env.items():
        monkeypatch.setenv(name, value)
    result = bench.call([DONE], {"run": None, "env": {}})
    assert (result.text, result.command[0]) == (DONE["text"], bench.codex.entry["run"])


def test_an_mcp_server_that_does_not_start_blocks(bench):
    servers = {"t": McpServer(Command("exit 1"))}
    result = bench.call([DONE], mcp=servers, permissions=Permissions(("mcp:t",)))
    assert result.failure.code == "startup_failed"
    assert not bench.sent


def test_a_plan_limit_says_when_it_ends(bench):
    for end in (time.time() + 120, time.time() + 3 * 86400):
        error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": int(end)}
        failure = bench.call([{"status": 429, "error": error}]).failure
        assert failure.code == "quota"
        assert 0 <= failure.retry_at - int(end) <= 60


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ({"status": 404, "error": {"message": "The model `x` does not exist"}}, "unknown_model"),
        ({"status": 400, "error": {"type": "invalid_request_error"}}, "request_rejected"),
        ({"status": 429, "error": {"type": "insufficient_quota"}}, "quota"),
        ({"status": 502}, "unavailable"),
        ({"status": 503}, "unavailable"),
        ({**DONE, "cut": True}, "unavailable"),
        ({"failed": {"code": "context_length_exceeded", "message": "long"}}, "context_full"),
        ({"refusal": "No."}, "no_answer"),
    ],
)
def test_failures(bench, step, code):
    result = bench.call([step])
    assert (result.text, result.failure.code) == (None, code), result.failure.detail


def test_a_bad_argument_blocks(bench):
    failure = bench.call([DONE], {"args": ("--full-auto",)}).failure
    assert failure.code == "startup_failed"
    assert "--full-auto" in failure.detail
