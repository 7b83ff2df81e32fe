"""One small module per provider, each giving the same normalised result."""

from importlib import import_module
from typing import cast

from handrail.agents.base import Agent
from handrail.records.specs import Provider


def agent_for(provider: Provider) -> Agent:
    """Import on first use: some providers take seconds to load."""
    return cast(Agent, import_module(f"handrail.agents.{provider}"))
