"""The preset for OpenCode."""

import json
import os
import re
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

from handrail.agents import verdicts
from handrail.agents.acp.settings_files import setting, text_of, text_setting
from handrail.agents.base import AgentRequest
from handrail.agents.logins import unchosen_login
from handrail.records.failures import Failed
from handrail.records.providers import Login
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment

COUNTS_EVERY_TURN = False
_OWN = ("OPENCODE_API_KEY", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_DISABLE_*")
_GOOGLE = ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GOOGLE_VERTEX_*", "VERTEX_LOCATION")
# Any other vendor's key is VENDOR_API_KEY.
_VENDOR_VARIABLES = {
    "google": ("GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"),
    "google-vertex": _GOOGLE,
    "google-vertex-anthropic": _GOOGLE,
    "amazon-bedrock": ("AWS_*",),
    "azure": ("AZURE_API_KEY", "AZURE_RESOURCE_NAME"),
    "github-copilot": ("GITHUB_TOKEN",),
    "huggingface": ("HF_TOKEN",),
}
# With no model named, it takes one from a vendor whose key it finds.
_COMMON_VENDORS = ("anthropic", "openai", "google", "openrouter", "xai", "groq", "deepseek")
_FILES = ("opencode.jsonc", "opencode.json")


def variables(agent: AgentSpec) -> list[str]:
    texts = "\n".join(map(text_of, _user_files(agent)))
    return [*_OWN, *_vendor_variables(_model(agent)), *re.findall(r"\{env:(\w+)\}", texts)]


def settings(request: AgentRequest, folder: Path) -> tuple[list[str], dict[str, str]]:
    agent = request.agent
    hidden = ["task", "skill", "question", "todowrite"]
    hidden += [] if "web" in request.permissions.tools else ["webfetch", "websearch"]
    permission = {"*": "ask", **dict.fromkeys(hidden, "deny")}
    config: dict[str, Any] = {"permission": permission, "share": "disabled", "snapshot": False}
    config["experimental"] = {"continue_loop_on_deny": True}  # or a denial ends it with no answer
    config["agent"] = {"title": {"disable": True}}  # it may send the prompt to another model
    theirs = [setting(path, "mcp") for path in _user_files(agent)]
    config["mcp"] = {n: {"enabled": False} for each in theirs if type(each) is dict for n in each}
    config |= {"model": agent.model} if agent.model else {}
    env = dict.fromkeys(("OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_DISABLE_AUTOUPDATE"), "1")
    return ["acp", "--pure"], {**env, "OPENCODE_CONFIG_CONTENT": json.dumps(config)}


def own_folder(env: dict[str, str]) -> Path:
    data = env.get("XDG_DATA_HOME") or Path(env.get("HOME") or Path.home(), ".local", "share")
    return Path(data, "opencode", "tool-output")


def refuse_free_model(agent: AgentSpec, picked: str | None) -> None:
    """With no other model at hand, OpenCode picks a free one that it hosts."""
    named = _model(agent)
    if (picked or named or "opencode/").startswith("opencode/") and not (
        named and named.startswith("opencode/")
    ):
        detail = f"OpenCode would send your code to {picked or 'a model'}, which you did not name"
        hint = "log in to a vendor and name its model, as in --agent opencode:VENDOR/MODEL"
        raise Failed(verdicts.agent_failure("no_login", detail, hint=hint))


def login(agent: AgentSpec, repo: Path) -> Login:
    model = _model(agent)
    for name in () if agent.model else _FILES:
        wanted = text_setting(repo / name, "model")
        if wanted and wanted.partition("/")[0] != (model or "").partition("/")[0]:
            raise unchosen_login(name, "model", "name one, as in --agent opencode:VENDOR/MODEL")
    env = child_environment(agent.env, (*variables(agent), *agent.pass_env))
    globs = [glob for glob in _vendor_variables(model) if not glob.endswith("_BASE_URL")]
    keys = sorted({name for glob in globs for name in matching(env, glob)})
    kind = "its saved login or settings" + (f", or else {', '.join(keys)}" if keys else "")
    return Login(kind, model)


def _vendor_variables(model: str | None) -> list[str]:
    names: list[str] = []
    for vendor in [model.partition("/")[0]] if model else _COMMON_VENDORS:
        prefix = re.sub(r"\W", "_", vendor).upper()
        names += _VENDOR_VARIABLES.get(vendor, (f"{prefix}_API_KEY", f"{prefix}_BASE_URL"))
    return names


def _model(agent: AgentSpec) -> str | None:
    named = (text_setting(path, "model") for path in _user_files(agent))
    return agent.model or next(filter(None, named), None)


def _user_files(agent: AgentSpec) -> list[Path]:
    """The one that wins comes first."""
    env = child_environment(agent.env, (*_OWN, *agent.pass_env))
    home = env.get("XDG_CONFIG_HOME") or os.path.join(env.get("HOME") or Path.home(), ".config")
    folders = filter(None, [env.get("OPENCODE_CONFIG_DIR"), os.path.join(home, "opencode")])
    names = (*_FILES, "config.json")
    paths = [env.get("OPENCODE_CONFIG"), *(os.path.join(f, n) for f in folders for n in names)]
    return [Path(path) for path in paths if path]
