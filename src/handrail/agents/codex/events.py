"""Reading what `codex exec --json` prints."""

import json
import re
import shlex
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from msgspec import convert

from handrail.agents import verdicts
from handrail.agents.base import AgentRequest, ToolCall
from handrail.agents.codex.log import read_log
from handrail.agents.prices import priced_by_turn
from handrail.agents.signs import classify, stated_end
from handrail.agents.stream import EventReader
from handrail.evals.read_only import is_read_only
from handrail.records.facts import ToolKind, ToolUse, Usage
from handrail.records.failures import Failure
from handrail.system.process import Finished

MCP_PREFIX = "handrail_"  # keeps the role's servers apart from the user's own of the same name

# Every API failure exits 1 and differs only in its text. The first match wins.
_FAILURES = (
    ("quota", r"quota exceeded|insufficient_quota|usage limit|out of credits|status:? 402"),
    ("quota", r"spend cap|upgrade to (plus|pro)"),
    ("context_full", r"ran out of room|context_length_exceeded|context window"),
    ("refused", r"content_filter|invalid_prompt|flagged"),
    ("truncated", r"incomplete response"),
    ("no_login", r"status:? 40[13]|missing environment variable|(log|sign) in again"),
    ("unknown_model", r"model_not_found|status:? 404|model\b.{0,99}(not exist|not supported)"),
    ("rate_limited", r"status:? 429|rate limit"),
    ("unavailable", r"status:? (5\d\d|408)|high demand|at capacity|capacity is unavailable"),
    ("unavailable", r"stream disconnected|connection failed|error sending request|timed out"),
    ("request_rejected", r"invalid_request_error|status:? 4\d\d"),
)
_NOT_TOOLS = ("reasoning", "todo_list", "error")  # an `error` item is only a warning
_SANDBOX_FAULT = re.compile(
    r"\s*(bwrap: |sandbox-exec: "
    r"|(thread .*\s+)?error (running|applying) .*(landlock|seccomp|sandbox))"
)
_SANDBOX_HINT = (
    "Codex's sandbox cannot start: allow unprivileged user namespaces, which containers and "
    "AppArmor often forbid, and check with `codex sandbox -- true`"
)
_EXIT_SECONDS = 3  # how long it may take to leave once its turn has completed
_LOGIN_HINT = "run `codex login`, or set CODEX_API_KEY; name any other key with --pass-env"


