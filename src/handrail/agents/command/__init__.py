"""Any program as an agent."""

from typing import TYPE_CHECKING

from handrail.records.providers import ProviderFacts

if TYPE_CHECKING:
    from handrail.agents.base import AgentRequest, AgentResult

FACTS = ProviderFacts(
    keys=("run", "args"), needs="run", enforcement=lambda role: {"sandbox": "prevented"}
)


def call(request: "AgentRequest") -> "AgentResult":
    from handrail.agents.command import program

    return program.call(request)
