"""What an agent is given beside its prompt: MCP servers, and the project's instructions."""

import os
from pathlib import Path

from handrail.agents.base import AgentRequest
from handrail.agents.permit import locate
from handrail.records import limits
from handrail.records.specs import Command
from handrail.system.environment import child_environment
from handrail.system.sandbox import Sandbox, confine


def mcp_launch(
    request: AgentRequest, command: Command, root: Path
) -> tuple[list[str], dict[str, str]]:
    """The server's command line and its environment."""
    env = child_environment({**request.env, **command.env}, command.pass_env)
    if command.sandbox:
        return confine(Sandbox(request.readable), command.argv, root, env), env
    return command.argv, env


def project_instructions(checkout: Path | None) -> str:
    """Each file once, and none that is a link out of the checkout."""
    if checkout is None:
        return ""
    root = checkout.resolve()
    names = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
    texts = []
    for place in dict.fromkeys(locate(root, name) for name in names):
        if not os.path.isabs(place) and (path := root / place).is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                texts.append(f"From the project's {path.name}:\n\n{file.read(limits.FILE_BYTES)}")
    return "\n\n".join(texts)
