"""Any agent that speaks the Agent Client Protocol, with presets for four of them."""

from pathlib import Path
from typing import TYPE_CHECKING

from handrail.records.providers import Level, Login, Program, ProviderFacts, unless_shell
from handrail.records.specs import AgentSpec, Permissions

if TYPE_CHECKING:
    from handrail.agents.base import AgentRequest, AgentResult

PROGRAMS = {
    "gemini": Program("gemini", "npm install -g @google/gemini-cli", oldest="0.39.1"),
    "opencode": Program("opencode", "npm install -g opencode-ai", oldest="1.3.4"),
    "copilot": Program("copilot", "npm install -g @github/copilot", oldest="1.0.102"),
    "qwen": Program("qwen", "npm install -g @qwen-code/qwen-code", oldest="0.24.4"),
}


def _enforcement(role: Permissions) -> dict[str, Level]:
    """An agent need not ask before it acts, so nothing is promised to be prevented."""
    limits = ("no read", "no shell", "no web", "commands", "mcp", "max_tool_calls")
    return unless_shell(role, dict.fromkeys(limits, "detected"))


def _login(agent: AgentSpec, repo: str) -> Login:
    from handrail.agents.acp.presets import PRESETS

    preset = PRESETS.get(agent.preset or "")
    return preset.login(agent, Path(repo)) if preset else Login("its own login", agent.model)


FACTS = ProviderFacts(
    keys=("run", "args", "preset"),
    needs="run",
    presets=tuple(PROGRAMS),
    enforcement=_enforcement,
    login=_login,
    programs=tuple(PROGRAMS.values()),
)


def call(request: "AgentRequest") -> "AgentResult":
    from handrail.agents.acp import session

    return session.call(request)
