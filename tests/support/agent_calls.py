"""Requests for calling a provider directly."""

import threading

from handrail.agents.base import AgentRequest
from handrail.records.envelope import ContractId, Envelope
from handrail.records.specs import Permissions
from handrail.system.process import Launcher

SCHEMA = {
    "type": "object",
    "properties": {
        "status": {"enum": ["success", "partial", "failed", "needs_input"]},
        "summary": {"type": "string"},
        "count": {"type": "integer", "minimum": 0},
    },
    "required": ["status", "count"],
    "additionalProperties": False,
}


def envelope(**changes):
    fields = {
        "handoff_id": "h",
        "correlation_id": "run",
        "contract": ContractId("fix", 1, "hash"),
        "step": "count",
        "attempt": 1,
        "from_agent": None,
        "to_agent": "counter",
        "goal": "Count the files",
        "constraints": [],
        "artifacts": [],
        "done_criteria": [],
        "state_version": 0,
        "input": {},
        "item": None,
        "output_schema": SCHEMA,
        "feedback": [],
    }
    return Envelope(**{**fields, **changes})


def request(folder, agent, **changes):
    fields = {
        "envelope": envelope(),
        "permissions": Permissions(),
        "mcp": {},
        "checkout": None,
        "env": {},
        "timeout": 60,
        "launcher": Launcher(folder / "scratch", threading.Event()),
    }
    return AgentRequest(agent=agent, **{**fields, **changes})


def damaged(value, chance):
    """An event with a few fields lost, or of the wrong type."""
    if chance.random() < 0.03:
        odd = [None, 1, -1.5, True, "", "x", "'", "\0", [], [[]], [1], {}, {"type": []}, 10**30]
        return chance.choice(odd)
    if isinstance(value, dict):
        return {key: damaged(item, chance) for key, item in value.items() if chance.random() > 0.02}
    return [damaged(item, chance) for item in value] if isinstance(value, list) else value
