"""What an ACP agent tells us, read into a tool log, and what we answer when it asks."""

import json
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import convert
from msgspec.structs import replace

from handrail.agents import verdicts
from handrail.agents.acp.words import answer_in, error_in
from handrail.agents.base import AgentRequest, ToolCall
from handrail.agents.permit import Permit, locate
from handrail.agents.signs import classify, startup_failure, stated_end, stated_wait
from handrail.agents.stream import EventReader
from handrail.evals.read_only import is_read_only
from handrail.records.facts import ToolKind, ToolUse, Usage
from handrail.records.failures import Failure
from handrail.system.process import Finished

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("read", "search"), "read"),
    **dict.fromkeys(("edit", "delete", "move"), "write"),
    "execute": "shell",
    "fetch": "web",
}
_STOPS = {"refusal": "refused", "max_tokens": "truncated", "max_turn_requests": "looping"}
_LONGEST_THROTTLE = 600  # seconds; a limit that lasts longer is a quota
# The protocol gives a code only to a missing login; each agent words the rest in its own way.
_SIGNS = (
    ("quota", r"insufficient.quota|credit balance|usage limit|daily quota|billing|spend cap"),
    ("rate_limited", r"exhausted your capacity"),
    ("rate_limited", r"\b429\b|rate.?limit|too many requests|resource.exhausted"),
    ("no_login", r"\b40[13]\b|authenticat|unauthorized|api.?key|\blog ?in\b"),
    ("context_full", r"context.?(length|window|overflow)|too long"),
    ("unknown_model", r"\b404\b|model.?not.?found"),
    ("request_rejected", r"\b400\b"),
    ("unavailable", r"\b5\d\d\b|overloaded|unavailable|fetch failed|connect"),
)
_PATH_ARGUMENTS = ("path", "file_path", "filePath")
# Gemini refuses such a path before it asks, and names it only in these words.
_OUTSIDE = re.compile(r'Path not in workspace: Attempted path "(.*?)"')
_MOST = 10**12  # tokens or dollars: a figure past this, or below zero, is unknown
_AUTH_REQUIRED, _NO_SUCH_METHOD = -32000, -32601


