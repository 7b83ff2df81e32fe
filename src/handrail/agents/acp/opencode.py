"""The preset for OpenCode."""

import json
import os
import re
from contextlib import suppress
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

from handrail.agents.base import AgentRequest
from handrail.records.providers import Login
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment
from handrail.system.text import file_text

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
_NO_MODEL = (
    "OpenCode has no model set. With no login it picks a free hosted one, and your code goes "
    "there; name one, as in --agent opencode:VENDOR/MODEL"
)


def variables(agent: AgentSpec) -> list[str]:
    config = _user_config(agent)
    return [*_OWN, *_vendor_variables(_model(agent, config)), *re.findall(r"\{env:(\w+)\}", config)]


def settings(request: AgentRequest, folder: Path) -> tuple[list[str], dict[str, str]]:
    agent = request.agent
    hidden = ["task", "skill", "question", "todowrite"]
    hidden += [] if "web" in request.permissions.tools else ["webfetch", "websearch"]
    permission = {"*": "ask", **dict.fromkeys(hidden, "deny")}
    config: dict[str, Any] = {"permission": permission, "share": "disabled", "snapshot": False}
    config["experimental"] = {"continue_loop_on_deny": True}  # or a denial ends it with no answer
    config |= {"model": agent.model} if agent.model else {}
    env = dict.fromkeys(("OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_DISABLE_AUTOUPDATE"), "1")
    return ["acp", "--pure"], {**env, "OPENCODE_CONFIG_CONTENT": json.dumps(config)}


def own_folder(env: dict[str, str]) -> Path:
    data = env.get("XDG_DATA_HOME") or Path(env.get("HOME") or Path.home(), ".local", "share")
    return Path(data, "opencode", "tool-output")


def login(agent: AgentSpec) -> Login:
    model = _model(agent, _user_config(agent))
    env = child_environment(agent.env, (*variables(agent), *agent.pass_env))
    globs = [glob for glob in _vendor_variables(model) if not glob.endswith("_BASE_URL")]
    keys = sorted({name for glob in globs for name in matching(env, glob)})
    kind = "its saved login or settings" + (f", or else {', '.join(keys)}" if keys else "")
    return Login(kind, model, () if model else (_NO_MODEL,))


def _vendor_variables(model: str | None) -> list[str]:
    names: list[str] = []
    for vendor in [model.partition("/")[0]] if model else _COMMON_VENDORS:
        prefix = re.sub(r"\W", "_", vendor).upper()
        names += _VENDOR_VARIABLES.get(vendor, (f"{prefix}_API_KEY", f"{prefix}_BASE_URL"))
    return names


def _model(agent: AgentSpec, config: str) -> str | None:
    named = re.findall(r'(?m)^(?![ \t]*//).*?"model"\s*:\s*"([^"]+/[^"]+)"', config)
    return agent.model or (named[0] if named else None)


def _user_config(agent: AgentSpec) -> str:
    """The text of its files, the one that wins first. They may hold comments, so it is searched."""
    env = child_environment(agent.env, (*_OWN, *agent.pass_env))
    home = env.get("XDG_CONFIG_HOME") or os.path.join(env.get("HOME") or Path.home(), ".config")
    folders = filter(None, [env.get("OPENCODE_CONFIG_DIR"), os.path.join(home, "opencode")])
    names = ("opencode.jsonc", "opencode.json", "config.json")
    paths = [env.get("OPENCODE_CONFIG"), *(os.path.join(f, n) for f in folders for n in names)]
    texts = []
    for path in filter(None, paths):
        with suppress(OSError):
            texts.append(file_text(Path(path).read_bytes()))
    return "\n".join(texts)
