"""Anthropic's Claude Code, through `claude -p`.

No settings file is read, the user's or the repository's, so no hook, plugin or MCP server of
theirs runs and no rule of theirs widens the role.
"""

import json
import re
from pathlib import Path
from typing import Any

from handrail.agents.attachments import mcp_launch, project_instructions
from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.claude import FACTS
from handrail.agents.claude.events import ANSWER_TOOL, TOOLS, ClaudeReader, mcp_name
from handrail.agents.prompt import render_prompt
from handrail.agents.stream import run_cli
from handrail.records.specs import Permissions
from handrail.system.environment import child_environment

_SWITCHES = {
    "CLAUDE_CODE_MAX_RETRIES": "2",  # by default it tries a 401 for three minutes
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # `@file` in a prompt would be read with no tool call
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # it would outlive a rollback
    "DISABLE_AUTOUPDATER": "1",
    "ENABLE_TOOL_SEARCH": "false",
}
_FLAGS = """
    -p --output-format stream-json --verbose --strict-mcp-config --disable-slash-commands
    --permission-mode dontAsk --no-session-persistence
"""


def call(request: AgentRequest) -> AgentResult:
    agent = request.agent
    extra = {**_SWITCHES, **request.env, **agent.env}
    env = child_environment(extra, (*FACTS.variables, *agent.pass_env))
    program = [agent.run] if isinstance(agent.run, str) else list(agent.run or ["claude"])
    reader = ClaudeReader(request)
    with request.launcher.temp_dir() as scratch:
        # Files, since anyone on the machine can read a command line.
        system, servers = scratch / "instructions.md", scratch / "mcp.json"
        system.write_text(_instructions(request.checkout), encoding="utf-8")
        servers.write_text(json.dumps(_servers(request, request.checkout or scratch)), "utf-8")
        argv = [*program, *_FLAGS.split(), "--setting-sources", ""]
        argv += _tool_flags(request.permissions)
        argv += ["--mcp-config", str(servers), "--append-system-prompt-file", str(system)]
        argv += ["--json-schema", json.dumps(_outline(request.envelope.output_schema))]
        argv += ["--model", agent.model] if agent.model else []
        prompt = render_prompt(request.envelope, request.permissions)
        result = run_cli(reader, [*argv, *agent.args], env, prompt)
    result.version = reader.version
    return result


def _tool_flags(role: Permissions) -> list[str]:
    """What no rule allows is denied, except for reading inside the checkout."""
    offered = [name for name, kind in TOOLS.items() if kind in role.tools]
    rules = [name for name in offered if TOOLS[name] == "web"]
    rules += ["Edit(./**)"] if "write" in role.tools else []
    if "shell" in role.tools and role.commands is None:
        rules += ["Bash", "Read"]  # it could read any file through the shell
    elif "shell" in role.tools:
        commands = [re.sub(r"([\\()*])", r"\\\1", command) for command in role.commands or ()]
        rules += [f"Bash({command}{rest})" for command in commands for rest in ("", " *")]
    for tool in role.tools:
        if tool.startswith("mcp:"):
            rules.append(mcp_name(*tool.removeprefix("mcp:").split("/", 1)))
    settings = {"permissions": {"allow": rules}}
    return ["--tools", ",".join(offered), "--settings", json.dumps(settings)]


def _servers(request: AgentRequest, root: Path) -> dict[str, Any]:
    servers: dict[str, Any] = {}
    for name, server in request.mcp.items():
        if server.command:
            argv, env = mcp_launch(request, server.command, root)
            servers[name] = {"command": argv[0], "args": argv[1:], "env": env}
        else:
            servers[name] = {"type": "http", "url": server.url}
    return {"mcpServers": servers}


def _instructions(checkout: Path | None) -> str:
    """The project's own instructions, which are dropped together with its settings."""
    ending = f"Give your final JSON object by calling the {ANSWER_TOOL} tool, not as a message."
    return f"{project_instructions(checkout)}\n\n{ending}".lstrip()


def _outline(schema: dict[str, Any]) -> dict[str, Any]:
    """The answer's fields and their plain types, of which only `status` is required.

    Claude Code refuses some valid schemas, and pays for retries of its own on answers that miss
    one. The prompt shows the real schema, and the core validates against it.
    """
    types: dict[str, list[Any]] = {}
    for branch in (schema, *schema.get("oneOf", ()), *schema.get("anyOf", ())):
        for name, field in _resolved(branch, schema).get("properties", {}).items():
            types.setdefault(name, []).append(_resolved(field, schema).get("type"))
    fields = {
        name: {"type": first} if first and all(other == first for other in others) else {}
        for name, (first, *others) in types.items()
    }
    return {"type": "object", "properties": {"status": {}, **fields}, "required": ["status"]}


def _resolved(node: Any, root: dict[str, Any]) -> dict[str, Any]:
    if isinstance(node, dict) and "$ref" in node:
        node = root.get("$defs", {}).get(str(node["$ref"]).removeprefix("#/$defs/"))
    return node if isinstance(node, dict) else {}
