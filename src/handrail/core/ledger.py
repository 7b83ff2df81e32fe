"""What gates have established about a lane's work, and what it still owes before it is delivered.

A step's gates vouch for one tree. Later steps change that tree, so a lane carries forward each
gate that must hold to the end, and each proof with its doubts.
"""

from collections.abc import Hashable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec import json

from handrail.contract.model import CommandGate
from handrail.records.proof import Doubt, Proof, Verdict

_NOTHING: Mapping[Any, Any] = MappingProxyType({})


class LastingGate(NamedTuple):
    """A gate with `always`."""

    gate: CommandGate  # its templates are rendered
    base: str | None  # the checkpoint that it first compared with
    passed_on: str | None
    position: int  # of the step in this lane that has it, or that holds the lane which has


class StepProof(NamedTuple):
    proof: Proof
    position: int


class Ledger(NamedTuple):
    lasting: Mapping[Hashable, LastingGate] = _NOTHING  # by the gate's identity
    proofs: Mapping[str, StepProof] = _NOTHING  # a step's latest replaces its earlier ones
    accepted: Mapping[Doubt, str] = _NOTHING  # and by whom

    def with_lasting(self, gates: Iterable[LastingGate]) -> "Ledger":
        lasting = dict(self.lasting)
        for each in gates:
            earlier = lasting.get(identity := each.gate.identity)
            lasting[identity] = earlier._replace(passed_on=each.passed_on) if earlier else each
        return self._replace(lasting=lasting)

    def with_proof(self, name: str, proof: Proof, position: int) -> "Ledger":
        return self._replace(proofs={**self.proofs, name: StepProof(proof, position)})

    def with_lanes(self, ledgers: list["Ledger"], position: int) -> "Ledger":
        """Whoever takes a lane's work takes on what it owes."""
        proofs, accepted = dict(self.proofs), dict(self.accepted)
        for ledger in ledgers:
            proofs |= {name: p._replace(position=position) for name, p in ledger.proofs.items()}
            accepted |= ledger.accepted
        gates = (g._replace(position=position) for each in ledgers for g in each.lasting.values())
        return self._replace(proofs=proofs, accepted=accepted).with_lasting(gates)

    def open_doubts(self) -> dict[Doubt, int]:
        """With the position of each one's step."""
        raised = ((d, each.position) for each in self.proofs.values() for d in each.proof.doubts)
        return {doubt: position for doubt, position in raised if doubt not in self.accepted}

    @property
    def proof(self) -> Proof | None:
        return combined([each.proof for each in self.proofs.values()], self.accepted)


def combined(proofs: list[Proof], accepted: Mapping[Doubt, str] = _NOTHING) -> Proof | None:
    """One proof for work that had several. Its verdict and kind are those of the least sure."""
    if not proofs:
        return None

    def every(name: str) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(each for proof in proofs for each in getattr(proof, name)))

    order: tuple[Verdict, ...] = ("refused", "doubtful", "proved", "passed")
    doubts, fixed = every("doubts"), every("fixed")
    is_accepted = bool(doubts) and all(doubt in accepted for doubt in doubts)
    least_sure = min(proofs, key=lambda proof: order.index(proof.verdict))
    return Proof(
        verdict=least_sure.verdict,
        fixed=fixed,
        broken=every("broken"),
        failing=tuple(sorted(set(every("failing")) - set(fixed))),
        flaky=every("flaky"),
        doubts=doubts,
        accepted_by=accepted[doubts[-1]] if is_accepted else None,
        kind=least_sure.kind,
        marks=every("marks"),
        notes=every("notes"),
        challenges=every("challenges"),
    )


def proof_view(proof: Proof | None) -> dict[str, Any] | None:
    """As expressions see it."""
    if proof is None:
        return None
    view: dict[str, Any] = json.decode(json.encode(proof))  # with lists for tuples, at every depth
    return view | {"doubts": [{"file": None, "line": None, **each} for each in view["doubts"]]}


def doubt_lines(doubts: Iterable[Doubt]) -> str:
    return "\n".join(f"- {doubt.kind}: {doubt.detail}" for doubt in doubts)
