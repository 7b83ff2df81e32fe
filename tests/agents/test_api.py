"""Our own tool loop, against a mock model on loopback."""

import json
import os
import threading
from unittest import mock

import msgspec
import pytest
from support.agent_calls import request
from support.clock import hold_clock
from support.mock_openai import OpenAIChat
from support.real_agents import NOTES, MockModel, bare_environment

from handrail.agents import api
from handrail.agents.prices import priced
from handrail.evals.role import role_violation
from handrail.records.facts import Diff, Usage
from handrail.records.failures import Stopped
from handrail.records.specs import AgentSpec, Command, McpServer, Permissions

DONE = {"text": '{"status": "success"}'}
EVERYTHING = Permissions(("read", "write", "shell"))


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "repo"
    (folder / "src").mkdir(parents=True)
    (folder / "src" / "a.py").write_bytes(b"one\r\ntwo\r\n")
    (tmp_path / "outside").write_text("private", encoding="utf-8")
    with mock.patch.dict(os.environ, bare_environment(tmp_path), clear=True):
        yield folder


def use(tool, **arguments):
    return {"tool": tool, "input": arguments}


def converse(repo, script, role=EVERYTHING, agent=(), **changes):
    with MockModel(OpenAIChat, script, every=True) as model:
        spec = AgentSpec("a", "api", **{"model": "tiny:1b", "base_url": model.url, **dict(agent)})
        return api.call(
            request(repo.parent, spec, checkout=repo, permissions=role, **changes)
        ), model


@pytest.mark.slow
def test_every_tool(repo):
    script = [
        use("list_files", path="."),
        use("search", pattern="t.o", path="."),
        use("edit_file", path="src/a.py", old="two", new="três"),
        use("read_file", path="src/a.py", first_line=2),
        use("write_file", path="new/b", content="b"),
        use("shell", command="cat new/b; exit 3"),
        use("delete_file", path="new/b"),
        {**DONE, "stop": "eos", "as": "tiny:1b-q8"},
    ]
    result, model = converse(repo, script)
    told = [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "tool"]
    assert told[:4] == ["src/", "./src/a.py:2:two\r\n[exit 0]", "edited", "três\r\n"]
    assert told[5] == "b[exit 3]"
    assert (repo / "src" / "a.py").read_bytes() == "one\r\ntrês\r\n".encode()
    assert not (repo / "new" / "b").exists()
    assert (result.text, result.model) == (DONE["text"], "tiny:1b-q8")
    assert result.usage == Usage(800, 160, 0, None)


def test_the_role_and_the_checkout_are_never_left(repo):
    (repo / "src" / "link").symlink_to(repo.parent / "outside")
    (repo / "src" / "up").symlink_to(repo.parent)
    role = Permissions(
        EVERYTHING.tools, write=("/src/**",), create=("/old",), protect=("a.py",), commands=("cat",)
    )
    (repo / "old").touch()
    paths = ["../outside", "src/link", "src/up/made", "src/../top", "src/a.py", "src/.git/x", "old"]
    script = [use("write_file", path=path, content="x") for path in paths]
    script += [
        use("read_file", path=str(repo.parent / "outside")),
        use("read_file", path="src/link"),
    ]
    script += [use("list_files", path="src/up"), use("search", pattern="priv", path="src/up")]
    script += [use("shell", command="cat old; touch made"), use("delete_file", path="src/a.py")]
    before = {path: path.read_bytes() for path in repo.parent.rglob("*") if path.is_file()}
    result, model = converse(repo, [*script, use("search", pattern="priv", path="."), DONE], role)
    assert [call.use.denied for call in result.tool_calls] == [True] * len(script) + [False]
    assert {path: path.read_bytes() for path in repo.parent.rglob("*") if path.is_file()} == before
    assert "private" not in json.dumps(model.requests)


def test_a_loop_of_links_hides_no_link_that_follows_it(repo):
    (repo / "loop").symlink_to("loop")
    (repo / "link").symlink_to(repo.parent / "outside")
    (repo / "AGENTS.md").symlink_to("loop/../link")
    script = [use("write_file", path="loop/../link", content="x")]
    result, model = converse(repo, [*script, use("read_file", path="AGENTS.md"), DONE])
    assert [call.use.denied for call in result.tool_calls] == [True, True]
    assert (repo.parent / "outside").read_bytes() == b"private"
    assert "private" not in json.dumps(model.requests)


def test_a_file_that_it_created_may_be_written_again(repo):
    script = [use("write_file", path="n", content=text) for text in "ab"]
    converse(repo, [*script, DONE], Permissions(("write",), create=("n",)))
    assert (repo / "n").read_bytes() == b"b"


