"""The audit's analyser. It uses no model, so it ignores the goal and costs nothing."""

from typing import TYPE_CHECKING

from handrail.records.providers import ProviderFacts

if TYPE_CHECKING:
    from handrail.agents.base import AgentRequest, AgentResult

FACTS = ProviderFacts(enforcement=lambda role: {"sandbox": "trusted"})


def call(request: "AgentRequest") -> "AgentResult":
    from handrail.agents.static import session

    return session.call(request)
