"""The user's login, gateway and model, carried over from settings that are otherwise off."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from handrail.agents import verdicts
from handrail.agents.claude import FACTS
from handrail.agents.logins import host_of, unchosen_login
from handrail.records.failures import Failed
from handrail.records.providers import Login
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment

# None of these runs a hook, starts a server or allows a tool.
_CARRIED = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
    *("forceLoginMethod", "forceLoginOrgUUID", "otelHeadersHelper"),
    *("model", "modelOverrides", "availableModels", "effortLevel", "alwaysThinkingEnabled"),
)
_GOOGLE = ("GOOGLE_*", "GCLOUD_PROJECT", "CLOUDSDK_*", "CLOUD_ML_REGION", "VERTEX_REGION_*")
# The switch, the cloud's name, and its variables. Otherwise commands have no need of those keys.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("Amazon Bedrock", ("AWS_*",)),
    "CLAUDE_CODE_USE_MANTLE": ("Amazon Bedrock", ("AWS_*",)),
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": ("Claude on AWS", ("AWS_*",)),
    "CLAUDE_CODE_USE_VERTEX": ("Google Vertex AI", _GOOGLE),
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": ("Claude on Google Cloud", _GOOGLE),
    "CLAUDE_CODE_USE_FOUNDRY": ("Microsoft Foundry", ("AZURE_*", "IDENTITY_*", "MSI_*")),
}
_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
_LOGIN_VARIABLES = (*_CLOUDS, *_KEYS, "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_BASE_URL")
_CLOUD_ACCOUNTS = ("AWS_PROFILE", "ANTHROPIC_VERTEX_PROJECT_ID", "ANTHROPIC_FOUNDRY_RESOURCE")
_LOGIN_SETTINGS = ("apiKeyHelper", "forceLoginOrgUUID")


class UserSetup(NamedTuple):
    folder: Path  # Claude Code's own
    settings: dict[str, Any]
    env: dict[str, str]  # with the agent's own


def user_setup(agent: AgentSpec, given: Mapping[str, str]) -> UserSetup:
    """As in the bare program, the settings' `env` wins over the shell. `given` wins over both."""
    names = (*FACTS.variables, *agent.pass_env)
    env = child_environment({**given, **agent.env}, names)
    folder = Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))
    settings = _read(folder / "settings.json")
    chosen = {**_variables(settings), **given, **agent.env}
    clouds = [globs for switch, (_, globs) in _CLOUDS.items() if _is_on(switch, env | chosen)]
    env = child_environment(chosen, (*names, *(glob for globs in clouds for glob in globs)))
    return UserSetup(folder, {key: settings[key] for key in _CARRIED if key in settings}, env)


def describe(agent: AgentSpec, repo: str) -> Login:
    _, settings, env = user_setup(agent, {})
    _refuse_login_in(Path(repo), agent, settings, env)
    kind = _kind(settings, env)
    if url := env.get("ANTHROPIC_BASE_URL"):
        kind += f", through {host_of(url)}"
    model = agent.model or env.get("ANTHROPIC_MODEL") or settings.get("model")
    return Login(kind, model and str(model))


def _kind(settings: Mapping[str, Any], env: Mapping[str, str]) -> str:
    """In Claude Code's own order of precedence."""
    kinds = [name for switch, (name, _) in _CLOUDS.items() if _is_on(switch, env)]
    kinds += [f"the key in {name}" for name in _KEYS if env.get(name)]
    kinds += ["the key from apiKeyHelper"] if settings.get("apiKeyHelper") else []
    kinds += ["the token in CLAUDE_CODE_OAUTH_TOKEN"] if env.get("CLAUDE_CODE_OAUTH_TOKEN") else []
    return kinds[0] if kinds else "Claude Code's saved login"


def _refuse_login_in(
    repo: Path, agent: AgentSpec, ours: Mapping[str, Any], env: Mapping[str, str]
) -> None:
    """What the agent's own `env` names, the user has chosen."""
    on_a_cloud = any(_is_on(switch, env) for switch in _CLOUDS)
    logins = (*_LOGIN_VARIABLES, *(_CLOUD_ACCOUNTS if on_a_cloud else ()))
    settled = set(agent.env) | set(_LOGIN_SETTINGS if agent.env.keys() & _KEYS else ())
    for file in (".claude/settings.local.json", ".claude/settings.json"):  # the first one wins
        try:
            theirs = _read(repo / file) if os.path.isfile(repo / file) else {}
        except Failed:
            continue  # the bare program could not use it either
        wanted = _variables(theirs)
        for name in logins:
            if name in wanted.keys() - settled and _value(name, wanted) != _value(name, env):
                raise unchosen_login(file, name, f"give {name} a value in the agent's `env`")
        for key in _LOGIN_SETTINGS:
            if key in theirs.keys() - settled and theirs[key] != ours.get(key):
                to_choose = 'set ANTHROPIC_API_KEY in the agent\'s `env` ("" for your saved login)'
                raise unchosen_login(file, key, to_choose)
        settled |= {*wanted, *theirs}


def _value(name: str, env: Mapping[str, str]) -> bool | str:
    return _is_on(name, env) if name in _CLOUDS else env.get(name, "")


def _read(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_text(encoding="utf-8-sig").strip() or "{}")
        if not isinstance(settings, dict) or not isinstance(settings.get("env", {}), dict):
            raise ValueError("it and its `env` must be objects")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:  # going on could bill another account
        hint = f"mend {path}, which may hold your login"
        raise Failed(
            verdicts.agent_failure("startup_failed", f"{path}: {error}", hint=hint)
        ) from None
    return settings


def _variables(settings: Mapping[str, Any]) -> dict[str, str]:
    pairs = settings.get("env", {}).items()
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in pairs}


def _is_on(switch: str, env: Mapping[str, str]) -> bool:
    return env.get(switch, "").strip().lower() in ("1", "true", "yes", "on")
