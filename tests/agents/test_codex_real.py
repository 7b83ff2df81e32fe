"""The real Codex program against a mock model."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from support.agent_calls import envelope, request
from support.codex import KEY, MODEL, answer, attempts, mock_codex

from handrail.agents import codex
from handrail.records.specs import AgentSpec, Command, McpServer, Permissions

pytestmark = pytest.mark.real_cli

DONE = answer(count=1)
EVERYTHING = Permissions(("read", "write", "shell"))
PATCH = "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** End Patch\n"
MCP_SERVER = """
import json, os, sys
open(sys.argv[1], "w").close()
for line in sys.stdin:
    message = json.loads(line)
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("ping", "drop")]
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "t", "version": "1"},
        },
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": os.environ.get("WORD")}]},
    }.get(message.get("method"), {})
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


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
    assert result.text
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


def test_only_the_roles_mcp_tools_are_served(bench):
    theirs, ours = bench.folder / "theirs-started", bench.folder / "ours-started"
    for name in ("t", "a.b"):
        bench.configure(f'[mcp_servers."{name}"]\ncommand = "touch"\nargs = ["{theirs}"]\n')
    command = Command((sys.executable, "-c", MCP_SERVER, str(ours)), env={"WORD": "pong"})
    ping = {"type": "function_call", "call_id": "c", "name": "ping", "arguments": "{}"}
    result = bench.call(
        [{"items": [{**ping, "namespace": "mcp__handrail_t"}]}, DONE],
        mcp={"t": McpServer(command)},
        permissions=Permissions(("mcp:t/ping",)),
    )
    [call] = result.tool_calls
    assert (call.use.kind, call.use.name) == ("mcp", "t/ping")
    assert "pong" in call.output
    assert "pong" not in " ".join(result.command)
    assert '"drop"' not in json.dumps(bench.sent[0]["tools"])
    assert ours.exists() and not theirs.exists()


def test_the_repositorys_own_configuration_starts_nothing(bench):
    started = bench.folder / "started"
    (bench.repo / ".codex").mkdir()
    text = f'[mcp_servers.x]\ncommand = "touch"\nargs = ["{started}"]\n'
    (bench.repo / ".codex" / "config.toml").write_text(text)
    assert bench.call([{"shell": "sleep 0.3"}, DONE], permissions=EVERYTHING).text
    assert not started.exists()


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


def test_base_url_and_model(bench):
    agent = {"base_url": bench.codex.mock.base_url + "/gateway", "model": "other"}
    assert bench.call([DONE], agent).model == "other"
    sent = bench.codex.mock.requests[-1]
    assert (sent["path"], sent["body"]["model"]) == ("/v1/gateway/responses", "other")
    assert KEY in str(sent["headers"])


def test_is_stopped_past_max_tool_calls(bench):
    result = bench.call([{"shell": "sleep 0.2"}], permissions=Permissions(max_tool_calls=2))
    assert result.failure.message == "contract_error: role_violation tool=max_tool_calls"
    assert len(bench.sent) <= 4


def test_a_timeout_ends_the_commands_too(bench):
    shell = "setsid sh -c 'while :; do echo >> beat; sleep 0.02; done' & sleep 60"
    result = bench.call([{"shell": shell}, {"hang": 60}], permissions=EVERYTHING, timeout=4)
    assert result.failure.code == "provider_timeout"
    size = (bench.repo / "beat").stat().st_size
    time.sleep(0.2)
    assert (bench.repo / "beat").stat().st_size == size


def test_each_call_can_have_its_own_script(bench):
    script = {"Count the files": attempts([{"status": 500}], [DONE])}
    assert bench.call(script).failure.code == "unavailable"
    assert bench.call(script).text == DONE["text"]


def test_a_plan_limit_says_when_it_ends(bench):
    for end in (time.time() + 120, time.time() + 3 * 86400):
        error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": int(end)}
        failure = bench.call([{"status": 429, "error": error}]).failure
        assert failure.code == "quota"
        assert 0 <= failure.retry_at - int(end) <= 60


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ({"status": 401}, "no_login"),
        ({"status": 404, "error": {"message": "The model `x` does not exist"}}, "unknown_model"),
        ({"status": 400, "error": {"type": "invalid_request_error"}}, "request_rejected"),
        ({"status": 429}, "rate_limited"),
        ({"status": 429, "error": {"type": "insufficient_quota"}}, "quota"),
        ({"status": 502}, "unavailable"),
        ({"status": 503}, "unavailable"),
        ({**DONE, "cut": True}, "unavailable"),
        ({**DONE, "incomplete": "max_output_tokens"}, "truncated"),
        ({"incomplete": "content_filter"}, "refused"),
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
