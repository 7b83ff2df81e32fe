"""OpenAI's Codex CLI, through `codex exec --json`.

The user's own configuration supplies the login and the default model. All that bears on what the
agent may do is overridden from the role.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from handrail.agents import verdicts
from handrail.agents.attachments import mcp_headers, mcp_launch
from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.codex import PROGRAM
from handrail.agents.codex.events import MCP_PREFIX, CodexReader
from handrail.agents.codex.log import LOG_FILTER
from handrail.agents.codex.login import CodexSetup, codex_setup
from handrail.agents.codex.strict_schema import StrictSchema
from handrail.agents.programs import installed_version, program_argv, too_old
from handrail.agents.prompt import render_prompt
from handrail.agents.stream import run_cli
from handrail.records.failures import Failed, failure
from handrail.records.specs import AgentSpec

_PROMPT_CHARS = 1_048_576
_DELIVERY = (
    "Your final message must be exactly one JSON object, with no text or code fence around it.\n"
    "If the response format demands a field that you may leave out, give null. "
    "For an empty list, give []."
)
_CACHE_VARIABLES = ("GOCACHE", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache")
# Tools that no role names, retries that would outlast our own, and what would outlive a rollback.
_FEATURES_OFF = """
    apps plugins browser_use computer_use image_generation goals unbounded_connection_retries
    hooks memories
"""


def call(request: AgentRequest) -> AgentResult:
    agent = request.agent
    setup = codex_setup(agent, request.tool_env)
    program = _program(agent, setup.env)
    strict, text = StrictSchema(request.envelope.output_schema), prompt(request)
    if len(text) > _PROMPT_CHARS:
        too_long = verdicts.agent_failure("context_full", chars=len(text), limit=_PROMPT_CHARS)
        return AgentResult(failure=too_long, model=agent.model, prompt=text)
    version = installed_version(PROGRAM, program, request.launcher, setup.env)
    if problem := too_old(PROGRAM, version):
        raise Failed(verdicts.agent_failure("version_too_old", problem, hint=PROGRAM.install))
    reader = CodexReader(request)
    with request.launcher.temp_dir() as folder:
        # /tmp is closed to commands, as other checkouts may be there.
        env = {**setup.env, "RUST_LOG": LOG_FILTER, "TMPDIR": str(request.scratch or folder)}
        argv = [*program, "exec", "--json", "--ephemeral", "--skip-git-repo-check"]
        argv += ["--ignore-rules"]  # a command that a rule allows would run outside the sandbox
        argv += ["-s", "workspace-write" if "write" in request.permissions.tools else "read-only"]
        argv += ["-m", agent.model] if agent.model else []
        servers = {name: {"enabled": False} for name in setup.config.mcp_servers}
        servers |= {MCP_PREFIX + name: _server(request, name, env, folder) for name in request.mcp}
        hidden = [*setup.private, "RUST_LOG", *sorted(env.keys() - setup.env.keys() - {"TMPDIR"})]
        settings = {**_settings(request), **_shell(request, setup, hidden), "mcp_servers": servers}
        for key, value in settings.items():
            argv += ["-c", f"{key}={_toml(value)}"]
        if strict.schema:
            schema = folder / "answer.schema.json"
            schema.write_text(json.dumps(strict.schema), encoding="utf-8")
            argv += ["--output-schema", str(schema)]
        result = run_cli(reader, [*argv, *agent.args, "-"], env, text)
    result.version = version
    result.text = result.text and strict.restore(result.text)
    return result


def prompt(request: AgentRequest) -> str:
    tools, notes = request.permissions.tools, []
    if "shell" in tools and "write" in tools:
        notes.append("`.git` is read-only, so `git add`, `stash` and `checkout` fail.")
    elif "shell" in tools:
        notes.append("Commands can write nowhere, not even a temporary file.")
    if "shell" in tools and not ("web" in tools and "write" in tools):
        notes.append(
            "Commands have no network, and cannot listen on 127.0.0.1. A test that fails only for "
            "that reason is not your fault: the checks run outside your sandbox."
        )
    return render_prompt(request, tool_notes=notes, reads_by_shell=True, delivery=_DELIVERY)


def _program(agent: AgentSpec, env: dict[str, str]) -> list[str]:
    if argv := program_argv(PROGRAM, agent, env):
        return argv
    hint = f"install Codex: {PROGRAM.install}, or pip install openai-codex-cli-bin"
    raise Failed(failure("environment_error", "missing_program", program="codex", hint=hint))


def _settings(request: AgentRequest) -> dict[str, Any]:
    tools = request.permissions.tools
    settings: dict[str, Any] = {
        "approval_policy": "never",
        "web_search": "live" if "web" in tools else "disabled",
        "agents.enabled": False,
        "notify": [],
        **{f"features.{name}": False for name in _FEATURES_OFF.split()},
    }
    if "read" not in tools and "shell" not in tools:
        settings |= {"features.shell_tool": False, "features.view_image": False}
    return settings


def _shell(request: AgentRequest, setup: CodexSetup, hidden: list[str]) -> dict[str, Any]:
    """Commands get Codex's own environment, which is already small, less its login."""
    policy = setup.config.shell_environment_policy
    return {
        "allow_login_shell": False,  # a profile would undo the checkout's PATH
        "shell_environment_policy.inherit": "all",
        "shell_environment_policy.ignore_default_excludes": True,  # or no name may hold KEY
        "shell_environment_policy.exclude": [*hidden, *(policy.exclude if policy else ())],
        "sandbox_workspace_write.exclude_slash_tmp": True,
        "sandbox_workspace_write.exclude_tmpdir_env_var": False,
        "sandbox_workspace_write.network_access": "web" in request.permissions.tools,
        "sandbox_workspace_write.writable_roots": _writable_roots(request, setup),
    }