def test_only_the_roles_tools_are_offered_or_run(repo):
    script = [use("write_file", path="x", content=""), use("shell", command="touch x"), DONE]
    result, model = converse(repo, script, Permissions())
    offered = [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    assert offered == ["read_file", "list_files", "search"]
    assert [call.use.denied for call in result.tool_calls] == [True, True]
    assert not (repo / "x").exists()


def test_bad_calls_go_back_to_the_model(repo):
    os.mkfifo(repo / "pipe")
    script = [use("write_file", path="x", content=1), use("write_file", path="x"), use("invent")]
    script += [use("read_file", path=path) for path in ("pipe", "gone", "a\0", "\ud800")]
    script += [{"tool": "shell", "raw": raw} for raw in ('{"command": "touch x"', "[]")]
    script += [use("edit_file", path="src/a.py", old="o", new="")]
    result, _ = converse(repo, [*script, DONE])
    assert result.text and not (repo / "x").exists()
    assert [(c.output[:6], c.use.denied) for c in result.tool_calls] == [("error:", False)] * 10
    role = Permissions(EVERYTHING.tools, commands=("ls",))
    assert not role_violation("a", role, [call.use for call in result.tool_calls], Diff(), ())


def test_the_call_past_max_tool_calls_does_not_run(repo):
    role = Permissions(("shell",), max_tool_calls=2)
    result, _ = converse(repo, [use("shell", command="echo >> n")], role)
    assert result.failure.message == "contract_error: role_violation tool=max_tool_calls"
    assert ((repo / "n").read_bytes(), result.usage.tokens) == (b"\n\n", 360)


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ({"status": 402}, "quota"),
        ({"status": 404}, "unknown_model"),
        ({"status": 503}, "unavailable"),
        ({"status": 400}, "request_rejected"),
        ({"status": 400, "message": "maximum context length is 8 tokens"}, "context_full"),
        ({**use("shell", command="touch x"), "stop": "length"}, "truncated"),
        ({**DONE, "stop": "error"}, "unavailable"),
        ({**use("shell", command="touch x"), "stop": "abort"}, "unavailable"),
        ({"refusal": "No."}, "refused"),
        ({"text": ""}, "no_answer"),
    ],
)
def test_failures_take_one_request(repo, step, code):
    result, model = converse(repo, [step])
    assert (result.text, result.failure.code, len(model.requests)) == (None, code, 1)
    assert not (repo / "x").exists()


def test_a_vendors_key_reaches_neither_another_server_nor_the_shell(repo):
    os.environ["OPENAI_API_KEY"] = "dummy"
    assert converse(repo, [DONE])[1].headers[0]["authorization"] == "Bearer none"
    script = [use("shell", command="env"), DONE]
    result, model = converse(repo, script, agent={"pass_env": ("OPENAI_API_KEY",)})
    assert model.headers[0]["authorization"] == "Bearer dummy"
    assert "dummy" not in result.tool_calls[0].output


@pytest.mark.parametrize("step", [{"hang": 60}, use("shell", command="sleep 60")])
def test_timeout_and_stop(repo, step):
    assert converse(repo, [step], timeout=0.2)[0].failure.code == "provider_timeout"
    launcher = request(repo.parent, None).launcher
    threading.Timer(0.2, launcher.stop.set).start()
    with pytest.raises(Stopped):
        converse(repo, [step], launcher=launcher)


def test_what_is_missing_is_named(repo, monkeypatch):
    asked = request(repo, AgentSpec("a", "api", "anthropic:claude-sonnet-4-5"))
    assert "ANTHROPIC_API_KEY" in api.call(asked).failure.hint
    monkeypatch.setattr(
        "handrail.agents.api.session.EXTRA", api.EXTRA._replace(modules=("not_installed",))
    )
    assert 'pip install ".[api]"' in api.call(asked).failure.hint


def test_prices():
    usage, hosted = Usage(1_000_000, 0, 0), AgentSpec("a", "api", "gpt-4o")
    assert priced(usage, "gpt-4o", hosted).usd == 2.5
    assert priced(usage, "no-such-model", hosted).usd is None
    assert priced(Usage(), "gpt-4o", hosted).usd is None
    local = msgspec.structs.replace(hosted, base_url="http://127.0.0.1")
    assert priced(usage, "gpt-4o", local).usd is None


@pytest.mark.real_cli
@pytest.mark.system_tool
def test_the_sandbox_hides_what_is_outside(repo):
    script = [use("shell", command="cat ../outside; touch made"), DONE]
    result, _ = converse(repo, script, Permissions(("write", "shell"), sandbox=True))
    assert "private" not in result.tool_calls[0].output and (repo / "made").exists()


@pytest.mark.real_cli
def test_mcp_servers_fail_legibly_and_end_with_the_call(repo, monkeypatch):
    role = Permissions(("mcp:notes",))
    broken = {"notes": McpServer(Command("echo why >&2"))}
    result, model = converse(repo, [DONE], role, mcp=broken)
    assert result.failure.message == "environment_error: startup_failed mcp=notes"
    assert not model.requests
    silent = {"notes": McpServer(Command("sleep 60"))}
    assert converse(repo, [DONE], role, mcp=silent, timeout=1)[0].failure.code == "provider_timeout"
    servers = {"notes": McpServer(Command((*NOTES, str(repo))))}
    hangs = threading.Event()
    hold_clock(monkeypatch, "handrail.agents.deadline", until=hangs.is_set)
    script = [use("mcp__notes__add", text=1), lambda _: hangs.set() or {"hang": 60}]
    result, _ = converse(repo, script, role, mcp=servers, timeout=1)
    assert result.failure.code == "provider_timeout"
    assert "not of type" in result.tool_calls[0].output
    with pytest.raises(ProcessLookupError):
        os.kill(int((repo / "pid").read_bytes()), 0)


@pytest.mark.real_cli
def test_an_mcp_results_resources_and_structured_content_reach_the_model(repo):
    servers = {"notes": McpServer(Command((*NOTES, str(repo))))}
    script = [use("mcp__notes__export"), use("mcp__notes__wipe"), DONE]
    _, model = converse(repo, script, Permissions(("mcp:notes",)), mcp=servers)
    told = [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "tool"]
    # The second is also sent as structured content, which would only repeat it.
    assert told == ['[notes://1]\nBuy milk\n{"notes": 1}', "wiped"]
