"""Accepting a candidate: moving the lane's checkpoint, and all that goes with it."""

from typing import Any

import msgspec

from handrail.contract.model import (
    AgentWork,
    CommandGate,
    Gate,
    Lanes,
    RunGate,
    TestsGate,
    UsesWork,
    writes,
)
from handrail.core.candidate import Candidate
from handrail.core.challenges import note_objections
from handrail.core.lane import LaneState, RewindPoint
from handrail.core.lanes.merges import write_gates
from handrail.core.ledger import LastingGate
from handrail.core.scopes import step_result
from handrail.core.visit import Visit
from handrail.records import events
from handrail.records.state_changes import changes_between

_SMALL_STATE_BYTES = 2_000  # is logged whole, which is easier to read


def commit(visit: Visit, candidate: Candidate) -> None:
    lane, step, at = visit.lane, visit.step, visit.lane.at
    changed = candidate.tree != at.tree
    if candidate.proof or candidate.lasting or candidate.taken:
        note_in_ledger(visit, candidate, at.position)
    if candidate.objection or at.objections:
        note_objections(visit, candidate)
    if lane.group and writes(step):  # even if it changed nothing: another lane may break it
        passed = (
            for_the_merge(visit, candidate, step.gates)
            if step.gates
            else write_gates(candidate.taken)
        )
        at.write_gates = passed if changed else at.write_gates + passed
    if not lane.group:
        visit.run.state_version += 1
        if changed or at.ungated or candidate.state is not None:
            visit.emit(_committed(visit, candidate.tree, candidate.state))
    if candidate.state is not None:
        lane.frame.set_state(candidate.state)
    result = step_result(step, candidate)
    at.results, at.output = at.results | {step.id: result}, result["output"]
    if candidate.brought or candidate.taken or at.unproved_since:
        _note_brought(at, candidate)
    at.tree = visit.committed = candidate.tree
    at.last_agent = candidate.agent or at.last_agent
    if changed:
        at.last_writer = at.position
    if len(candidate.taken) == 1:
        lane.commit = candidate.taken[0].commit or lane.commit
    if isinstance(step.work, AgentWork | Lanes | UsesWork):
        at.feedback = ()  # an agent has had it
    finished = events.StepFinished(
        status="succeeded",
        output=candidate.output,
        diff=candidate.diff.facts if changed else None,
        partial=candidate.partial,
        proof=candidate.whole_proof,
        summary=candidate.summary,
    )
    visit.emit(finished)


def _note_brought(at: LaneState, candidate: Candidate) -> None:
    of_lanes = (id for lane in candidate.taken for id in lane.at.brought)
    at.brought = tuple(dict.fromkeys((*at.brought, *of_lanes, *candidate.brought)))
    if at.unproved_since or candidate.brought:
        at.unproved_since = None if candidate.whole_proof else at.proof_base
        at.unsettled = () if candidate.whole_proof else at.unsettled + candidate.unsettled


def for_the_merge(
    visit: Visit, candidate: Candidate, gates: tuple[Gate, ...]
) -> tuple[CommandGate, ...]:
    """Those that a merged tree inherits, rendered here, where `item` has its value."""
    scope = visit.scope(candidate)
    return tuple(gate.carried_on(scope) for gate in gates if isinstance(gate, RunGate | TestsGate))


def note_in_ledger(visit: Visit, candidate: Candidate, position: int) -> None:
    lane, ledger = visit.lane, visit.lane.at.ledger
    ledger = ledger.with_lanes([each.at.ledger for each in candidate.taken], position)
    ledger = ledger.with_lasting(
        LastingGate(gate, visit.proof_base, candidate.tree, position) for gate in candidate.lasting
    )
    if candidate.proof:
        ledger = ledger.with_proof(lane.lineage + visit.address, candidate.proof, position)
    if ledger.proofs and position not in lane.at.proof_starts:
        lane.at.proof_starts = lane.at.proof_starts | {position: RewindPoint.of(lane)}
    lane.at.ledger = ledger


def _committed(visit: Visit, tree: str | None, state: dict[str, Any] | None) -> events.Committed:
    if state is None or len(msgspec.json.encode(state)) <= _SMALL_STATE_BYTES:
        return events.Committed(tree, state)
    return events.Committed(tree, changes=tuple(changes_between(visit.lane.frame.state, state)))
