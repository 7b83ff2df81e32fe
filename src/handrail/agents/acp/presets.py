"""The ACP agents that Handrail knows how to start, and to make ask before they act."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from handrail.agents.base import AgentRequest

Settings = tuple[list[str], dict[str, str]]  # arguments, and environment


class Preset(NamedTuple):
    settings: Callable[[AgentRequest, Path], Settings]
    variables: tuple[str, ...]  # inherited from our own environment
    counts_every_turn: bool = True  # or only the last, in the tokens that it reports


def _gemini(request: AgentRequest, scratch: Path) -> Settings:
    agent = request.agent
    asks = ["read_file", "read_many_files", "list_directory", "glob", "grep_search", "mcp_*"]
    asks += ["write_file", "replace", "run_shell_command"]
    asks += ["web_fetch", "google_web_search"] if "web" in request.permissions.tools else []
    policy = scratch / "policy.toml"
    policy.write_text(
        '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 998\n'
        f'[[rule]]\ntoolName = {json.dumps(asks)}\ndecision = "ask_user"\npriority = 999\n',
        encoding="utf-8",
    )
    # Trusting the folder by variable, rather than by this flag, would run its hooks.
    flags = ["--acp", "--skip-trust", "--approval-mode", "default", "--admin-policy", str(policy)]
    flags += ["--extensions", "none", "--allowed-mcp-server-names", *(request.mcp or ["none"])]
    flags += ["--model", agent.model] if agent.model else []
    return flags, {}


def _opencode(request: AgentRequest, scratch: Path) -> Settings:
    agent = request.agent
    hidden = ["task", "skill", "question", "todowrite"]
    hidden += [] if "web" in request.permissions.tools else ["webfetch", "websearch"]
    permission = {"*": "ask", **dict.fromkeys(hidden, "deny")}
    config: dict[str, Any] = {"permission": permission, "share": "disabled", "snapshot": False}
    config["experimental"] = {"continue_loop_on_deny": True}  # or a denial ends it with no answer
    config |= {"model": agent.model} if agent.model else {}
    env = dict.fromkeys(("OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_DISABLE_AUTOUPDATE"), "1")
    return ["acp", "--pure"], {**env, "OPENCODE_CONFIG_CONTENT": json.dumps(config)}


PRESETS = {
    "gemini": Preset(
        _gemini,
        ("GEMINI_API_KEY", "GEMINI_CLI_HOME", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT"),
    ),
    "opencode": Preset(
        _opencode,
        ("OPENCODE_API_KEY", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"),
        counts_every_turn=False,
    ),
}
