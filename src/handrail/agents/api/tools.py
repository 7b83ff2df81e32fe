"""The tools of the `api` provider. Each call meets its schema and the role before it runs."""

import json
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jsonschema_rs
from msgspec.structs import replace

from handrail.agents.base import AgentRequest, ToolCall
from handrail.agents.permit import Permit, locate
from handrail.agents.places import Places
from handrail.evals.role import denial
from handrail.records import limits
from handrail.records.facts import ToolKind, ToolUse
from handrail.system.environment import child_environment
from handrail.system.sandbox import Sandbox
from handrail.system.text import readable, storable

RESULT_CHARS = 40_000  # of one tool result, which the model pays for again on every turn
_SHELL_SECONDS = 600
_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")


@dataclass(frozen=True)
class Tool:
    use: ToolUse
    description: str
    schema: dict[str, Any]
    run: Callable[[dict[str, Any]], Awaitable[str]]


class Toolbox:
    def __init__(self, request: AgentRequest, root: Path, calls: list[ToolCall]) -> None:
        self._request, self._calls = request, calls
        self._places = Places(request)
        self._permit = Permit(request.permissions, root, self._places)
        self._root = self._permit.root
        self.tools: dict[str, Tool] = {}
        self._add("read", self._read_file, "path", first_line={"type": "integer", "minimum": 1})
        self._add("read", self._list_files, "path")
        self._add("read", self._search, "pattern", "path")
        self._add("write", self._write_file, "path", "content")
        self._add("write", self._edit_file, "path", "old", "new")
        self._add("write", self._delete_file, "path")
        self._add("shell", self._shell, "command")

    def offered(self) -> dict[str, Tool]:
        return {name: tool for name, tool in self.tools.items() if self._granted(tool.use)}

    async def call(self, name: str, text: str) -> str:
        """Log the call, run it if it may run, and give what the model is told."""
        tool = self.tools.get(name)
        use, arguments = ToolUse("other", name), None  # a malformed call breaks no role
        self._calls.append(ToolCall(use, text))  # in case the call never returns
        try:
            if tool is None:
                raise ValueError(f"the tools are: {', '.join(self.offered()) or 'none'}")
            if not self._granted(tool.use):
                use = replace(tool.use, denied=True)
            arguments = json.loads(text)
            jsonschema_rs.validator_for(tool.schema, offline=True).validate(arguments)
            use = self._places.placed(self._aimed(tool.use, arguments))
            if not self._permit.allows(use):
                use = self._places.placed(replace(use, denied=True))
                advice = denial(self._request.permissions, use)
                raise PermissionError(
                    advice.replace("$TMPDIR", str(self._request.scratch or "$TMPDIR"))
                )
            self._calls[-1] = ToolCall(use, arguments)
            self._request.on_tool_call(len(self._calls), self._calls[-1])
            output = await tool.run(arguments)
            failed = _reports_failure(use, output)
        except (OSError, ValueError, RecursionError) as error:
            output = f"error: {getattr(error, 'message', None) or error}"
            failed = not use.denied
        use = replace(use, failed=failed)
        output = limits.trim(storable(output), RESULT_CHARS)
        self._calls[-1] = ToolCall(use, text if arguments is None else arguments, output)
        self._request.on_tool_call(len(self._calls), self._calls[-1])  # it may have been denied
        return output

    def _granted(self, use: ToolUse) -> bool:
        if use.kind == "mcp":
            return self._permit.allows(use)
        return use.kind in self._request.permissions.tools

    def _aimed(self, use: ToolUse, arguments: dict[str, Any]) -> ToolUse:
        if use.kind == "mcp":
            return use
        if use.kind == "shell":
            return replace(use, command=arguments["command"])
        return replace(use, paths=(locate(self._root, arguments["path"]),))

    def _add(self, kind: ToolKind, method: Callable[..., str], *texts: str, **more: Any) -> None:
        async def run(arguments: dict[str, Any]) -> str:
            return method(**arguments)

        schema = {
            "type": "object",
            "properties": {**{name: {"type": "string"} for name in texts}, **more},
            "required": list(texts),
            "additionalProperties": False,
        }
        name = method.__name__.removeprefix("_")
        self.tools[name] = Tool(ToolUse(kind, name), _DESCRIPTIONS[name], schema, run)

    def _file(self, path: str) -> Path:
        file = self._root / locate(self._root, path)
        if file.exists() and not file.is_file():  # opening a pipe would never return
            raise ValueError(f"{path} is not a regular file")
        return file

    def _bytes(self, path: str) -> bytes:
        file = self._file(path)
        if file.stat().st_size > limits.DATA_FILE_BYTES:
            raise ValueError(f"{path} is too large; use search")
        return file.read_bytes()

    def _read_file(self, path: str, first_line: int = 1) -> str:
        first = int(first_line)
        text = readable(self._bytes(path))
        rest = "\n".join(text.split("\n")[first - 1 :])
        if len(rest) <= RESULT_CHARS:
            return rest
        page = rest[: RESULT_CHARS - 100].rsplit("\n", 1)[0]
        following = first + page.count("\n") + 1
        return f"{page}\n[more follows: read again with first_line={following}]"

    def _list_files(self, path: str) -> str:
        with os.scandir(self._root / locate(self._root, path)) as entries:
            names = [entry.name + "/" * entry.is_dir() for entry in entries if entry.name != ".git"]
        return "\n".join(sorted(names))

    def _search(self, pattern: str, path: str) -> str:
        # A process can be stopped when a pattern takes for ever; and -r follows no link.
        options = ["-rnIE", "-D", "skip", "--exclude-dir=.git"]
        return self._run(["grep", *options, "-e", pattern, "--", locate(self._root, path)])

    def _write_file(self, path: str, content: str) -> str:
        file, data = self._file(path), content.encode("utf-8")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        return "written"

    def _edit_file(self, path: str, old: str, new: str) -> str:
        data, before = self._bytes(path), old.encode("utf-8")
        if (count := data.count(before)) != 1:
            raise ValueError(f"`old` must occur once, and occurs {count} times")
        self._file(path).write_bytes(data.replace(before, new.encode("utf-8")))
        return "edited"

    def _delete_file(self, path: str) -> str:
        if (self._root / path).is_symlink():  # the role was asked about its target
            raise ValueError(f"{path} is a symbolic link")
        self._file(path).unlink()
        return "deleted"

    def _shell(self, command: str) -> str:
        role, shown = self._request.permissions, self._request.readable
        scratch = (self._request.scratch,) if self._request.scratch else ()
        sandbox = Sandbox(shown, scratch, network="web" in role.tools) if role.sandbox else None
        return self._run(["/bin/sh", "-c", command], sandbox)

    def _run(self, argv: list[str], sandbox: Sandbox | None = None) -> str:
        request = self._request
        if "\0" in "".join(argv):
            raise ValueError("an argument holds a NUL")
        env = child_environment({**request.tool_env, **request.agent.env}, request.agent.pass_env)
        env = {name: value for name, value in env.items() if name not in _KEYS}
        done = request.launcher.run(
            argv, cwd=self._root, env=env, timeout=_SHELL_SECONDS, sandbox=sandbox
        )
        end = f"exit {done.exit_code}" if done.ended_by == "exit" else done.ended_by
        return f"{done.stdout}{done.stderr}[{end}]"


def _reports_failure(use: ToolUse, output: str) -> bool:
    if use.kind == "shell":
        return not output.endswith("[exit 0]")
    return use.kind == "mcp" and output.startswith("error: ")


_DESCRIPTIONS = {
    "read_file": "Read a text file. Paths are relative to the project's root.",
    "list_files": "List one folder; `.` is the project's root.",
    "search": "Find lines that match an extended regular expression, in a file or a folder.",
    "write_file": "Create a file, or replace all of it.",
    "edit_file": "Replace the one occurrence of `old` in a file with `new`.",
    "delete_file": "Delete a file.",
    "shell": f"Run a sh command in the project's root, for at most {_SHELL_SECONDS} seconds.",
}
