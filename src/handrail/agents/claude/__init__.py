"""Anthropic's Claude Code."""

from typing import TYPE_CHECKING

from handrail.records.providers import Level, Login, Program, ProviderFacts, unless_shell
from handrail.records.specs import AgentSpec, Permissions

if TYPE_CHECKING:
    from handrail.agents.base import AgentRequest, AgentResult

PROGRAM = Program("claude", "npm install -g @anthropic-ai/claude-code", oldest="2.1.0")
# Logins, gateways, models and opt-outs. A cloud's own variables follow only when it is chosen.
_VARIABLES = """
    ANTHROPIC_* CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_OAUTH_REFRESH_TOKEN
    CLAUDE_CODE_OAUTH_SCOPES CLAUDE_CODE_API_KEY_HELPER_TTL_MS CLAUDE_CODE_USE_* CLAUDE_CODE_SKIP_*
    CLAUDE_CODE_CLIENT_CERT CLAUDE_CODE_CLIENT_KEY* CLAUDE_CODE_CERT_STORE CLAUDE_CODE_PROXY_*
    CLAUDE_CODE_EFFORT_LEVEL CLAUDE_CODE_MAX_OUTPUT_TOKENS MAX_THINKING_TOKENS API_TIMEOUT_MS
    CLAUDE_CODE_DISABLE_* DISABLE_ERROR_REPORTING DISABLE_PROMPT_CACHING*
"""


def _enforcement(role: Permissions) -> dict[str, Level]:
    levels: dict[str, Level] = {
        **dict.fromkeys(("no read", "no write", "no shell", "no web"), "prevented"),
        **dict.fromkeys(("no sub-agents", "mcp"), "prevented"),
        **dict.fromkeys(("commands", "max_tool_calls"), "detected"),
    }
    return unless_shell(role, levels)


def _login(agent: AgentSpec, repo: str) -> Login:
    from handrail.agents.claude.login import describe

    return describe(agent, repo)


FACTS = ProviderFacts(
    keys=("run", "args"),
    variables=tuple(_VARIABLES.split()),
    login=_login,
    enforcement=_enforcement,
    programs=(PROGRAM,),
)


def call(request: "AgentRequest") -> "AgentResult":
    from handrail.agents.claude import session

    return session.call(request)
