"""What a step makes of the `tests` gate's finding, and what an agent is told beforehand."""

from typing import Any

from handrail.contract.model import Step, TestsGate, writes
from handrail.core.candidate import Candidate
from handrail.core.kernel import Task
from handrail.core.ledger import combined, doubt_lines
from handrail.core.visit import Visit
from handrail.records.failures import Failed, Failure, failure

_KNOWN_FROM_THE_START = {"inputs", "item", "workflow_dir"}


def check_tests(
    visit: Visit, gate: TestsGate, candidate: Candidate, seen: dict[str, Any]
) -> Task[None]:
    """Raises Failed on a refusal. A doubt keeps the work, unless the gate says `on_doubt: fail`."""
    from handrail.core.gates import tests_gate

    gate = gate.fixed(visit.scope(candidate))
    if (gate.identity, candidate.tree) not in visit.tests_found:
        found = yield from tests_gate.prove(visit, gate, candidate, visit.proof_base)
        visit.tests_found[gate.identity, candidate.tree] = found
    found = visit.tests_found[gate.identity, candidate.tree]
    proof, seen["effect"] = found.proof, found.effect
    candidate.proof = combined([candidate.proof, proof]) if candidate.proof else proof
    visit.warnings += found.notes
    if proof.verdict == "refused":
        del visit.tests_found[gate.identity, candidate.tree]  # a second try deserves a second run
        reason, _, quoted = found.feedback.partition("\n")
        detail = quoted.strip() or None
        raise Failed(
            failure("eval_error", "gate_failed", hint=reason, detail=detail, gate=gate.name)
        )
    if proof.doubts:
        candidate.doubted = found.feedback or doubt_lines(proof.doubts)
        if not gate.asks:
            doubts = ",".join(dict.fromkeys(doubt.kind for doubt in proof.doubts))
            cause = failure(
                "eval_error", "gate_failed", detail=candidate.doubted, gate=gate.name, doubts=doubts
            )
            raise Failed(cause)


def doubt_to_give_back(candidate: Candidate) -> Failure | None:
    """No work of an agent's can remove a doubt about dependencies: that takes a `setup`."""
    doubts = candidate.proof.doubts if candidate.proof else ()
    kinds = dict.fromkeys(doubt.kind for doubt in doubts if doubt.kind != "dependencies")
    if not kinds:
        return None
    hint = (
        "your work is kept; remove these doubts if that can honestly be done, or else "
        "leave it as it is and say why in your summary, for the person who will decide"
    )
    return failure(
        "eval_error", "doubted", hint=hint, detail=candidate.doubted, doubts=",".join(kinds)
    )


def notes_before_call(visit: Visit) -> Task[list[str]]:
    """Run the tests on the checkpoint before anything is paid for, and recall the open doubts."""
    notes = []
    if gates := _gates_ahead(visit):
        from handrail.core.gates import tests_gate

        scope = visit.scope()
        for gate in gates:
            notes.append((yield from tests_gate.baseline(visit, gate.fixed(scope), visit.tree)))
    if doubts := visit.lane.at.ledger.open_doubts():
        notes.append(f"The tests gate has doubts about the work so far:\n{doubt_lines(doubts)}")
    return [note for note in notes if note]


def _gates_ahead(visit: Visit) -> list[TestsGate]:
    """The tests gates that will compare with this very checkpoint, if their commands are known."""
    lane, gates = visit.lane, []
    if visit.proof_base != visit.tree:
        return []
    for step in lane.steps[lane.at.position :]:
        if step is visit.step or not step.when:
            gates += [gate for gate in _tests_gates(step) if _names(gate) <= _KNOWN_FROM_THE_START]
        if writes(step):
            break
    return gates


def _tests_gates(step: Step) -> list[TestsGate]:
    return [gate for gate in step.gates if isinstance(gate, TestsGate)]


def _names(gate: TestsGate) -> frozenset[str]:
    entries = (*gate.known_failures.entries, *gate.allow.entries)
    return gate.command.names.union(*(entry.names for entry in entries))
