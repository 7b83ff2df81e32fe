"""Claude Code's event stream, read into a tool log, usage and a verdict."""

import json
import re
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import convert, structs

from handrail.agents import verdicts
from handrail.agents.base import AgentRequest, ToolCall
from handrail.agents.signs import classify, client_error, stated_end
from handrail.agents.stream import EventReader
from handrail.records.facts import ToolKind, ToolUse, Usage
from handrail.records.failures import Failure
from handrail.system.process import Finished

ANSWER_TOOL = "StructuredOutput"
TOOLS: dict[str, ToolKind] = {
    **dict.fromkeys(("Read", "Glob", "Grep"), "read"),
    **dict.fromkeys(("Edit", "Write", "NotebookEdit"), "write"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "web"),
    "Bash": "shell",
    **dict.fromkeys(("Agent", "Task"), "subagent"),
}
_SIGNS = (
    ("rate_limited", r"not your usage limit"),
    ("refused", r"content filtering policy|violate our usage policy"),
    (
        "quota",
        r"credit balance|credits required|extra usage|usage limit|hit your .*limit|billing_error",
    ),
    ("context_full", r"prompt.is.too.long|prompt_too_long|context (window|limit)|blocking_limit"),
    ("truncated", r"max_output_tokens|output token maximum"),
    ("no_login", r"authentication_failed|not logged in|/login"),
    ("output_limit", r"max_turns|budget_exhausted"),
)
_QUICK_RETRIES = 2


