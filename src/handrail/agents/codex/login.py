"""The user's Codex configuration, and the variables that its login needs."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, convert

from handrail.agents import verdicts
from handrail.agents.codex import FACTS
from handrail.records.failures import Failed
from handrail.records.providers import Login
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment


class _ModelProvider(Struct):
    env_key: str | None = None
    env_http_headers: dict[str, str] = {}
    requires_openai_auth: bool = False


class _WorkspaceWrite(Struct):
    writable_roots: list[str] = []


class _ShellPolicy(Struct):
    exclude: list[str] = []


class CodexConfig(Struct):
    """The keys of config.toml that Handrail needs to know."""

    model: str | None = None
    model_provider: str = "openai"
    model_providers: dict[str, _ModelProvider] = {}
    mcp_servers: dict[str, Any] = {}
    sandbox_workspace_write: _WorkspaceWrite | None = None
    shell_environment_policy: _ShellPolicy | None = None


class CodexSetup(NamedTuple):
    config: CodexConfig
    env: dict[str, str]
    private: tuple[str, ...]  # globs of the variables that are Codex's, and not its commands'


def codex_setup(agent: AgentSpec, given: Mapping[str, str]) -> CodexSetup:
    chosen = {**given, **agent.env}
    config = _read(_home(child_environment(chosen, (*FACTS.variables, *agent.pass_env))))
    private = list(FACTS.variables)
    for provider in config.model_providers.values():  # `args` may choose any of them
        private += filter(None, [provider.env_key, *provider.env_http_headers.values()])
    private += ["AWS_*"] if "bedrock" in config.model_provider else []
    env = child_environment(chosen, (*private, *agent.pass_env))
    return CodexSetup(config, env, (*private, "OPENAI_API_KEY"))


def describe(agent: AgentSpec) -> Login:
    config, env, _ = codex_setup(agent, {})
    name, model = config.model_provider, agent.model or config.model
    provider = config.model_providers.get(name, _ModelProvider())
    if provider.env_key:
        return Login(f"the provider {name} with the key in {provider.env_key}", model)
    if name != "openai" and not provider.requires_openai_auth:
        return Login(f"the provider {name}", model)
    keys = [f"the key in {key}" for key in ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN") if env.get(key)]
    return Login(keys[0] if keys else _saved_login(_home(env)), model)


def _saved_login(home: Path) -> str:
    with suppress(OSError, ValueError, AttributeError):  # it may be in the keyring
        saved = json.loads((home / "auth.json").read_bytes())
        return "Codex's saved " + ("ChatGPT login" if saved.get("tokens") else "API key")
    return "Codex's saved login"


def _home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))


def _read(home: Path) -> CodexConfig:
    path = home / "config.toml"
    try:
        return convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), CodexConfig)
    except FileNotFoundError:
        return CodexConfig()
    except (OSError, ValueError) as error:  # its MCP servers could not be turned off
        raise Failed(verdicts.agent_failure("startup_failed", f"{path}: {error}")) from error
