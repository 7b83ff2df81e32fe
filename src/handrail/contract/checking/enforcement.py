"""How each limit of a role is held on each provider. docs/agents.md shows the same table.

prevented      the agent cannot do it
detected       it can, and the tool log or the git diff then fails the attempt
trusted        it is up to the agent or to a program that it runs, and nothing fails the attempt
unenforceable  the contract is refused
"""

from typing import Literal

from handrail.records.specs import Permissions, Provider

Level = Literal["prevented", "detected", "unenforceable", "trusted"]

_P: Level = "prevented"
_D: Level = "detected"
_T: Level = "trusted"
_U: Level = "unenforceable"
_COLUMN = {"codex": 0, "claude": 1, "acp": 2, "api": 3, "command": 4, "python": 4, "static": 5}
# fmt: off
_TABLE: dict[str, tuple[Level, ...]] = {
    #                 codex claude acp api program static
    "no read":        (_P,  _P,    _D, _P, _T,     _T),
    "no write":       (_P,  _P,    _D, _P, _D,     _D),
    "no shell":       (_D,  _P,    _D, _P, _T,     _T),
    "no web":         (_P,  _P,    _D, _P, _T,     _T),
    "no sub-agents":  (_P,  _P,    _T, _P, _T,     _T),
    "read":           (_P,  _P,    _P, _P, _P,     _P),
    "write":          (_D,  _D,    _D, _P, _D,     _D),
    "create":         (_D,  _D,    _D, _P, _D,     _D),
    "protect":        (_D,  _D,    _D, _P, _D,     _D),
    "commands":       (_D,  _D,    _D, _P, _U,     _U),
    "mcp":            (_P,  _P,    _D, _P, _U,     _U),
    "max_tool_calls": (_D,  _D,    _D, _P, _U,     _U),
    "sandbox":        (_U,  _U,    _U, _P, _P,     _T),
}
# fmt: on


def enforcement(provider: Provider, permissions: Permissions) -> dict[str, Level]:
    """One entry for each limit that the role has."""
    levels = {limit: _TABLE[limit][_COLUMN[provider]] for limit in _limits(permissions)}
    changes: dict[str, Level] = {}
    # A shell goes round the other tools. Codex alone runs every command in its own sandbox.
    if "shell" in permissions.tools and provider != "codex":
        changes = {"no write": _D, "write": _D, "create": _D, "protect": _D, "no web": _T}
    if provider == "codex" and "write" not in permissions.tools:
        # It reads through its shell, so a reader may run any program that its sandbox lets run.
        changes = {"no shell": _T if "read" in permissions.tools else _P}
    if levels.get("sandbox") == _P:
        changes["no web"] = _P
    return {limit: changes.get(limit, level) for limit, level in levels.items()}


def _limits(role: Permissions) -> list[str]:
    present = {
        "no read": "read" not in role.tools and "shell" not in role.tools,
        "no write": "write" not in role.tools,
        "no shell": "shell" not in role.tools,
        "no web": "web" not in role.tools,
        "no sub-agents": True,
        "read": role.read is not None,
        "write": role.write is not None,
        "create": role.create is not None,
        "protect": bool(role.protect),
        "commands": role.commands is not None,
        "mcp": any(tool.startswith("mcp:") for tool in role.tools),
        "max_tool_calls": role.max_tool_calls is not None,
        "sandbox": role.sandbox,
    }
    return [limit for limit, has in present.items() if has]
