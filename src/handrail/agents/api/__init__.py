"""Handrail's own tool loop on a model API."""

from typing import TYPE_CHECKING

from handrail.records.providers import BASELINE, Extra, Level, Login, ProviderFacts, unless_shell
from handrail.records.specs import AgentSpec, Permissions

if TYPE_CHECKING:
    from handrail.agents.base import AgentRequest, AgentResult

EXTRA = Extra("api", "pydantic-ai-slim", ("pydantic_ai", "openai", "anthropic", "mcp"))


def _enforcement(role: Permissions) -> dict[str, Level]:
    """The tools are our own, and each asks the role before it runs."""
    return unless_shell(role, dict.fromkeys(BASELINE, "prevented"))


def _login(agent: AgentSpec, repo: str) -> Login:
    from handrail.agents.api.login import describe

    return describe(agent)


FACTS = ProviderFacts(
    keys=("base_url",), needs="model", enforcement=_enforcement, extra=EXTRA, login=_login
)


def call(request: "AgentRequest") -> "AgentResult":
    from handrail.agents.api import session

    return session.call(request)
