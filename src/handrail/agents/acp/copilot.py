"""The preset for GitHub's Copilot CLI."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from handrail.agents.acp.settings_files import text_setting
from handrail.agents.attachments import mcp_config
from handrail.agents.base import AgentRequest
from handrail.agents.logins import host_of
from handrail.records.providers import Login
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment

COUNTS_EVERY_TURN = True
_TOKENS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")  # in its own order of precedence
_KEYS = ("COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN")
# Not all of COPILOT_*: one of them allows every tool.
_VARIABLES = """
    COPILOT_HOME COPILOT_*CACHE_HOME COPILOT_MODEL COPILOT_OFFLINE COPILOT_PROVIDER* COPILOT_PROXY_*
    COPILOT_GH_HOST GH_HOST GH_CONFIG_DIR DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR
"""
_FLAGS = """
    --acp --no-auto-update --no-custom-instructions --no-ask-user --no-remote-export
    --disable-builtin-mcps --disallow-temp-dir
"""
_TOOLS = "view grep rg glob create edit apply_patch bash read_bash stop_bash"
_CARRIED = ("model", "effortLevel", "contextTier", "proxyUrl", "proxyKerberosServicePrincipal")


def variables(agent: AgentSpec) -> list[str]:
    return [*_VARIABLES.split(), *_TOKENS]


def settings(request: AgentRequest, folder: Path) -> tuple[list[str], dict[str, str]]:
    """It gets a home of its own: no flag turns off the user's hooks, servers and approvals."""
    agent = request.agent
    home = _home(_environment(agent))
    for name in ("config.json", "providers.json"):  # who is logged in, and to what
        with suppress(FileNotFoundError):
            shutil.copy(home / name, folder)
    ours = {**_user_settings(home), "disableAllHooks": True, "memory": False}
    (folder / "settings.json").write_text(json.dumps(ours), encoding="utf-8")
    # Over the protocol it takes only servers that have an address.
    servers = mcp_config(request, request.checkout or folder)
    (folder / "mcp-config.json").write_text(servers, encoding="utf-8")
    passed = {*agent.pass_env, *request.env}
    flags = [*_FLAGS.split(), "--secret-env-vars", *_KEYS, *(t for t in _TOKENS if t not in passed)]
    tools = [*_TOOLS.split(), *request.mcp]
    tools += ["web_fetch", "web_search"] if "web" in request.permissions.tools else []
    flags += ["--available-tools", *tools]
    flags += ["--add-dir", str(request.scratch)] if request.scratch else []
    flags += ["--model", agent.model] if agent.model else []
    return flags, {"COPILOT_HOME": str(folder)}


def own_folder(env: dict[str, str]) -> Path:
    return _home(env) / "session-state"


def login(agent: AgentSpec, repo: Path) -> Login:
    env = _environment(agent)
    if url := env.get("COPILOT_PROVIDER_BASE_URL"):
        kind = f"your own provider, through {host_of(url)}"
    else:
        tokens = (f"the token in {name}" for name in _TOKENS if env.get(name))
        kind = next(tokens, "its saved GitHub login")
    model = agent.model or env.get("COPILOT_MODEL") or _user_settings(_home(env)).get("model")
    return Login(kind, model)


def _environment(agent: AgentSpec) -> dict[str, str]:
    return child_environment(agent.env, (*variables(agent), *agent.pass_env))


def _home(env: dict[str, str]) -> Path:
    return Path(env.get("COPILOT_HOME") or Path(env.get("HOME") or Path.home(), ".copilot"))


def _user_settings(home: Path) -> dict[str, str]:
    found = {key: text_setting(home / "settings.json", key) for key in _CARRIED}
    return {key: value for key, value in found.items() if value}
