"""`pick: proof`: ranking rivals by what the tests show of them, and saying why one came first."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from handrail.contract.model import TestsGate
from handrail.core.gates.tests import once_tests_start, proof_request
from handrail.core.kernel import Task
from handrail.core.lane import Lane
from handrail.core.lanes.merges import write_gates
from handrail.core.visit import Visit
from handrail.records.failures import Failed
from handrail.records.proof import Standing
from handrail.records.proof_effects import CompareRivals
from handrail.records.words import a_few


class _Rank(NamedTuple):
    """The least comes first."""

    is_unproved: bool
    tests_missed: int
    doubts: int
    lines: int


def by_proof(visit: Visit, rivals: list[Lane]) -> Task[tuple[Lane, str]]:
    standings = yield from _standings(visit, rivals)
    ranks = {lane: _rank(lane, standings.get(lane.key)) for lane in rivals}
    winner, *others = sorted(rivals, key=ranks.__getitem__)
    own, standing = ranks[winner], standings.get(winner.key)
    tied = [lane for lane in others if ranks[lane] == own]
    leads = [_lead(own, ranks[lane], lane.key) for lane in others if lane not in tied]
    facts = ["it is not proved" if own.is_unproved else "it is proved"]
    if standing:
        facts.append(f"passes {standing.passed} of the {standing.of} tests that the rivals brought")
    lines = f"{own.lines} {'source ' if standing else ''}line{'s' * (own.lines != 1)}"
    reason = f"{', '.join(facts)} and changes {lines}"
    return winner, reason + (f"; {a_few(leads)}" if leads else "") + tie_words(tied)


def tie_words(tied: Sequence[Lane]) -> str:
    names = a_few([lane.key for lane in tied])
    return f"; it ties with {names}, and is listed first" if tied else ""


def _standings(visit: Visit, rivals: list[Lane]) -> Task[dict[str, Standing]]:
    """Every rival has passed its gates, so tests that cannot be run throw none of them away."""
    gate = next((gate for gate in write_gates(rivals) if isinstance(gate, TestsGate)), None)
    trees = {lane.key: lane.at.tree for lane in rivals if lane.at.tree}
    with suppress(Failed):
        if gate:
            compared = yield from once_tests_start(
                visit, lambda: CompareRivals(**proof_request(visit, gate), trees=trees)
            )
            return dict(compared.standings)
    return {}


def _rank(lane: Lane, standing: Standing | None) -> _Rank:
    proof, all_lines = lane.at.ledger.proof, lane.diff.facts.lines if lane.diff else 0
    return _Rank(
        is_unproved=not proof or proof.verdict != "proved",
        tests_missed=standing.of - standing.passed if standing else 0,
        doubts=len(proof.doubts) if proof else 0,
        lines=standing.source_lines if standing else all_lines,
    )


def _lead(own: _Rank, other: _Rank, name: str) -> str:
    """The first thing in which the other is behind."""
    if other.is_unproved != own.is_unproved:
        return f"{name} is not proved"
    if other.tests_missed != own.tests_missed:
        return f"{name} passes {other.tests_missed - own.tests_missed} fewer"
    if other.doubts != own.doubts:
        return f"{name} has more doubts"
    return f"{name} changes {other.lines} lines"
