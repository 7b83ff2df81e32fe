"""The protocol's corners, against a scripted agent. test_conformance.py has the real ones."""

import json
import random
import shutil
import sys
import threading
from contextlib import suppress

import pytest
from msgspec import ValidationError, convert, to_builtins
from support.agent_calls import damaged, request

from handrail.agents import acp
from handrail.agents.acp.events import AcpReader
from handrail.records.facts import ToolUse, Usage
from handrail.records.failures import Failure, Stopped
from handrail.records.specs import AgentSpec, Command, McpServer, Permissions

# It logs what it is sent, and answers the prompt with the messages in its first argument.
AGENT = """
import json, sys
log = open(sys.argv[2], "a", buffering=1)
def take():
    log.write(line := sys.stdin.readline())
    return json.loads(line)
def say(message):
    print(json.dumps(message), flush=True)
print("a banner")
while (asked := take())["method"] != "session/prompt":
    say({"id": asked["id"], "result": {"protocolVersion": 1, "sessionId": "s"}})
for message in json.loads(sys.argv[1]):
    if message == "wait":
        asked = take()
        continue
    say({"id": asked["id"], **message} if "method" not in message else message)
    if "method" in message and "id" in message:
        take()
"""
END = {"result": {"stopReason": "end_turn"}}


def update(kind, /, **fields):
    return {"method": "session/update", "params": {"update": {"sessionUpdate": kind, **fields}}}


def text(words):
    return update("agent_message_chunk", content={"type": "text", "text": words})


def ask(kind, **fields):
    kinds = ("allow_always", "allow_once", "reject_once")
    options = [{"kind": each, "optionId": f"id-{each}"} for each in kinds]
    call = {"toolCallId": "t", "kind": kind, "title": "title", **fields}
    params = {"toolCall": call, "options": options}
    return {"id": 1, "method": "session/request_permission", "params": params}


def converse(folder, script, model=None, **changes):
    run = (sys.executable, "-IS", "-c", AGENT, json.dumps(script), str(folder / "log"))
    agent = AgentSpec("a", "acp", model, run)
    result = acp.call(request(folder, agent, checkout=folder, **changes))
    log = (folder / "log").read_text(encoding="utf-8") if (folder / "log").exists() else ""
    return result, [json.loads(line) for line in log.splitlines()]


def test_the_answer_is_what_follows_the_last_tool_call(tmp_path):
    used = {"inputTokens": 10, "cachedReadTokens": 90, "outputTokens": 5, "totalTokens": 105}
    script = [
        text("Let me look."),
        update("tool_call", toolCallId="t", kind="read", locations=[{"path": "a/../b"}]),
        text('{"a":'),
        update("tool_call_update", toolCallId="t", status="completed"),
        text("1}"),
        update("usage_update", cost={"amount": 0.5, "currency": "USD"}),
        {"result": {"stopReason": "end_turn", "usage": used}},
    ]
    result, sent = converse(tmp_path, script, model="big")
    assert (result.text, result.usage) == ('{"a":1}', Usage(100, 5, 90, 0.5))
    assert [call.use.paths for call in result.tool_calls] == [("b",)]
    assert sent[2]["params"] == {"sessionId": "s", "modelId": "big"}


@pytest.mark.parametrize(
    ("asked", "allowed"),
    [
        (ask("edit", locations=[{"path": "src/a"}]), True),
        (ask("edit", locations=[{"path": "src/../a"}]), False),
        (ask("edit", rawInput={"file_path": "../a"}), False),
        (ask("execute", rawInput={"command": "pytest -q"}), True),
        (ask("execute", title="pytest", rawInput={"command": "pytest; rm a"}), False),
        (ask("fetch"), False),
        (ask("other"), False),
    ],
)
def test_permission_is_answered_from_the_role(tmp_path, asked, allowed):
    role = Permissions(("write", "shell"), write=("/src/**",), commands=("pytest",))
    result, sent = converse(tmp_path, [asked, text("{}"), END], permissions=role)
    chosen = sent[-1]["result"]["outcome"]["optionId"]
    assert chosen == ("id-allow_once" if allowed else "id-reject_once")
    assert [call.use.denied for call in result.tool_calls] == [not allowed]


