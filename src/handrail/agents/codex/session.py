"""OpenAI's Codex CLI, through `codex exec --json`.

The user's own configuration supplies the login and the default model. All that bears on what the
agent may do is overridden from the role.
"""

import json
import tomllib
from pathlib import Path
from typing import Any

from handrail.agents import verdicts
from handrail.agents.attachments import mcp_launch
from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.codex import FACTS, PROGRAM
from handrail.agents.codex.events import LOG_FILTER, MCP_PREFIX, CodexReader
from handrail.agents.codex.strict_schema import StrictSchema
from handrail.agents.programs import find_program
from handrail.agents.prompt import render_prompt
from handrail.agents.stream import program_version, run_cli
from handrail.records.failures import Failed, failure
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment

_PROMPT_CHARS = 1_048_576
_NULLS = "\nWhere the response format demands a field that you would leave out, give null.\n"
# Tools that no role names, and retries that would outlast our own.
_FEATURES_OFF = """
    apps plugins browser_use computer_use image_generation unbounded_connection_retries
"""


def call(request: AgentRequest) -> AgentResult:
    agent = request.agent
    names = (*FACTS.variables, *agent.pass_env)
    env = child_environment({**request.env, **agent.env, "RUST_LOG": LOG_FILTER}, names)
    program, config = _program(agent, env), _user_config(env)
    strict = StrictSchema(request.envelope.output_schema)
    prompt = render_prompt(request.envelope, request.permissions)
    prompt += _NULLS if strict.schema else ""
    if len(prompt) > _PROMPT_CHARS:
        too_long = verdicts.agent_failure("context_full", chars=len(prompt), limit=_PROMPT_CHARS)
        return AgentResult(failure=too_long, model=agent.model, prompt=prompt)
    version = program_version(request, program, env)
    reader = CodexReader(request)
    if not agent.model and "model_provider" not in config:  # the stream never names the model
        reader.model = config.get("model")

    with request.launcher.temp_dir() as scratch:
        env["TMPDIR"] = str(scratch)  # /tmp is closed to commands, as other checkouts may be there
        argv = [*program, "exec", "--json", "--ephemeral", "--skip-git-repo-check"]
        argv += ["--ignore-rules"]  # a command that a rule allows would run outside the sandbox
        argv += ["-s", "workspace-write" if "write" in request.permissions.tools else "read-only"]
        argv += ["-m", agent.model] if agent.model else []
        servers = {name: {"enabled": False} for name in config.get("mcp_servers", ())}
        servers |= {MCP_PREFIX + name: _server(request, name, env, scratch) for name in request.mcp}
        for key, value in {**_settings(request), "mcp_servers": servers}.items():
            argv += ["-c", f"{key}={_toml(value)}"]
        if strict.schema:
            schema = scratch / "answer.schema.json"
            schema.write_text(json.dumps(strict.schema), encoding="utf-8")
            argv += ["--output-schema", str(schema)]
        result = run_cli(reader, [*argv, *agent.args, "-"], env, prompt)
    result.version = version
    result.text = result.text and strict.restore(result.text)
    return result


def _program(agent: AgentSpec, env: dict[str, str]) -> list[str]:
    if agent.run:
        return [agent.run] if isinstance(agent.run, str) else list(agent.run)
    if found := find_program(PROGRAM, env):
        return [found]
    hint = f"install Codex: {PROGRAM.install}, or pip install openai-codex-cli-bin"
    raise Failed(failure("environment_error", "missing_program", program="codex", hint=hint))


def _user_config(env: dict[str, str]) -> dict[str, Any]:
    home = env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex")
    path = Path(home, "config.toml")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:  # its MCP servers could not be turned off
        raise Failed(verdicts.agent_failure("startup_failed", f"{path}: {error}")) from error


def _settings(request: AgentRequest) -> dict[str, Any]:
    tools = request.permissions.tools
    settings: dict[str, Any] = {
        "approval_policy": "never",
        "web_search": "live" if "web" in tools else "disabled",
        "agents.enabled": False,
        "allow_login_shell": False,  # a profile would undo the checkout's PATH
        "shell_environment_policy.inherit": "core",  # or commands would see the API key
        "shell_environment_policy.set": request.env,
        "sandbox_workspace_write.exclude_slash_tmp": True,
        "sandbox_workspace_write.network_access": "web" in tools,
        "sandbox_workspace_write.writable_roots": [],
        **{f"features.{name}": False for name in _FEATURES_OFF.split()},
    }
    if "read" not in tools and "shell" not in tools:
        settings |= {"features.shell_tool": False, "features.view_image": False}
    return settings


def _server(request: AgentRequest, name: str, env: dict[str, str], scratch: Path) -> dict[str, Any]:
    """The settings of one MCP server. Its variables are added to `env`."""
    server, tools = request.mcp[name], request.permissions.tools
    settings: dict[str, Any] = {"required": True, "default_tools_approval_mode": "approve"}
    if f"mcp:{name}" not in tools:
        prefix = f"mcp:{name}/"
        settings["enabled_tools"] = [t.removeprefix(prefix) for t in tools if t.startswith(prefix)]
    command = server.command
    if not command:
        return {**settings, "url": server.url}
    argv, own = mcp_launch(request, command, request.checkout or scratch)
    # By name where possible, since anyone on the machine can read a command line.
    named = [key for key, value in own.items() if env.setdefault(key, value) == value]
    literal = {key: value for key, value in own.items() if key not in named}
    return {**settings, "command": argv[0], "args": argv[1:], "env_vars": named, "env": literal}


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
