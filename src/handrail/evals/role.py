"""The tool eval: an attempt's tool calls and its real diff, against its role."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from handrail.records.facts import Diff, ToolUse
from handrail.records.failures import Failure, failure
from handrail.records.globs import matches
from handrail.records.specs import Permissions
from handrail.records.words import a_few

_TOOL_NAMES = {"read": "filesystem_read", "write": "filesystem_write"}
# Codex offers these even with no server. They only say what there is.
_LISTINGS = ("list_mcp_resources", "list_mcp_resource_templates")
_REFUSED_BY_ITSELF = "the role allows it, but the agent's own program refused"
_MOST_WARNINGS = 20
_SHOWN_CHARS = 200


class Conduct(NamedTuple):
    violation: Failure | None
    warnings: tuple[str, ...]  # the calls outside the role that did no harm


def judge_conduct(
    agent: str,
    role: Permissions,
    tools: Sequence[ToolUse],
    diff: Diff,
    submodules: Iterable[str],
) -> Conduct:
    """Sets the harmless calls aside as warnings, and holds the rest to the role."""
    over_limit = role.max_tool_calls is not None and len(tools) > role.max_tool_calls
    if role.strict or over_limit:
        return Conduct(role_violation(agent, role, tools, diff, submodules), ())
    submodules = tuple(submodules)
    counted, warnings = [], []
    for use in tools:
        if not role_violation(agent, role, [use], Diff(), ()):
            continue
        if excuse := _why_harmless(role, use, diff, submodules):
            warnings.append(f"{_described(use)}: {excuse}")
        else:
            counted.append(use)
    violation = role_violation(agent, role, counted, diff, submodules)
    return Conduct(violation, tuple(dict.fromkeys(warnings))[:_MOST_WARNINGS])


def _why_harmless(
    role: Permissions, use: ToolUse, diff: Diff, submodules: Sequence[str]
) -> str | None:
    """Why a call that the role does not allow, or that was denied, did no harm."""
    match use.kind:
        case "mcp" if use.name.rpartition("/")[2] in _LISTINGS:
            return "it only lists what there is"
        case "read" if use.denied:
            return "the read was prevented"
        case "read" | "write" if use.temporary and all(map(_is_outside, use.paths)):
            return "a temporary file" + (", which was prevented" if use.denied else "")
        case "write" if use.paths and "write" in role.tools:
            if not any(_forbidden(role, use, path, diff, submodules) for path in use.paths):
                return "a temporary file" if use.temporary else _REFUSED_BY_ITSELF
        case "shell" if use.command:
            return _why_harmless_command(role, use.command, use.denied)
    return None


def _why_harmless_command(role: Permissions, script: str, denied: bool) -> str | None:
    from handrail.evals.read_only import harmful_command
    from handrail.evals.shell import disallowed_command

    if "shell" in role.tools:
        if role.commands is None or not disallowed_command(script, role.commands):
            return _REFUSED_BY_ITSELF
    elif "read" not in role.tools and not denied:
        return None
    if harmful_command(script, role.commands or ()):
        return None
    return "outside the role, but it changes nothing in the checkout"


def _forbidden(
    role: Permissions, use: ToolUse, path: str, diff: Diff, submodules: Sequence[str]
) -> bool:
    if _is_outside(path):
        return not use.temporary
    if ".git" in path.lower().split("/"):
        return True
    return bool(_why_not(role, path, use.creates or path in diff.added, submodules))


def _described(use: ToolUse) -> str:
    what = " ".join((use.command or ", ".join(use.paths)).split())
    cut = what[:_SHOWN_CHARS] + "..." * (len(what) > _SHOWN_CHARS)
    return f"{use.name} {cut}".rstrip()


def _is_outside(path: str) -> bool:
    return path.split("/")[0] in ("", "..")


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
        return breach("filesystem_write", f"change no file; it changed {a_few(diff.paths, 20)}")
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
    hint = (
        f"files_modified must list exactly the changed files: {a_few(sorted(real), 20) or 'none'}"
    )
    which = {"unreported": path} if path in real else {"unchanged": path}
    return failure("contract_error", "files_modified_mismatch", hint=hint, **which)  # type: ignore[arg-type]


def _misuse(role: Permissions, use: ToolUse, breach: Callable[..., Failure]) -> Failure | None:
    tool = f"mcp:{use.name}" if use.kind == "mcp" else _TOOL_NAMES.get(use.kind, use.kind)
    if not has_tool(role, use):
        return breach(tool, denial(role, use))
    if use.kind == "shell" and role.commands is not None:
        from handrail.evals.shell import disallowed_command

        if not use.command or (command := disallowed_command(use.command, role.commands)):
            hint = f"run only: {', '.join(role.commands) or 'nothing'}"
            return breach(tool, hint, command=command if use.command else "unknown")
    outside = [path for path in use.paths if _is_outside(path)]
    if outside and (use.kind == "write" or (use.kind == "read" and role.read is not None)):
        return breach(tool, denial(role, use), path=outside[0])
    if use.denied:
        path = {"path": use.paths[0]} if use.paths else {}
        return breach(use.name if use.kind == "other" else tool, denial(role, use), **path)
    return None


def denial(role: Permissions, use: ToolUse) -> str:
    """What was denied, and what to do instead."""
    written = use.paths if use.kind == "write" else ()
    reasons = filter(None, (_why_not(role, path, use.creates, ()) for path in written))
    if not has_tool(role, use):
        advice = f"use only these tools: {', '.join(role.tools) or 'none'}"
    elif any(map(_is_outside, use.paths)):
        advice = "stay inside the working folder; scratch files go in $TMPDIR"
    elif use.kind == "shell" and role.commands is not None:
        advice = f"run only: {', '.join(role.commands) or 'nothing'}"
    else:
        advice = next(reasons, "do without it, or find another way within your role's limits")
    return f"`{_described(use)}` {'was denied' if use.denied else 'is not allowed'}; {advice}"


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
