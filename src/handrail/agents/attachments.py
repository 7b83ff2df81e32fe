"""What an agent is given beside its prompt: MCP servers, and the project's instructions."""

import json
import os
import re
from pathlib import Path
from typing import Any

from handrail.agents.base import AgentRequest
from handrail.agents.permit import locate
from handrail.agents.verdicts import agent_failure
from handrail.records import limits
from handrail.records.failures import Failed
from handrail.records.specs import Command, McpServer
from handrail.system.environment import child_environment
from handrail.system.sandbox import Sandbox, confine
from handrail.system.text import file_text


def mcp_launch(
    request: AgentRequest, command: Command, root: Path
) -> tuple[list[str], dict[str, str]]:
    """The server's command line and its environment."""
    env = child_environment({**request.env, **command.env}, command.pass_env)
    if command.sandbox:
        return confine(Sandbox(request.readable), command.argv, root, env), env
    return command.argv, env


def mcp_headers(name: str, server: McpServer) -> dict[str, str]:
    """Variables are filled in only now, so that no token is stored with the run."""

    def value(variable: re.Match[str]) -> str:
        if variable[1] not in os.environ:
            hint = f"set {variable[1]}, which the server's `headers` name"
            raise Failed(agent_failure("startup_failed", mcp=name, hint=hint))
        return os.environ[variable[1]]

    return {key: re.sub(r"\$\{(\w+)\}", value, text) for key, text in server.headers.items()}


def mcp_config(request: AgentRequest, root: Path) -> str:
    """The role's servers, in the file format that several agents take."""
    servers: dict[str, Any] = {}
    for name, server in request.mcp.items():
        if server.command:
            argv, env = mcp_launch(request, server.command, root)
            servers[name] = {"command": argv[0], "args": argv[1:], "env": env}
        else:
            headers = mcp_headers(name, server)
            servers[name] = {"type": "http", "url": server.url, "headers": headers}
    return json.dumps({"mcpServers": servers})


def project_instructions(checkout: Path | None) -> str:
    """Each file once, and none that is a link out of the checkout."""
    if checkout is None:
        return ""
    root = checkout.resolve()
    names = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
    texts = []
    for place in dict.fromkeys(locate(root, name) for name in names):
        if not os.path.isabs(place) and (path := root / place).is_file():
            with path.open("rb") as file:
                text = file_text(file.read(limits.FILE_BYTES))
            texts.append(f"From the project's {path.name}:\n\n{text}")
    return "\n\n".join(texts)
