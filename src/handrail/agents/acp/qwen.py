"""The preset for Qwen Code."""

import json
import sys
from pathlib import Path
from typing import Any

from handrail.agents.acp.repo_login import AUTH_TYPE, refuse_login_in
from handrail.agents.acp.settings_files import setting, text_setting
from handrail.agents.base import AgentRequest
from handrail.agents.logins import host_of
from handrail.records.providers import Login
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment

COUNTS_EVERY_TURN = True
_OWN = """
    QWEN_HOME QWEN_RUNTIME_DIR QWEN_MODEL QWEN_API_KEY QWEN_CUSTOM_API_KEY_* QWEN_TELEMETRY_*
    QWEN_USAGE_STATISTICS_ENABLED QWEN_CODE_SYSTEM_SETTINGS_PATH DASHSCOPE_API_KEY BAILIAN_*_API_KEY
"""
_VENDORS = {"anthropic": "ANTHROPIC", "gemini": "GEMINI", "vertex-ai": "GOOGLE"}  # or else OPENAI
_TOOLS = ("read_file", "grep_search", "glob", "edit", "write_file", "run_shell_command")
_WEB = ("web_fetch", "web_search")
# `--core-tools` leaves these in.
_HIDDEN = """
    agent list_agents send_message task_stop skill ask_user_question enter_plan_mode exit_plan_mode
    get_goal update_goal enter_worktree exit_worktree record_artifact report_findings tool_search
    tool_call
"""
_DEFAULTS = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
_MEMORY = ("enableManagedAutoMemory", "enableManagedAutoDream", "enableAutoSkill")


def variables(agent: AgentSpec) -> list[str]:
    path = _settings_path(agent)
    vendor = _vendor(path)
    models = [m for each in _values(setting(path, "modelProviders")) for m in _values(each)]
    named = [str(m["envKey"]) for m in models if isinstance(m, dict) and "envKey" in m]
    return [*_OWN.split(), *named, *(f"{vendor}_{end}" for end in ("API_KEY", "BASE_URL", "MODEL"))]


def settings(request: AgentRequest, folder: Path) -> tuple[list[str], dict[str, str]]:
    """Not `--safe-mode`, in which the model is asked before the role's MCP servers are up."""
    agent = request.agent
    tools = [*_TOOLS, *(_WEB if "web" in request.permissions.tools else ())]
    ours = {
        "disableAllHooks": True,
        "permissions": {"ask": [*tools, *(f"mcp__{name}" for name in request.mcp)]},
        "memory": dict.fromkeys(_MEMORY, False),  # it would outlive a rollback
        "ui": {"enableFollowupSuggestions": False},  # each is a paid request
        "context": {"fileName": "QWEN.md"},  # the prompt already has AGENTS.md
    }
    flags = ["--acp", "--approval-mode", "default", "--no-chat-recording", "--extensions", "none"]
    flags += ["--core-tools", *tools, "--exclude-tools", *_HIDDEN.split()]
    flags += ["--allowed-mcp-server-names", *(request.mcp or ["none"])]
    flags += ["--include-directories", str(request.scratch)] if request.scratch else []
    flags += ["--model", agent.model] if agent.model else []
    (defaults := folder / "defaults.json").write_text(_defaults(agent, ours), encoding="utf-8")
    return flags, {_DEFAULTS: str(defaults), "QWEN_CODE_LEGACY_MCP_BLOCKING": "1"}


def _defaults(agent: AgentSpec, ours: dict[str, Any]) -> str:
    """Our file takes the place of the machine's, so it holds that one's settings too."""
    mac = sys.platform == "darwin"
    usual = "/Library/Application Support/QwenCode" if mac else "/etc/qwen-code"
    named = child_environment(agent.env, [_DEFAULTS]).get(_DEFAULTS)
    theirs = setting(Path(named or f"{usual}/system-defaults.json"))
    merged = theirs if isinstance(theirs, dict) else {}
    for key, value in ours.items():
        merged[key] = merged[key] | value if isinstance(merged.get(key), dict) else value
    return json.dumps(merged)


def own_folder(env: dict[str, str]) -> Path:
    return Path(env.get("QWEN_RUNTIME_DIR") or _home(env), "tmp")


def login(agent: AgentSpec, repo: Path) -> Login:
    path = _settings_path(agent)
    refuse_login_in(repo / ".qwen", path, agent, variables(agent))
    env, vendor = child_environment(agent.env, (*variables(agent), *agent.pass_env)), _vendor(path)
    key = f"{vendor}_API_KEY"
    kind = "the login in its settings" + (f", or else {key}" if env.get(key) else "")
    if url := env.get(f"{vendor}_BASE_URL"):
        kind += f", through {host_of(url)}"
    model = agent.model or env.get(f"{vendor}_MODEL") or text_setting(path, "model", "name")
    return Login(kind, model)


def _vendor(path: Path) -> str:
    return _VENDORS.get(text_setting(path, *AUTH_TYPE) or "", "OPENAI")


def _values(group: object) -> list[object]:
    if isinstance(group, dict):
        return list(group.values())
    return group if isinstance(group, list) else []


def _settings_path(agent: AgentSpec) -> Path:
    return _home(child_environment(agent.env, ("QWEN_HOME", *agent.pass_env))) / "settings.json"


def _home(env: dict[str, str]) -> Path:
    return Path(env.get("QWEN_HOME") or Path(env.get("HOME") or Path.home(), ".qwen"))