@pytest.mark.parametrize(
    ("fields", "kind", "denied"),
    [
        ({"rawInput": {"command": "cat a"}}, "read", False),
        ({"rawInput": {"command": "cat a > b"}}, "shell", True),
        ({"title": "cat a"}, "shell", True),
    ],
)
def test_a_reader_may_run_only_what_is_known_to_read(tmp_path, fields, kind, denied):
    result, _ = converse(tmp_path, [ask("execute", **fields), text("{}"), END])
    assert [(call.use.kind, call.use.denied) for call in result.tool_calls] == [(kind, denied)]


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ([END], "no_answer"),
        ([text("{}")], "crashed"),
        ([text("{}"), {"result": None}], "crashed"),
        ([update("tool_call"), text("{}"), END], "crashed"),
        ([text("{}"), {"result": {"stopReason": "cancelled"}}], "crashed"),
        ([text("{}"), {"result": {"stopReason": "max_tokens"}}], "truncated"),
        ([{"error": {"code": -32000, "message": "no"}}], "no_login"),
        ([{"error": {"message": "503: see the catalog in the docs"}}], "unavailable"),
        ([text("Info: Retrying"), text("Error: Authentication failed"), END], "no_login"),
        ([text('{"status": "succ'), text('Error: 429 {"error": "slow"}'), END], "rate_limited"),
        ([{"id": 9, "method": "fs/read_text_file"}, END], "no_answer"),
        ([update("tool_call", toolCallId=key) for key in "ab"] + ["wait"], "role_violation"),
    ],
)
def test_failures(tmp_path, script, code):
    result, _ = converse(tmp_path, script, permissions=Permissions(max_tool_calls=1))
    assert (result.text, result.failure.code) == (None, code)


@pytest.mark.parametrize(
    ("pieces", "answer"),
    [
        (["Info: Disabled tools", "{", "}"], "{}"),
        (['{"a": "cut', "Info: Retrying", "{}", "Warning: slow"], "{}"),
        (['{"a": "', 'Error: 401"}'], '{"a": "Error: 401"}'),
        (['Error: 401 it was. {"status": "success"}'], 'Error: 401 it was. {"status": "success"}'),
    ],
)
def test_a_programs_notices_are_no_part_of_the_answer(tmp_path, pieces, answer):
    assert converse(tmp_path, [*map(text, pieces), END])[0].text == answer


def test_an_agent_that_stops_at_a_denial_is_told_to_go_on(tmp_path):
    result, sent = converse(tmp_path, [ask("fetch"), END, "wait", text("{}"), END])
    assert result.text == "{}" and "was denied" in sent[-1]["params"]["prompt"][0]["text"]


def test_a_call_is_not_hidden_by_a_later_one_with_its_id(tmp_path):
    ran = update("tool_call", toolCallId="t", kind="execute", title="make", status="completed")
    result, _ = converse(tmp_path, [ran, ran, text("Next."), ask("read"), text("{}"), END])
    assert [call.use.kind for call in result.tool_calls] == ["shell", "shell", "read"]
    assert result.text == "{}"


def test_what_gemini_says_only_in_words_is_judged_as_on_other_agents(tmp_path):
    why = {"text": 'Path not in workspace: Attempted path "/a" resolves outside'}
    refused = {"kind": "edit", "status": "failed", "content": [{"content": why}]}
    reader = AcpReader(request(tmp_path, AgentSpec("a", "acp", preset="gemini")), tmp_path)
    reader.on_event(update("tool_call_update", toolCallId="w", **refused))
    reader.on_event(update("tool_call", toolCallId="c", kind="execute", title="cat a"))
    assert [call.use for call in reader.tool_calls.values()] == [
        ToolUse("write", "tool", paths=("/a",), denied=True),
        ToolUse("read", "cat a", "cat a"),
    ]


