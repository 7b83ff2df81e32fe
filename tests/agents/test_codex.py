"""The Codex provider on recorded streams, played back by a real process."""

import json
import random
import sys
from datetime import datetime
from pathlib import Path

import pytest
from support.agent_calls import envelope, request

from handrail.agents import codex
from handrail.agents.codex.events import CodexReader, reset_time
from handrail.records.failures import Failed, Failure
from handrail.records.specs import AgentSpec, Permissions
from handrail.system.process import Finished

STREAMS = Path(__file__).parents[1] / "fixtures" / "codex"
ENDINGS = json.loads((STREAMS / "index.json").read_text())
PLAYER = '[ "$1" = --version ] && exec echo codex-cli 1.2.3; cat "$OUT"; echo "$ERR" >&2; eval $END'
ANSWERS = {
    "edit_workspace_write": ("done", "write shell"),
    "mcp_call": ("done", "mcp"),
    "multi_message": ("Final.", "read"),
    "output_schema": ('{"ok":true,"n":3}', "read"),
    "output_schema_violated": ("not json", ""),
    "recommended": ("done", "read"),
    "recommended_pip": ("done", "read"),
    "resume": ("done", "shell"),
    "resume_first": ("first answer", ""),
    "shell": ("done", "read"),
    "shell_fails": ("done", "shell shell"),
    "stream_cut_reconnect": ("recovered", ""),
    "subagent": ("done", "subagent subagent"),
    "success": ("Hello.", ""),
    "web_search_item": ("done", "web"),
    "write_read_only": ("done", "write"),
}
FAILURES = {
    "config_typo": "environment_error: startup_failed",
    "context_length": "tool_error: context_full",
    "http_401": "environment_error: no_login",
    "http_429": "tool_error: rate_limited",
    "http_500": "tool_error: unavailable",
    "incomplete": "validation_error: truncated",
    "missing_key": "environment_error: no_login",
    "not_git_repo": "environment_error: startup_failed",
    "output_schema_rejected": "environment_error: request_rejected",
    "quota": "environment_error: quota",
    "refusal": "validation_error: no_answer",  # Codex prints nothing of a refusal
    "sigint_sandboxed": "tool_error: crashed exit=1",
    "stream_cut_always": "tool_error: unavailable",
}
SHELL = Permissions(("read", "write", "shell"))
COMPLETED = {"type": "turn.completed"}


def play(folder, stream, end="exit 0", stderr="", **changes):
    if isinstance(stream, list):
        lines = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in stream)
        stream = folder / "stream.jsonl"
        stream.write_text(lines, encoding="utf-8")
    env = {"OUT": str(stream), "ERR": stderr, "END": end, "CODEX_HOME": str(folder)}
    agent = AgentSpec("codex", "codex", run=("sh", "-c", PLAYER, "codex"), env=env)
    return codex.call(request(folder, agent, **{"permissions": SHELL, **changes}))


def item(kind, id="1", **fields):
    return {"type": "item.completed", "item": {"id": id, "type": kind, **fields}}


def message(text, **fields):
    return item("agent_message", text=text, **fields)


def read(folder, events, **changes):
    reader = CodexReader(request(folder, AgentSpec("codex", "codex"), **changes))
    for event in events:
        assert reader.read_line(json.dumps(event).encode())
    return reader


@pytest.mark.parametrize("name", sorted(path.stem for path in STREAMS.glob("*.jsonl")))
def test_recorded_stream(tmp_path, name):
    ending = ENDINGS[name]
    result = play(tmp_path, STREAMS / f"{name}.jsonl", f"exit {ending['exit']}", ending["stderr"])
    assert result.version == "1.2.3"
    if name in FAILURES:
        assert (result.text, result.failure.message) == (None, FAILURES[name])
        assert result.failure.hint or result.failure.class_ != "blocked"
        assert result.usage.tokens is None or name == "refusal"
    else:
        kinds = " ".join(call.use.kind for call in result.tool_calls)
        assert (result.failure, result.text, kinds) == (None, *ANSWERS[name])
        assert result.usage.tokens >= 110


@pytest.mark.parametrize(
    ("events", "text"),
    [
        ([message("a", phase="final_answer"), message("b", phase="commentary")], "a"),
        ([message("note", phase="commentary")], None),
        ([message("note"), item("command_execution", command="ls")], None),
        ([message("stale"), {"type": "error", "message": "Reconnecting... 1/5"}], None),
        ([{"type": "new.event"}, message("a\u2028b", more=1)], "a\u2028b"),
    ],
)
def test_which_message_is_the_answer(tmp_path, events, text):
    result = play(tmp_path, [*events, COMPLETED])
    assert result.text == text
    assert text or result.failure.code == "no_answer"


def test_sizes_of_answers(tmp_path):
    assert len(play(tmp_path, [message("x" * 2**21), COMPLETED]).text) == 2**21
    huge = play(tmp_path, [message("x" * (2**22 + 1)), COMPLETED])
    assert huge.failure.code == "answer_too_large"


def test_exit_0_without_the_last_event_is_a_crash(tmp_path):
    assert play(tmp_path, [message("{}")]).failure.code == "crashed"


