"""A Python function as an agent."""

from typing import TYPE_CHECKING

from handrail.records.providers import ProviderFacts

if TYPE_CHECKING:
    from handrail.agents.base import AgentRequest, AgentResult

FACTS = ProviderFacts(
    keys=("call",), needs="call", enforcement=lambda role: {"sandbox": "prevented"}
)


def call(request: "AgentRequest") -> "AgentResult":
    from handrail.agents.python import session

    return session.call(request)
