"""What an agent is given beside its prompt: MCP servers, and the project's instructions."""

import os
from pathlib import Path

from handrail.agents.base import AgentRequest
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


def instruction_files(checkout: Path | None) -> list[Path]:
    """Each once, and none that is a link out of the checkout."""
    if checkout is None:
        return []
    root = checkout.resolve()
    names = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
    paths = dict.fromkeys(Path(os.path.realpath(root / name)) for name in names)
    return [path for path in paths if path.is_relative_to(root) and path.is_file()]
