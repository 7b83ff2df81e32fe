"""The `tests` gate: asking for a proof, and what a step makes of it.

The core logs a proof and never derives one, so a better proof changes no rule.
"""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

from handrail.contract.model import AgentWork, Step, TestsGate, tests_gate_of, walk, writes
from handrail.core.candidate import Candidate
from handrail.core.kernel import Task
from handrail.core.ledger import combined, doubt_lines
from handrail.core.visit import Visit
from handrail.records.effects import Effect
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import ProofFinished, TestsCannotStart
from handrail.records.proof_effects import Baseline, Prove, Suite, Timeouts

_KNOWN_FROM_THE_START = {"inputs", "item", "workflow_dir"}


def check_tests(
    visit: Visit, gate: TestsGate, candidate: Candidate, seen: dict[str, Any]
) -> Task[None]:
    """Raises Failed on a refusal. A doubt keeps the work, unless the gate says `on_doubt: fail`."""
    gate = gate.fixed(visit.scope(candidate))
    key = (gate.identity, candidate.tree)
    found: ProofFinished = visit.proofs.get(key) or (
        yield from once_tests_start(visit, lambda: _prove(visit, gate, candidate))
    )
    proof, seen["effect"] = found.proof, found.effect
    candidate.proof = combined([candidate.proof, proof]) if candidate.proof else proof
    visit.warnings += proof.notes
    if proof.verdict == "refused":  # it is not kept, since a second try deserves a second run
        raise _failed(gate, hint=found.reason, detail=found.detail or None)
    visit.proofs[key] = found
    if proof.doubts:
        candidate.doubted += (found,)
        if not gate.asks:
            doubts = ",".join(dict.fromkeys(doubt.kind for doubt in proof.doubts))
            raise _failed(gate, detail=found.detail, doubts=doubts)


def doubt_to_give_back(candidate: Candidate) -> Failure | None:
    """Only a doubt that an agent can mend is worth another call."""
    kinds = dict.fromkeys(kind for found in candidate.doubted for kind in found.mendable)
    if not kinds:
        return None
    hint = (
        "your work is kept; remove these doubts if that can honestly be done, or else "
        "leave it as it is and say why in your summary, for the person who will decide"
    )
    detail = "\n\n".join(found.detail for found in candidate.doubted)
    return failure("eval_error", "doubted", hint=hint, detail=detail, doubts=",".join(kinds))


def notes_before_call(visit: Visit) -> Task[list[str]]:
    """Run the tests on the checkpoint before anything is paid for, and recall the open doubts."""
    notes = []
    for gate in _gates_ahead(visit):
        fixed = gate.fixed(visit.scope())
        found = yield from once_tests_start(visit, partial(_baseline, visit, fixed))
        if visit.proof_base == visit.tree:  # or it would speak of other files than the agent's
            notes.append(found.note)
    if since := visit.lane.at.unproved_since:
        brought = yield from visit.describe(since, visit.tree)
        notes.append(
            "The checkout already holds this change. It is judged together with yours, so its "
            f"tests count as yours, and you may edit them:\n{brought['review']}"
        )
    if doubts := visit.lane.at.ledger.open_doubts():
        notes.append(f"The tests gate has doubts about the work so far:\n{doubt_lines(doubts)}")
    return [note for note in notes if note]


def once_tests_start(visit: Visit, make: Callable[[], Effect]) -> Task[Any]:
    while isinstance(outcome := (yield from visit.carry_out(make)), TestsCannotStart):
        yield from visit.run.pause(outcome.cause, visit.address)
    return outcome


def _baseline(visit: Visit, gate: TestsGate) -> Baseline:
    # Every agent gets the note, so it quotes nothing if any of them may not read everything.
    quotes = not any(map(reads_only_some_files, walk(visit.run.workflow.steps)))
    return Baseline(**proof_request(visit, gate), quotes=quotes)


def _prove(visit: Visit, gate: TestsGate, candidate: Candidate) -> Prove:
    assert candidate.tree, "a tests gate has a workspace"
    work, scope = visit.step.work, visit.scope()
    task, readable = str(scope["inputs"].get("task") or ""), None
    if isinstance(work, AgentWork):
        task = work.goal.text(scope) if work.goal else task
        if reads_only_some_files(visit.step):
            readable = work.role.globs["read"].render(scope)
    own = tests_gate_of(visit.step)
    objections = visit.lane.at.objections if own and own.name == gate.name else ()
    upheld = tuple(each.upheld for each in objections if each.upheld and each.of == visit.step.id)
    return Prove(
        **proof_request(visit, gate),
        tree=candidate.tree,
        task=task,
        has_agent=isinstance(work, AgentWork),
        readable=readable,
        upheld=upheld,
    )


def proof_request(visit: Visit, gate: TestsGate) -> dict[str, Any]:
    """The fields that every effect of the gate has."""
    command, time_left = gate.command.render({}), visit.timeout(inf)
    matches = gate.matches.pattern if gate.matches else None
    return visit.header() | {
        "name": gate.name,
        "suite": Suite(command, gate.exit, matches, gate.is_staged(command), gate.exclusive),
        "demands": gate.demanded({}),
        "base": visit.proof_base,
        "timeout": Timeouts(
            visit.timeout(gate.command.timeout), None if time_left == inf else time_left
        ),
        "idempotency_key": visit.idempotency_key,
    }


def _failed(gate: TestsGate, *, hint: str | None = None, detail: str | None, **more: Any) -> Failed:
    return Failed(
        failure("eval_error", "gate_failed", hint=hint, detail=detail, gate=gate.name, **more)
    )


def reads_only_some_files(step: Step) -> bool:
    return isinstance(step.work, AgentWork) and step.work.role.permissions.read is not None


def _gates_ahead(visit: Visit) -> list[TestsGate]:
    """The tests gates that will compare with this very checkpoint, if their commands are known."""
    lane, gates = visit.lane, []
    if visit.proof_base != lane.at.proof_base:
        return []
    for step in lane.steps[lane.at.position :]:
        if step is visit.step or not step.when:
            own = (gate for gate in step.gates if isinstance(gate, TestsGate))
            foreseen = (gate.foreseen(_KNOWN_FROM_THE_START) for gate in own)
            gates += [gate for gate in foreseen if gate.names <= _KNOWN_FROM_THE_START]
        if writes(step):
            break
    return gates
