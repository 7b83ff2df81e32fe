"""Handrail's own tool loop on a model API."""

from typing import TYPE_CHECKING

from handrail.records.providers import BASELINE, Extra, Level, ProviderFacts, unless_shell
from handrail.records.specs import Permissions

if TYPE_CHECKING:
    from handrail.agents.base import AgentRequest, AgentResult

EXTRA = Extra("api", "pydantic-ai-slim", ("pydantic_ai", "openai", "anthropic", "mcp"))


def _enforcement(role: Permissions) -> dict[str, Level]:
    """The tools are our own, and each asks the role before it runs."""
    return unless_shell(role, dict.fromkeys(BASELINE, "prevented"))


FACTS = ProviderFacts(keys=("base_url",), needs="model", enforcement=_enforcement, extra=EXTRA)


def call(request: "AgentRequest") -> "AgentResult":
    from handrail.agents.api import session

    return session.call(request)
