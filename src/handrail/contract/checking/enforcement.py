"""How each limit of a role is held on a provider. docs/agents.md shows the whole table."""

from handrail.agents.registry import provider_named
from handrail.records.providers import BASELINE, Level
from handrail.records.specs import Permissions


def enforcement(provider: str, permissions: Permissions) -> dict[str, Level]:
    """One entry for each limit that the role has."""
    levels = {**BASELINE, **provider_named(provider).FACTS.enforcement(permissions)}
    if permissions.sandbox and levels["sandbox"] == "prevented":
        levels["no web"] = "prevented"
    return {limit: levels[limit] for limit in _limits(permissions)}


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
