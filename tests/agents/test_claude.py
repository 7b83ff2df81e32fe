"""Claude Code's recorded streams, played back by a real process."""

import json
import random
from pathlib import Path

import pytest
from support.agent_calls import damaged, envelope, request

from handrail.agents import claude
from handrail.agents.claude.events import ClaudeReader
from handrail.records.facts import ToolUse, Usage
from handrail.records.failures import Failure
from handrail.records.specs import AgentSpec, McpServer, Permissions
from handrail.system.process import Finished

STREAMS = Path(__file__).parents[1] / "fixtures" / "claude"
INDEX = json.loads((STREAMS / "index.json").read_text(encoding="utf-8"))
ROLE = Permissions(("read", "write", "shell"))
VERDICTS = {
    "background_shell": "Done.",
    "denied_tool": "Done.",
    "file_edit": "Done.",
    "http_401_no_retry": "environment_error: no_login",
    "http_429_no_retry": "tool_error: rate_limited",
    "http_429_then_ok": "Done.",
    "max_budget": "tool_error: output_limit",
    "max_turns": "tool_error: output_limit",
    "recommended": '{"ok": true}',
    "resume": "Done.",
    "structured": '{"ok": true}',
    "structured_2020_12": "environment_error: startup_failed",
    "structured_ignored": "Done.",
    "structured_invalid": '{"ok": "maybe"}',
    "success": "Done.",
    "tool_call": "Done.",
}


def play(folder, stream, then="exit 0", **changes):
    agent = AgentSpec("claude", "claude", run=("/bin/sh", "-c", f'cat "$0"; {then}', str(stream)))
    return claude.call(request(folder, agent, **{"permissions": ROLE, **changes}))


def events(name):
    lines = (STREAMS / f"{name}.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def read(folder, stream, **changes):
    changes = {"permissions": ROLE, "checkout": Path("/repo"), **changes}
    reader = ClaudeReader(request(folder, AgentSpec("claude", "claude"), **changes))
    all(reader.read_line(json.dumps(event).encode()) for event in stream)
    return reader, reader.stopped_for or reader.verdict(Finished(0, "", "", False, "exit"))


@pytest.mark.parametrize("name", sorted(path.stem for path in STREAMS.glob("*.jsonl")))
def test_every_recorded_stream(tmp_path, name):
    result = play(tmp_path, STREAMS / f"{name}.jsonl", f"exit {INDEX[name]['exit']}")
    assert (result.text or result.failure.message) == VERDICTS[name]


def test_it_is_ended_once_it_has_given_its_result(tmp_path):
    result = play(tmp_path, STREAMS / "background_shell.jsonl", "exec sleep 600")
    assert (result.text, result.version) == ("Done.", "2.1.358")
    assert result.usage == Usage(200, 40, 0, 0.0016)


def test_the_tool_log(tmp_path):
    def uses(name, **changes):
        return [call.use for call in read(tmp_path, events(name), **changes)[0].tool_calls.values()]

    assert uses("denied_tool") == [ToolUse("shell", "Bash", "touch made.txt", denied=True)]
    assert uses("recommended") == [ToolUse("shell", "Bash", "touch made.txt")]
    assert uses("file_edit") == [ToolUse("write", "Write", paths=("new.txt",))]
    assert uses("file_edit", permissions=Permissions())[0].denied


def test_mcp_tools_are_named_as_the_role_names_them(tmp_path):
    names = ["mcp__a_b__get_x", "mcp__a_b__put", "mcp__other__x"]
    blocks = [{"type": "tool_use", "id": name, "name": name, "input": {}} for name in names]
    role = {"permissions": Permissions(("mcp:a.b/get.x",)), "mcp": {"a.b": McpServer()}}
    reader, _ = read(tmp_path, [{"type": "assistant", "message": {"content": blocks}}], **role)
    assert [c.use.name for c in reader.tool_calls.values()] == ["a.b/get.x", "a.b/put", "other/x"]


def test_a_call_is_not_hidden_by_a_later_one_with_its_id(tmp_path):
    names = ["WebFetch", "Read", "Read", "StructuredOutput"]
    blocks = [{"type": "tool_use", "id": "0", "name": name, "input": {}} for name in names]
    reader, _ = read(tmp_path, [{"type": "assistant", "message": {"content": blocks}}])
    assert [call.use.name for call in reader.tool_calls.values()] == names[:3]


def test_no_result_event_is_a_crash_even_with_exit_0(tmp_path):
    assert read(tmp_path, events("structured")[:-1])[1].code == "crashed"


def test_a_failed_call_has_unknown_usage(tmp_path):
    assert read(tmp_path, events("http_401_no_retry"))[0].usage == Usage()


def test_a_plan_limit_blocks_until_it_resets(tmp_path):
    info = {"status": "rejected", "resetsAt": 1800000000}
    limit = {"type": "rate_limit_event", "rate_limit_info": info}
    _, verdict = read(tmp_path, [limit, *events("http_429_no_retry")])
    assert (verdict.message, verdict.retry_at) == ("environment_error: quota", 1800000000)


def test_max_tool_calls(tmp_path):
    role = Permissions(("shell",), max_tool_calls=1)
    _, verdict = read(tmp_path, events("max_turns"), permissions=role)
    assert verdict.message == "contract_error: role_violation tool=max_tool_calls"


def test_a_union_is_outlined_so_that_any_status_can_be_given(tmp_path):
    first = {"properties": {"n": {"$ref": "#/$defs/n"}, "v": {"type": "string"}}, "required": ["n"]}
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"n": {"type": "array"}, "b": {"properties": {"v": {"type": "integer"}}}},
        "oneOf": [first, {"$ref": "#/$defs/b"}],
    }
    argv = play(
        tmp_path, STREAMS / "success.jsonl", envelope=envelope(output_schema=schema)
    ).command
    assert json.loads(argv[argv.index("--json-schema") + 1]) == {
        "type": "object",
        "properties": {"status": {}, "n": {"type": "array"}, "v": {}},
        "required": ["status"],
    }


def test_damaged_streams_never_raise_or_turn_an_error_into_an_answer(tmp_path):
    chance = random.Random(6)

    for name, expected in VERDICTS.items():
        stream = events(name)
        for _ in range(60):
            reader, verdict = read(tmp_path, [damaged(event, chance) for event in stream])
            assert isinstance(verdict, Failure if "_error" in expected else str | Failure)
            assert isinstance(reader.usage.tokens, int | None)
            assert all(isinstance(call.use.name, str) for call in reader.tool_calls.values())