class CodexReader(EventReader):
    def __init__(self, request: AgentRequest) -> None:
        super().__init__(request)
        self._answer: str | None = None
        self._completed_at: float | None = None
        self._turns: list[Usage] = []
        self._error: str | None = None

    def on_event(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "item.started" | "item.updated" | "item.completed":
                self._on_item(event["item"])
            case "error":  # usually "Reconnecting": an answer before it came from a cut stream
                self._answer = self._answer if self._completed_at else None
            case "turn.failed":
                self._error = convert(event["error"]["message"], str)
            case "turn.completed":
                self._completed_at = time.monotonic()
                used = convert(event.get("usage") or {}, dict[str, Any]).get
                counts = used("input_tokens"), used("output_tokens"), used("cached_input_tokens")
                if any(counts):  # Codex reports zeros for a server that reports nothing
                    self.usage = Usage(*(convert(count, int | None) for count in counts))

    def has_finished(self) -> bool:
        """Something that it started can keep it alive for good."""
        return bool(self._completed_at and time.monotonic() > self._completed_at + _EXIT_SECONDS)

    def priced_usage(self) -> Usage:
        if sum(turn.tokens or 0 for turn in self._turns) != self.usage.tokens:  # the log was cut
            return super().priced_usage()
        return priced_by_turn(self.usage, self._turns, self.model, self.request.agent)

    def verdict(self, finished: Finished) -> str | Failure | None:
        if self._error is not None:
            code = classify(self._error, _FAILURES)
            extra: dict[str, Any] = {"hint": _LOGIN_HINT} if code == "no_login" else {}
            retry_at = reset_time(self._error, datetime.now()) or stated_end(self._error)
            return verdicts.agent_failure(code, self._error, retry_at=retry_at, **extra)
        if not self._completed_at:
            return verdicts.crashed(finished)
        shown = [call.output or "" for call in self.tool_calls.values() if call.use.command]
        if shown and all(map(_SANDBOX_FAULT.match, shown)):
            # It could read nothing, whatever it says that it found.
            return verdicts.agent_failure("sandbox_unavailable", shown[0], hint=_SANDBOX_HINT)
        return self._answer

    def read_stderr(self, text: str) -> str:
        log = read_log(text)
        self.model, self._turns = self.model or log.model, log.turns
        seen = Counter(call.input for call in self.tool_calls.values() if call.use.command)
        for number, (script, output) in enumerate(log.failed_commands):
            seen[script] -= 1
            if seen[script] < 0:
                self.tool_calls[f"log_{number}"] = self._command(script, output, failed=True)
        for number, (paths, why) in enumerate(log.rejected_patches):
            self.tool_calls[f"patch_{number}"] = ToolCall(self._patch(paths, True), output=why)
        return log.rest

    def _on_item(self, item: dict[str, Any]) -> None:
        if item["type"] == "agent_message":
            if item.get("phase") in ("final_answer", None):
                self._answer = convert(item["text"], str)
        elif item["type"] not in _NOT_TOOLS:
            key = convert(item["id"], str)
            if key not in self.tool_calls:
                self._answer = None  # what came before more work was a progress note
            self.tool_calls[key] = self._tool_call(convert(item["type"], str), item)

    def _tool_call(self, name: str, item: dict[str, Any]) -> ToolCall:
        denied = item.get("status") == "declined"
        failed = item.get("status") == "failed"
        match name:
            case "command_execution":
                output = convert(item.get("aggregated_output"), str | None)
                script = _unwrapped(convert(item["command"], str))
                return self._command(script, output, denied=denied, failed=failed)
            case "file_change":
                paths = [change["path"] for change in item["changes"]]
                return ToolCall(self._patch(paths, denied=failed), item["changes"])
            case "mcp_tool_call":
                server = item["server"].removeprefix(MCP_PREFIX)
                output = json.dumps(item.get("error") or item.get("result"), ensure_ascii=False)
                use = ToolUse("mcp", f"{server}/{item['tool']}", denied=denied, failed=failed)
                return ToolCall(use, item.get("arguments"), output)
            case "web_search":
                return ToolCall(ToolUse("web", name), item.get("action") or item.get("query"))
            case "collab_tool_call":
                return ToolCall(ToolUse("subagent", str(item["tool"])), item.get("prompt"))
        return ToolCall(ToolUse("other", name), item)

    def _patch(self, paths: list[str], denied: bool) -> ToolUse:
        located = tuple(map(self.relative, paths))
        return self.places.placed(ToolUse("write", "file_change", paths=located, denied=denied))

    def _command(
        self, script: str, output: str | None, *, denied: bool = False, failed: bool = False
    ) -> ToolCall:
        # Codex reads through its shell. With neither tool, its sandbox lets a command do nothing
        # else; with `write` alone it could, so the command must be known to only read.
        tools = self.request.permissions.tools
        reads = {"write", "shell"}.isdisjoint(tools) or is_read_only(script)
        kind: ToolKind = "read" if reads else "shell"
        use = ToolUse(kind, "command_execution", script, denied=denied, failed=failed)
        return ToolCall(self.places.placed(use), script, output)


def _unwrapped(command: str) -> str:
    with suppress(ValueError):
        shell, flag, script = shlex.split(command)
        if re.fullmatch(r"(/[\w/-]*/)?(ba|z|da)?sh", shell) and flag in ("-c", "-lc"):
            return script
    return command


def reset_time(message: str, now: datetime) -> float | None:
    """Codex gives local time to the minute, with the date only if it is not today's."""
    found = re.search(r"again at (?:(\w+ \d+)\w*(, \d+) )?(\d+:\d\d [AP]M)", message)
    if not found:
        return None
    day = found[1] + found[2] if found[1] else f"{now:%b %d, %Y}"
    with suppress(ValueError, OverflowError):
        moment = datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p")
        return (moment + timedelta(minutes=1)).timestamp()
    return None
