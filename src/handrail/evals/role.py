"""The tool eval: an attempt's tool calls and its real diff, against its role."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from handrail.records.facts import Diff, ToolUse
from handrail.records.failures import Failure, failure
from handrail.records.globs import matches
from handrail.records.specs import Permissions

_TOOL_NAMES = {"read": "filesystem_read", "write": "filesystem_write"}


def role_violation(
    agent: str, role: Permissions, tools: Sequence[ToolUse], diff: Diff, submodules: Iterable[str]
) -> Failure | None:
    def breach(tool: str, hint: str, **more: Any) -> Failure:
        return failure(
            "contract_error", "role_violation", hint=hint, agent=agent, tool=tool, **more
        )

    if role.max_tool_calls is not None and len(tools) > role.max_tool_calls:
        return breach("max_tool_calls", f"make at most {role.max_tool_calls} tool calls")
    for use in tools:
        if cause := _misuse(role, use, breach):
            return cause
    if diff.paths and "write" not in role.tools:
        return breach("filesystem_write", f"change no file; it changed {_some(diff.paths)}")
    added = set(diff.added)
    for changed in diff.paths:
        if why := _why_not(role, changed, changed in added, submodules):
            return breach("filesystem_write", why, path=changed)
    return None


def misreported_files(claimed: Any, diff: Diff) -> Failure | None:
    if not isinstance(claimed, list):
        return None
    said, real = {posixpath.normpath(str(path)) for path in claimed}, set(diff.paths)
    if said == real:
        return None
    path = min(said ^ real)
    hint = f"files_modified must list exactly the changed files: {_some(sorted(real)) or 'none'}"
    which = {"unreported": path} if path in real else {"unchanged": path}
    return failure("contract_error", "files_modified_mismatch", hint=hint, **which)  # type: ignore[arg-type]


def _misuse(role: Permissions, use: ToolUse, breach: Callable[..., Failure]) -> Failure | None:
    tool = f"mcp:{use.name}" if use.kind == "mcp" else _TOOL_NAMES.get(use.kind, use.kind)
    if not has_tool(role, use):
        return breach(tool, f"use only these tools: {', '.join(role.tools) or 'none'}")
    if use.kind == "shell" and role.commands is not None:
        from handrail.evals.shell import disallowed_command

        if not use.command or (command := disallowed_command(use.command, role.commands)):
            hint = f"run only: {', '.join(role.commands) or 'nothing'}"
            return breach(tool, hint, command=command if use.command else "unknown")
    outside = [path for path in use.paths if path.split("/")[0] in ("", "..")]
    if outside and (use.kind == "write" or (use.kind == "read" and role.read is not None)):
        return breach(tool, "stay inside the working folder", path=outside[0])
    if use.denied:
        path = {"path": use.paths[0]} if use.paths else {}
        return breach(use.name if use.kind == "other" else tool, "it was denied", **path)
    return None


def has_tool(role: Permissions, use: ToolUse) -> bool:
    if use.kind == "mcp":
        return f"mcp:{use.name}" in role.tools or f"mcp:{use.name.split('/')[0]}" in role.tools
    if use.kind == "read":
        return "read" in role.tools or "shell" in role.tools
    return use.kind == "other" or use.kind in role.tools


def _why_not(role: Permissions, path: str, is_new: bool, submodules: Iterable[str]) -> str | None:
    if any(f"{path}/".startswith(f"{folder}/") for folder in submodules):
        return "files in a submodule cannot be changed"
    if role.protect and matches(role.protect, path):
        return f"leave these as they are: {', '.join(role.protect)}"
    if role.write is None and role.create is None:
        return None
    if matches(role.write or (), path) or (is_new and matches(role.create or (), path)):
        return None
    creatable = f"; new files may also be: {', '.join(role.create)}" if role.create else ""
    return f"change only: {', '.join(role.write or ()) or 'no existing file'}{creatable}"


def _some(paths: Sequence[str]) -> str:
    return ", ".join(paths[:20]) + (f" and {len(paths) - 20} more" if len(paths) > 20 else "")
