"""The preset for Gemini CLI."""

import json
from pathlib import Path

from handrail.agents.acp.repo_login import AUTH_TYPE, refuse_login_in
from handrail.agents.acp.settings_files import text_setting
from handrail.agents.base import AgentRequest
from handrail.agents.logins import host_of
from handrail.records.providers import Login
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment

COUNTS_EVERY_TURN = True
# Not all of GEMINI_*: one of them trusts the folder, which would run its hooks.
_VARIABLES = """
    GEMINI_API_KEY* GEMINI_MODEL GEMINI_CLI_HOME GEMINI_CLI_CUSTOM_HEADERS GEMINI_TELEMETRY_*
    GEMINI_DEFAULT_AUTH_TYPE GEMINI_CLI_SYSTEM_*_PATH GEMINI_CLI_USE_COMPUTE_ADC CLOUD_SHELL
    GOOGLE_API_KEY GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_* GOOGLE_GENAI_* GOOGLE_*_BASE_URL
    CLOUDSDK_CONFIG CODE_ASSIST_ENDPOINT DBUS_SESSION_BUS_ADDRESS
"""
_KINDS = {
    "oauth-personal": "its saved Google login",
    "gemini-api-key": "a Gemini API key",
    "vertex-ai": "Google Vertex AI",
}


def variables(agent: AgentSpec) -> list[str]:
    return _VARIABLES.split()


def settings(request: AgentRequest, folder: Path) -> tuple[list[str], dict[str, str]]:
    agent = request.agent
    asks = ["read_file", "read_many_files", "list_directory", "glob", "grep_search", "mcp_*"]
    asks += ["write_file", "replace", "run_shell_command"]
    asks += ["web_fetch", "google_web_search"] if "web" in request.permissions.tools else []
    policy = folder / "policy.toml"
    policy.write_text(
        '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 998\n'
        f'[[rule]]\ntoolName = {json.dumps(asks)}\ndecision = "ask_user"\npriority = 999\n',
        encoding="utf-8",
    )
    # Trusting the folder by variable, rather than by this flag, would run its hooks.
    flags = ["--acp", "--skip-trust", "--approval-mode", "default", "--admin-policy", str(policy)]
    flags += ["--extensions", "none", "--allowed-mcp-server-names", *(request.mcp or ["none"])]
    flags += ["--include-directories", str(request.scratch)] if request.scratch else []
    flags += ["--model", agent.model] if agent.model else []
    return flags, {}


def own_folder(env: dict[str, str]) -> Path:
    return _home(env) / "tmp"


def login(agent: AgentSpec, repo: Path) -> Login:
    env = child_environment(agent.env, (*variables(agent), *agent.pass_env))
    path = _home(env) / "settings.json"
    refuse_login_in(repo / ".gemini", path, agent, variables(agent))
    if selected := text_setting(path, *AUTH_TYPE):
        kind = _KINDS.get(selected, selected)
    elif env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
        kind = _KINDS["vertex-ai"]
    else:
        kind = "the key in GEMINI_API_KEY" if env.get("GEMINI_API_KEY") else "its saved login"
    if url := env.get("GOOGLE_GEMINI_BASE_URL"):
        kind += f", through {host_of(url)}"
    named = text_setting(path, "model", "name") or text_setting(path, "model")
    return Login(kind, agent.model or env.get("GEMINI_MODEL") or named)


def _home(env: dict[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or env.get("HOME") or Path.home(), ".gemini")
