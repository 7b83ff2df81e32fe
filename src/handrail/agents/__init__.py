"""One package for each provider, each giving the same normalised result. See `registry`."""

from handrail.agents.registry import provider_named as agent_for

__all__ = ["agent_for"]
