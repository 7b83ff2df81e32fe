"""The ACP agents that Handrail knows how to start, and to make ask before they act."""

from pathlib import Path
from typing import Protocol

from handrail.agents.acp import copilot, gemini, opencode, qwen
from handrail.agents.base import AgentRequest
from handrail.records.providers import Login
from handrail.records.specs import AgentSpec


class Preset(Protocol):
    COUNTS_EVERY_TURN: bool  # or only the last, in the tokens that it reports

    def variables(self, agent: AgentSpec) -> list[str]:
        """Globs of the variables that its login needs."""

    def settings(self, request: AgentRequest, folder: Path) -> tuple[list[str], dict[str, str]]:
        """Its arguments and further variables. `folder` is for the files that they name."""

    def own_folder(self, env: dict[str, str]) -> Path:
        """Where it saves output that is too long to show."""

    def login(self, agent: AgentSpec, repo: Path) -> Login:
        """Raises Failed if the repository's settings choose another."""


PRESETS: dict[str, Preset] = {
    "gemini": gemini,
    "opencode": opencode,
    "copilot": copilot,
    "qwen": qwen,
}
