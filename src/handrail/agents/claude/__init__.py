"""Anthropic's Claude Code."""

from typing import TYPE_CHECKING

from handrail.records.providers import Level, Program, ProviderFacts, unless_shell
from handrail.records.specs import Permissions

if TYPE_CHECKING:
    from handrail.agents.base import AgentRequest, AgentResult

PROGRAM = Program("claude", "npm install -g @anthropic-ai/claude-code")


def _enforcement(role: Permissions) -> dict[str, Level]:
    levels: dict[str, Level] = {
        **dict.fromkeys(("no read", "no write", "no shell", "no web"), "prevented"),
        **dict.fromkeys(("no sub-agents", "mcp"), "prevented"),
        **dict.fromkeys(("commands", "max_tool_calls"), "detected"),
    }
    return unless_shell(role, levels)


FACTS = ProviderFacts(
    keys=("run", "args"),
    variables=(
        *("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN"),
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL"),
    ),
    enforcement=_enforcement,
    programs=(PROGRAM,),
)


def call(request: "AgentRequest") -> "AgentResult":
    from handrail.agents.claude import session

    return session.call(request)