class AcpReader(EventReader):
    def __init__(self, request: AgentRequest, root: Path, own_folders: Iterable[Path] = ()) -> None:
        super().__init__(request, own_folders)
        self.replies: dict[Any, dict[str, Any]] = {}
        self.outbox: list[dict[str, Any]] = []
        self._permit = Permit(request.permissions, root, self.places)
        self._known: dict[str, dict[str, Any]] = {}  # a tool call comes a few fields at a time
        self._text: list[str] = []
        self._denied = False  # since the last prompt

    def on_event(self, event: dict[str, Any]) -> None:
        match event.get("method"):
            case None:
                self.replies[event.get("id")] = event
            case "session/update":
                self._on_update(event["params"]["update"])
            case "session/request_permission":
                outcome = self._decide(event["params"])
                self.outbox.append({"id": event["id"], "result": {"outcome": outcome}})
            case _ if "id" in event:
                error = {"code": _NO_SUCH_METHOD, "message": "Method not found"}
                self.outbox.append({"id": event["id"], "error": error})

    def verdict(self, finished: Finished) -> Failure:
        return verdicts.crashed(finished)  # it is never meant to end by itself

    def gave_up(self, reply: dict[str, Any]) -> bool:
        """Copilot CLI and Qwen Code end their turn at a denial, to hear what a person wants."""
        denied, self._denied = self._denied, False
        is_silent = not answer_in(self._text) and not error_in(self._text)
        return denied and is_silent and reply["stopReason"] == "end_turn"

    def outcome(self, reply: dict[str, Any]) -> str | Failure:
        """Of the reply to our last prompt."""
        if used := _tokens(reply.get("usage")):
            self.usage = Usage(*used, self.usage.usd)
        if error := error_in(self._text):
            return self.failure("session/prompt", error)
        text, reason = answer_in(self._text), reply["stopReason"]
        if reason == "end_turn":
            return text
        if reason == "max_tokens" and not text and self.request.agent.preset == "gemini":
            return verdicts.agent_failure("context_full")  # it says this before it even asks
        return verdicts.agent_failure(_STOPS.get(reason, "crashed"), f"{reason}\n{text}".strip())

    def failure(self, method: str, error: Any) -> Failure:
        detail = error if isinstance(error, str) else json.dumps(error, ensure_ascii=False)
        default = "crashed" if method == "session/prompt" else "startup_failed"
        if method.startswith("session/set_"):
            code = "unknown_model"
        elif isinstance(error, dict) and error.get("code") == _AUTH_REQUIRED:
            code = "no_login"
        else:
            code = classify(detail, _SIGNS, default)
        if code == "startup_failed":
            return startup_failure(detail)
        if code == "rate_limited" and (stated_wait(detail) or 0) > _LONGEST_THROTTLE:
            code = "quota"
        return verdicts.agent_failure(code, detail, retry_at=stated_end(detail))

    def _on_update(self, update: dict[str, Any]) -> None:
        match update["sessionUpdate"]:
            case "agent_message_chunk" if update["content"]["type"] == "text":
                meta = update.get("_meta") or {}
                if meta.get("reset"):  # Gemini starts a cut reply again
                    self._text.clear()
                if turn := _tokens(meta.get("usage")):  # Qwen Code counts turn by turn
                    self._count(turn)
                if piece := convert(update["content"]["text"], str):
                    self._text.append(piece)
            case "tool_call":
                self._begin(update["toolCallId"])
                self._note(update)
            case "tool_call_update":
                self._note(update)
            case "usage_update" if (cost := update.get("cost")) and cost["currency"] == "USD":
                # Zero is what an agent says of a model whose price it does not know.
                usd = convert(cost["amount"], float)
                self.usage = replace(self.usage, usd=usd if 0 < usd < _MOST else None)

    def _count(self, turn: tuple[int, int, int]) -> None:
        so_far = (self.usage.input_tokens, self.usage.output_tokens, self.usage.cached_tokens)
        read, written, cached = ((n or 0) + more for n, more in zip(so_far, turn, strict=True))
        self.usage = Usage(read, written, cached, self.usage.usd)

    def _decide(self, params: dict[str, Any]) -> dict[str, str]:
        key = params["toolCall"]["toolCallId"]
        self._begin(key)
        asked = params["toolCall"]
        announced = self._known.get(key, {}).get("kind")
        if announced in _KINDS and _KINDS.get(asked.get("kind") or announced) != _KINDS[announced]:
            # Some ask apart about a path or an address. It is still the call that they announced.
            asked = {"toolCallId": key, "locations": asked.get("locations", [])[:1]}
        use = self._note(asked)
        allowed = self._permit.allows(use) or self._known[key].get("kind") == "think"
        if not allowed:
            self._note({"toolCallId": key}, denied=True)
            self._denied = True
        # Never "always": it would be saved in the user's settings, and we would not be asked again.
        wanted = "allow_once" if allowed else "reject_once"
        for option in params["options"]:
            if option["kind"] == wanted:
                return {"outcome": "selected", "optionId": option["optionId"]}
        return {"outcome": "cancelled"}

    def _begin(self, key: str) -> None:
        if self._known.get(key, {}).get("status") in ("completed", "failed"):
            del self._known[key]
            self.release_id(key)

    def _note(self, update: dict[str, Any], denied: bool = False) -> ToolUse:
        key = update["toolCallId"]
        if key not in self._known:
            self._text.clear()  # the answer is what follows the last tool call
        name = (update.get("_meta") or {}).get("toolName") or update.get("title")
        known = self._known.setdefault(key, {"name": name})
        known |= {field: value for field, value in update.items() if value and field != "name"}
        use = self._use(known)
        if path := _refused_path(known):
            use, denied = replace(use, paths=(path,)), True
        if earlier := self.tool_calls.get(key):
            paths = tuple(dict.fromkeys((*earlier.use.paths, *use.paths)))
            use = replace(use, paths=paths, temporary=earlier.use.temporary)
            denied = denied or earlier.use.denied
        output = known.get("rawOutput") or known.get("content")
        failed = known.get("status") == "failed" and not denied
        use = self.places.placed(replace(use, denied=denied, failed=failed))
        self.tool_calls[key] = ToolCall(
            use,
            known.get("rawInput") or known.get("title"),
            output and json.dumps(output, ensure_ascii=False),
        )
        return use

    def _use(self, call: dict[str, Any]) -> ToolUse:
        kind, name = _KINDS.get(call.get("kind", ""), "other"), str(call["name"] or "tool")
        if named := call.get("_meta", {}).get("gemini-cli", {}).get("mcp"):
            return ToolUse("mcp", f"{named['server_name']}/{named['tool_name']}")
        if kind == "other" and (tool := self._mcp_tool(name)):
            return ToolUse("mcp", tool)
        given = call["rawInput"] if isinstance(call.get("rawInput"), dict) else {}
        if kind == "shell" and given.keys() == {"shellId"}:  # Copilot CLI ends an earlier command
            return ToolUse("other", name)
        if kind == "shell":
            command = given.get("command") or call.get("title", "")
            script = shlex.join(command) if isinstance(command, list) else convert(command, str)
            # The prompt allows a reader plain commands. One that was not shown could be anything.
            reads = "shell" not in self.request.permissions.tools and is_read_only(script)
            shown = given.get("command") or self.request.agent.preset == "gemini"  # as its title
            return ToolUse("read" if reads and shown else kind, name, script)
        places = [*call.get("locations", ()), *call.get("content", ())]
        paths = [place["path"] for place in places if "path" in place]
        paths += [given[key] for key in _PATH_ARGUMENTS if isinstance(given.get(key), str)]
        located = dict.fromkeys(locate(self._permit.root, path) for path in paths)
        return ToolUse(kind, name, paths=tuple(located))

    def _mcp_tool(self, title: str) -> str | None:
        """SERVER/TOOL. The protocol has no field for it, so it is read from the title."""
        for server in sorted(self.request.mcp, key=len, reverse=True):
            if found := re.fullmatch(
                rf"(?:mcp_+)?{re.escape(server)}(?:__?|[./-])([\w.-]+)", title
            ):
                return f"{server}/{found[1]}"
        return None


def _tokens(reported: Any) -> tuple[int, int, int] | None:
    """Those read, written and cached."""
    used = convert(reported or {}, dict[str, Any])
    counts = {key: n for key, n in used.items() if type(n) is int and 0 <= n < _MOST}
    if not counts.get("inputTokens"):
        return None
    # Agents differ on whether input includes the cache, and output the thoughts.
    written = counts.get("outputTokens", 0) + counts.get("thoughtTokens", 0)
    read = max(counts["inputTokens"], counts.get("totalTokens", 0) - written)
    return read, written, counts.get("cachedReadTokens", 0)


def _refused_path(call: dict[str, Any]) -> str | None:
    match call:
        case {"status": "failed", "content": [{"content": {"text": str(text)}}]}:
            return found[1] if (found := _OUTSIDE.match(text)) else None
    return None