def _writable_roots(request: AgentRequest, setup: CodexSetup) -> list[str]:
    """The user's own, and the caches without which Go and uv run no test."""
    role, env = request.permissions, setup.env
    if "shell" not in role.tools or "write" not in role.tools:
        return []
    home = Path(env.get("HOME") or Path.home())
    caches = [env.get("XDG_CACHE_HOME") or str(home / ".cache"), *map(env.get, _CACHE_VARIABLES)]
    caches += [str(home / "Library" / "Caches")] if sys.platform == "darwin" else []
    folders = [Path(name) for name in caches if name and os.path.isabs(name)]
    for folder in folders:
        with suppress(OSError):  # a command could not make it
            folder.mkdir(exist_ok=True)
    own = setup.config.sandbox_workspace_write
    folders += [Path(os.path.expanduser(name)) for name in (own.writable_roots if own else ())]
    # Never one that opens the user's repository or other checkouts.
    kept_out = [Path(name).resolve() for name in (request.repo, request.launcher.folder) if name]
    found = [folder.resolve() for folder in folders if folder.is_absolute() and folder.is_dir()]
    return [str(root) for root in found if not any(_overlap(root, other) for other in kept_out)]


def _overlap(first: Path, second: Path) -> bool:
    return first.is_relative_to(second) or second.is_relative_to(first)


def _server(request: AgentRequest, name: str, env: dict[str, str], scratch: Path) -> dict[str, Any]:
    """The settings of one MCP server. Its variables are added to `env`."""
    server, tools = request.mcp[name], request.permissions.tools
    settings: dict[str, Any] = {"required": True, "default_tools_approval_mode": "approve"}
    if f"mcp:{name}" not in tools:
        prefix = f"mcp:{name}/"
        settings["enabled_tools"] = [t.removeprefix(prefix) for t in tools if t.startswith(prefix)]
    command = server.command
    if not command:
        variables = {}
        for header, value in mcp_headers(name, server).items():
            variables[header] = f"HANDRAIL_MCP_HEADER_{len(env)}"
            env[variables[header]] = value
        return {**settings, "url": server.url, "env_http_headers": variables}
    argv, own = mcp_launch(request, command, request.checkout or scratch)
    # By name where possible, since anyone on the machine can read a command line.
    named = [key for key, value in own.items() if env.setdefault(key, value) == value]
    literal = {key: value for key, value in own.items() if key not in named}
    return {**settings, "command": argv[0], "args": argv[1:], "env_vars": named, "env": literal}


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
