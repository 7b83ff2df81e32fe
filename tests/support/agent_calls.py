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