def test_a_live_call_gains_the_arguments_that_come_after_its_name(tmp_path):
    script = [
        update("tool_call", toolCallId="t", kind="execute", title="bash"),
        update("tool_call_update", toolCallId="t", rawInput={"command": "make"}),
        update("tool_call_update", toolCallId="t", status="completed"),
        update("tool_call", toolCallId="t", kind="execute", title="ls"),
        END,
    ]
    live = {}
    converse(tmp_path, script, on_tool_call=live.__setitem__)
    assert {number: call.use.command for number, call in live.items()} == {1: "make", 2: "ls"}


def test_impossible_usage_is_unknown(tmp_path):
    end = {"result": {"stopReason": "end_turn", "usage": {"inputTokens": 10**400}}}
    cost = update("usage_update", cost={"amount": -3, "currency": "USD"})
    assert converse(tmp_path, [cost, text("{}"), end])[0].usage == Usage()


def test_an_mcp_servers_program_is_given_by_its_full_path(tmp_path):
    _, log = converse(tmp_path, [text("{}"), END], mcp={"a": McpServer(Command(("cat", "-u")))})
    [server] = log[1]["params"]["mcpServers"]
    assert (server["command"], server["args"]) == (shutil.which("cat"), ["-u"])


def test_an_agent_that_does_not_speak_http_is_given_no_mcp_address(tmp_path):
    result, log = converse(tmp_path, [END], mcp={"a": McpServer(url="http://127.0.0.1:9/mcp")})
    assert result.failure.message == "environment_error: startup_failed mcp=a"
    assert [sent["method"] for sent in log] == ["initialize"]


def test_an_agent_that_does_not_start_shows_why(tmp_path):
    failure = acp.call(request(tmp_path, AgentSpec("a", "acp", run="echo why >&2"))).failure
    assert (failure.code, failure.detail) == ("startup_failed", "why\n")


def test_timeout_and_stop(tmp_path):
    assert converse(tmp_path, ["wait"], timeout=0.2)[0].failure.code == "provider_timeout"
    asked = request(tmp_path, AgentSpec("a", "acp", run="sleep 60"))
    threading.Timer(0.1, asked.launcher.stop.set).start()
    with pytest.raises(Stopped):
        acp.call(asked)


def test_damaged_streams_never_raise_or_grant_what_the_role_lacks(tmp_path):
    chance, answers = random.Random(6), 0
    used = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}
    stream = [
        update("tool_call", toolCallId="r", kind="read", title="a", locations=[{"path": "a"}]),
        update("tool_call_update", toolCallId="r", content=[{"type": "diff", "path": "a"}]),
        ask("execute", rawInput={"command": ["rm", "a"]}),
        update("usage_update", cost={"amount": 0.5, "currency": "USD"}),
        text("{}"),
        {"id": 3, "result": {"stopReason": "end_turn", "usage": used}},
    ]
    asked = request(tmp_path, AgentSpec("a", "acp"))
    for _ in range(1500):
        reader = AcpReader(asked, tmp_path)
        if all(reader.read_line(json.dumps(damaged(e, chance)).encode()) for e in stream):
            reply = reader.replies.get(3, {}).get("result")
            if isinstance(reply, dict) and isinstance(reply.get("stopReason"), str):
                with suppress(ValidationError):  # the session reports it as a crash
                    verdict = reader.outcome(reply)
                    assert isinstance(verdict, str | Failure)
                    answers += verdict == "{}"
        assert "id-allow" not in json.dumps([sent.get("result") for sent in reader.outbox])
        uses = [call.use for call in reader.tool_calls.values()]
        convert(to_builtins([uses, reader.usage]), tuple[list[ToolUse], Usage])  # as the log does
    assert answers > 100