def mcp_name(*parts: str) -> str:
    """Claude Code's name for a server, or for a server's tool."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", "__".join(["mcp", *parts]))


class ClaudeReader(EventReader):
    def __init__(self, request: AgentRequest, own_folders: Iterable[Path] = ()) -> None:
        super().__init__(request, own_folders)
        self.version: str | None = None
        self._end: str | Failure | None = None
        self._offered: Any = None  # the last answer, whether or not Claude Code took it
        self._error = ""
        self._resets_at: float | None = None

    def on_event(self, event: dict[str, Any]) -> None:
        match event.get("type"), event.get("subtype"):
            case "system", "init":
                self._on_start(event)
            case "system", "api_retry":
                self._on_retry(event)
            case "system", "permission_denied":
                self._deny(event)
            case "assistant" | "user", _:
                self._error = str(event.get("error") or "")
                content = event["message"]["content"]
                for block in () if isinstance(content, str) else content:
                    self._on_block(block)
            case "rate_limit_event", _:
                info = event["rate_limit_info"]
                is_over = info.get("status") == "rejected"
                self._resets_at = convert(info.get("resetsAt"), float | None) if is_over else None
            case "result", _:
                for denial in event.get("permission_denials") or ():
                    self._deny(denial)
                self.usage = _usage(event, priced=not self._on_another_server())
                self._end = self._outcome(event)

    def read_line(self, line: bytes) -> bool:
        # A background shell would keep it alive after its result.
        return super().read_line(line) and self._end is None

    def verdict(self, finished: Finished) -> str | Failure | None:
        return verdicts.crashed(finished) if self._end is None else self._end

    def _on_retry(self, event: dict[str, Any]) -> None:
        """Claude Code retries for minutes. That is worth it only to save a conversation.

        With nothing to lose, the core should choose between waiting and another agent.
        """
        code = client_error(convert(event.get("error_status") or 0, int)) or "unavailable"
        can_be_saved = self.tool_calls and code in ("rate_limited", "unavailable")
        if convert(event["attempt"], int) > _QUICK_RETRIES and not can_be_saved:
            detail = f"{event.get('error')} (status {event.get('error_status')})"
            wait = convert(event.get("retry_delay_ms") or 0, float) / 1000
            if code == "rate_limited" and self._resets_at:
                self.stopped_for = verdicts.agent_failure("quota", detail, retry_at=self._resets_at)
            else:
                retry_at = time.time() + wait if code == "rate_limited" else None
                code = classify(detail, _SIGNS, code)
                self.stopped_for = verdicts.agent_failure(code, detail, retry_at=retry_at)

    def _on_another_server(self) -> bool:
        """Claude Code prices a model that it does not know as if it were one of its own."""
        return "claude" not in (self.model or "claude")

    def _on_start(self, event: dict[str, Any]) -> None:
        self.model = convert(event.get("model", self.model), str | None)
        self.version = convert(event.get("claude_code_version"), str | None)
        for server in event.get("mcp_servers", ()):
            if server["status"] in ("failed", "needs-auth"):
                hint = "check that the MCP server starts and answers"
                self.stopped_for = verdicts.agent_failure(
                    "startup_failed", mcp=server["name"], hint=hint
                )

    def _on_block(self, block: dict[str, Any]) -> None:
        if block["type"] == "tool_use":
            self.release_id(block["id"])
            if block["name"] == ANSWER_TOOL:
                self._offered = block["input"]
            else:
                use = self._use(block["name"], block["input"])
                self.tool_calls[block["id"]] = ToolCall(use, block["input"])
        elif block["type"] == "tool_result" and block["tool_use_id"] in self.tool_calls:
            key, content = block["tool_use_id"], block.get("content", "")
            output = content if isinstance(content, str) else json.dumps(content)
            call = self.tool_calls[key]
            failed = bool(block.get("is_error")) and not call.use.denied
            self.tool_calls[key] = ToolCall(
                structs.replace(call.use, failed=failed), call.input, output
            )

    def _deny(self, denial: dict[str, Any]) -> None:
        key = denial["tool_use_id"]
        call = self.tool_calls.get(key) or ToolCall(self._use(denial["tool_name"], {}))
        if not call.use.denied:
            use = structs.replace(call.use, denied=True, failed=False)
            self.tool_calls[key] = replace(call, use=self.places.placed(use))

    def _use(self, name: str, arguments: Any) -> ToolUse:
        if name.startswith("mcp__"):
            return ToolUse("mcp", self._mcp_tool(name))
        kind = TOOLS.get(name, "other")
        given = arguments.items() if isinstance(arguments, dict) else ()
        texts = {key: value for key, value in given if isinstance(value, str)}
        paths = [texts[key] for key in ("file_path", "notebook_path", "path") if key in texts]
        # A tool that was not offered fails as unknown, with no word of a denial.
        denied = kind != "other" and kind not in self.request.permissions.tools
        command = texts.get("command") if kind == "shell" else None
        use = ToolUse(kind, name, command, tuple(map(self.relative, paths)), denied)
        return self.places.placed(use)

    def _mcp_tool(self, name: str) -> str:
        """SERVER/TOOL, spelt as the role spells them."""
        named = [t.removeprefix("mcp:") for t in self.request.permissions.tools if "/" in t]
        for tool in named:
            if name == mcp_name(*tool.split("/", 1)):
                return tool
        for server in sorted(self.request.mcp, key=len, reverse=True):
            if name.startswith(prefix := mcp_name(server, "")):
                return f"{server}/{name.removeprefix(prefix)}"
        return name.removeprefix("mcp__").replace("__", "/", 1)

    def _outcome(self, event: dict[str, Any]) -> str | Failure:
        text = convert(event.get("result") or "", str)
        reason = event.get("terminal_reason", "completed")
        if event.get("stop_reason") == "refusal":
            return verdicts.agent_failure("refused", text)
        if reason == "structured_output_retry_exhausted" and self._offered is not None:
            return json.dumps(self._offered)  # the core says what is wrong with it
        if event["is_error"] is False and event["subtype"] == "success" and reason == "completed":
            if (answer := event.get("structured_output")) is not None:
                return json.dumps(answer, ensure_ascii=False)
            cut = event.get("stop_reason") == "max_tokens"
            return verdicts.agent_failure("truncated", text) if cut else text
        detail = "\n".join([text, *event.get("errors", ())]).strip()
        status = convert(event.get("api_error_status") or 0, int)
        otherwise = "unavailable" if status or reason == "api_error" else "crashed"
        code = "quota" if status == 429 and self._resets_at else client_error(status) or otherwise
        code = classify(f"{reason} {self._error} {detail}", _SIGNS, code)
        retry_at = (self._resets_at if code == "quota" else None) or stated_end(detail)
        return verdicts.agent_failure(code, detail, retry_at=retry_at)


def _usage(event: dict[str, Any], priced: bool) -> Usage:
    """From `modelUsage`, which unlike `usage` counts the side calls to other models."""
    models = list((event.get("modelUsage") or {}).values())
    if not models:
        return Usage()

    def total(*names: str) -> int:
        return sum(convert(model.get(name, 0), int) for model in models for name in names)

    read = total("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    usd = convert(event.get("total_cost_usd"), float | None) if priced else None
    return Usage(read, total("outputTokens"), total("cacheReadInputTokens"), usd)
