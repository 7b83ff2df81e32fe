"""What an agent is handed: its goal, its limits, and the envelope of each call."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from msgspec import UNSET, structs

from handrail.contract import model
from handrail.contract.datatypes.schemas import Schema
from handrail.contract.datatypes.types import HANDOFF
from handrail.contract.model import Agent, AgentWork, Role
from handrail.contract.templates.expressions import Scope, evaluate
from handrail.core.visit import Visit
from handrail.records.envelope import Envelope, Feedback, GateBrief, Repair
from handrail.records.failures import Failed, failure
from handrail.records.specs import AgentSpec, McpServer, Permissions

_GATE_KEYS = {
    model.RunGate: "run",
    model.TestsGate: "tests",
    model.ScoreGate: "score",
    model.AssertGate: "assert",
    model.DeprecationGate: "no_deprecated",
    model.JudgeGate: "judge",
}
_HANDOFF = Schema(HANDOFF)
_NO_HANDOFF: dict[str, Any] = {"goal": "", "constraints": [], "artifacts": [], "done_criteria": []}


class Brief:
    """Rendered once for all attempts. A handoff adds to the contract's terms and removes none."""

    def __init__(self, visit: Visit, work: AgentWork) -> None:
        self._visit, self.work = visit, work
        scope = visit.scope()
        self.sender, handoff = visit.lane.at.last_agent, _NO_HANDOFF
        if work.handoff:
            handoff = work.handoff.value(scope)
            if misfits := _HANDOFF.misfits(handoff):
                detail, fields = "\n".join(map(str, misfits)), misfits[0].fields
                raise Failed(failure("contract_error", "invalid_handoff", detail=detail, **fields))
            if writer := re.match(r"\s*steps\.(\w+)", work.handoff.source):
                self.sender = scope["steps"].get(writer[1], {}).get("agent") or self.sender
        goals = [work.goal.text(scope) if work.goal else "", handoff["goal"]]
        self.goal = "\n\n".join(filter(None, goals))
        self.constraints = [each.text(scope) for each in work.constraints] + handoff["constraints"]
        self.artifacts = [each.value(scope) for each in work.artifacts] + handoff["artifacts"]
        gates = [gate.name for gate in visit.step.gates]
        self.prose = tuple(each for each in handoff["done_criteria"] if each not in gates)
        self.criteria = [*gates, *self.prose]
        self.input = evaluate(work.input, scope)
        self.permissions = _permissions(work.role, scope)
        self.agents = [_agent(agent, scope) for agent in work.role.agents]
        self.mcp: dict[str, McpServer] = {
            name: McpServer(command.render(scope)) if command else server
            for name, (server, command) in work.role.mcp.items()
        }
        self.gates = [_gate_brief(gate, scope) for gate in visit.step.gates]
        self.notes: list[str] = []
        self.terms = {
            "goal": self.goal,
            "constraints": self.constraints,
            "done_criteria": list(self.prose),
        }

    def envelope(self, to: str, feedback: Sequence[Feedback], repair: Repair | None) -> Envelope:
        visit, run = self._visit, self._visit.run
        assert visit.attempt
        return Envelope(
            handoff_id=_uuid(f"{run.id}\0{visit.address}\0{visit.attempt}"),
            correlation_id=run.id,
            contract=run.start.contract,
            step=visit.address,
            attempt=visit.attempt,
            from_agent=self.sender,
            to_agent=to,
            goal=self.goal,
            constraints=self.constraints,
            artifacts=self.artifacts,
            done_criteria=self.criteria,
            state_version=run.state_version,
            input=self.input,
            item=visit.lane.item,
            output_schema=self.work.answer.document,
            feedback=list(feedback),
            repair=repair or UNSET,
            gates=self.gates,
            notes=self.notes,
        )


def _gate_brief(gate: model.Gate, scope: Scope) -> GateBrief:
    kind = gate.measure if isinstance(gate, model.SizeGate) else _GATE_KEYS[type(gate)]
    if not isinstance(gate, model.CommandGate):
        return GateBrief(gate.name, kind)
    try:
        return GateBrief(gate.name, kind, gate.command.render(scope).line)
    except Failed:  # it reads the answer, which has yet to come
        return GateBrief(gate.name, kind, str(gate.command))


def _permissions(role: Role, scope: Scope) -> Permissions:
    if not role.globs:
        return role.permissions
    return structs.replace(role.permissions, **{k: g.render(scope) for k, g in role.globs.items()})


def _agent(agent: Agent, scope: Scope) -> AgentSpec:
    if not agent.command:
        return agent.spec
    command = agent.command.render(scope)
    return structs.replace(agent.spec, run=command.run or None, env=command.env)


def _uuid(name: str) -> str:
    h = hashlib.sha256(name.encode()).hexdigest()
    return f"{h[:8]}-{h[8:12]}-5{h[13:16]}-a{h[17:20]}-{h[20:32]}"
