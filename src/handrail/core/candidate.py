"""What one attempt offers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from handrail.contract.model import CommandGate
from handrail.core.diffs import NO_DIFF, DiffView
from handrail.core.lane import Lane, Objection
from handrail.core.ledger import Ledger
from handrail.records.facts import Hit, ToolUse
from handrail.records.inputs import ProofFinished
from handrail.records.proof import Proof


@dataclass(slots=True)
class Candidate:
    """What a step would commit."""

    tree: str | None
    output: Any = None
    diff: DiffView = field(default_factory=lambda: NO_DIFF)
    lanes: Any = None
    agent: str | None = None
    partial: bool = False
    state: dict[str, Any] | None = None
    status: str | None = None  # of an agent's answer
    summary: str | None = None
    terms: dict[str, Any] = field(default_factory=dict)  # what the agent was asked, for a judge
    tools: Sequence[ToolUse] = ()
    proof: Proof | None = None  # by the step's own gates
    lasting: tuple[CommandGate, ...] = ()  # the gates with `always` that it passed
    brought: tuple[str, ...] = ()  # the ids of the user's revisions that it merged in
    unsettled: tuple[str, ...] = ()  # files of that merge which one side deleted
    taken: Sequence[Lane] = ()  # the lanes whose work it holds
    doubted: tuple[ProofFinished, ...] = ()  # by each `tests` gate that has doubts
    hits: tuple[Hit, ...] = ()  # the lines of its agent's that break a policy
    not_kept: tuple[str, ...] = ()  # files that were written, but git ignores
    objection: Objection | None = None  # that its agent raised
    challenged: Proof | None = None  # the lane's, if this step has a part in a challenge

    @property
    def whole_proof(self) -> Proof | None:
        """With those of its lanes."""
        if not self.taken:
            return self.challenged or self.proof
        ledger = Ledger().with_lanes([lane.at.ledger for lane in self.taken], 0)
        return (ledger.with_proof("", self.proof, 0) if self.proof else ledger).proof