def test_the_answer_is_taken_though_the_program_stays_alive(tmp_path, monkeypatch):
    monkeypatch.setattr("handrail.agents.codex.events._EXIT_SECONDS", 0)
    assert play(tmp_path, [message("{}"), COMPLETED], "exec sleep 600").text == "{}"


def test_a_passing_fault_at_start_up_is_worth_a_retry(tmp_path):
    locked = "Error: failed to initialize state runtime: (code: 5) database is locked"
    assert play(tmp_path, [], "exit 1", locked).failure.message == "tool_error: unavailable"


def test_an_unreadable_tool_call_fails_the_call(tmp_path):
    result = play(tmp_path, [item("file_change"), message("{}"), COMPLETED])
    assert result.failure.code == "crashed"


def test_an_answer_from_a_broken_sandbox_blocks(tmp_path):
    output = "bwrap: No permissions to create a new namespace\n"
    events = [item("command_execution", command="ls", aggregated_output=output), message("{}")]
    assert play(tmp_path, [*events, COMPLETED]).failure.code == "sandbox_unavailable"


def test_limits_end_the_program(tmp_path):
    stream, role = STREAMS / "shell_fails.jsonl", Permissions(max_tool_calls=1)
    result = play(tmp_path, stream, "exec sleep 600", permissions=role, timeout=300)
    assert result.failure.message == "contract_error: role_violation tool=max_tool_calls"
    assert play(tmp_path, stream, permissions=Permissions(max_tool_calls=2)).text == "done"
    assert play(tmp_path, stream, "exec sleep 600", timeout=0.1).failure.code == "provider_timeout"


def test_a_prompt_past_codexs_limit_is_not_sent(tmp_path):
    result = play(tmp_path, [], envelope=envelope(goal="x" * 2**20))
    assert (result.failure.code, result.exit_code) == ("context_full", None)


def test_a_broken_user_configuration_blocks(tmp_path):
    (tmp_path / "config.toml").write_text("model = \n")
    with pytest.raises(Failed, match="startup_failed") as raised:
        play(tmp_path, [])
    assert "config.toml" in raised.value.failure.detail


def test_no_program(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "codex_cli_bin", None)
    with pytest.raises(Failed, match="missing_program program=codex"):
        codex.call(request(tmp_path, AgentSpec("codex", "codex", env={"PATH": str(tmp_path)})))


@pytest.mark.parametrize(
    ("tools", "script", "kind"),
    [
        (("read",), "python x.py", "read"),
        (("read", "write"), "cat a", "read"),
        (("read", "write"), "python x.py", "shell"),
        (("read", "shell"), "python x.py", "shell"),
    ],
)
def test_kinds_of_command(tmp_path, tools, script, kind):
    event = item("command_execution", command=f"/bin/zsh -lc '{script}'")
    [call] = read(tmp_path, [event], permissions=Permissions(tools)).tool_calls.values()
    assert (call.use.kind, call.use.command) == (kind, script)


def test_paths_are_normalised(tmp_path):
    changes = [{"path": path} for path in ("/repo/a/../b", "c", "/repo/../etc/x", "/repo2/y")]
    event = item("file_change", changes=changes, status="failed")
    [call] = read(tmp_path, [event], checkout=Path("/repo")).tool_calls.values()
    assert (call.use.paths, call.use.denied) == (("b", "c", "/etc/x", "/repo2/y"), True)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("or try again at 5:12 PM.", datetime(2026, 3, 1, 17, 13)),
        ("Try again at Mar 2nd, 2026 12:05 AM.", datetime(2026, 3, 2, 0, 6)),
        ("try again at 25:99 PM", None),
        ("try again later", None),
    ],
)
def test_reset_time(text, moment):
    assert reset_time(text, datetime(2026, 3, 1, 9)) == (moment and moment.timestamp())


def test_fuzzed_streams_always_get_a_verdict(tmp_path):
    rng = random.Random(7)
    streams = [path.read_bytes().splitlines() for path in sorted(STREAMS.glob("*.jsonl"))]
    odd = [None, 1, -1.5, True, "", "\ud800", "'", [], [[]], [1], {}, {"type": []}, 10**30]

    def mutated(value):
        if rng.random() < 0.04:
            return rng.choice(odd)
        if isinstance(value, dict):
            return {key: mutated(item) for key, item in value.items() if rng.random() > 0.02}
        return [*map(mutated, value)] if isinstance(value, list) else value

    call, answers = request(tmp_path, AgentSpec("codex", "codex"), permissions=SHELL), 0
    for _ in range(2000):
        reader, sent = CodexReader(call), b""
        for line in rng.choice(streams):
            line = json.dumps(mutated(json.loads(line))).encode()
            if rng.random() < 0.05:
                line = rng.choice([line[: rng.randrange(len(line))], rng.randbytes(9), b"[" * 3000])
            sent += line
            reader.read_line(line)
        verdict = reader.stopped_for or reader.verdict(Finished(0, "", "", False, "exit"))
        assert isinstance(verdict, str | Failure | None)
        assert isinstance(reader.usage.tokens, int | None)
        assert all(isinstance(call.use.name, str) for call in reader.tool_calls.values())
        if isinstance(verdict, str):
            answers += 1
            assert b"turn.completed" in sent
    assert answers > 100
