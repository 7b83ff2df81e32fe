"""An effect on its way to a worker, as Temporal sees it."""

from dataclasses import dataclass
from typing import Literal

from handrail.records.effects import Bring, Call, Effect, Merge, RunCommand
from handrail.records.proof_effects import ProofEffect

# merge: one of a chain, in which each waits for the last; whoever steers the run does it
# quick: other git and bookkeeping, which run no program of the user's
# gate:  what judges or winds up work that is paid for
# work:  calls and command steps, which may take half an hour
Urgency = Literal["merge", "quick", "gate", "work"]


@dataclass(frozen=True)
class Job:
    id: int
    urgency: Urgency
    worker: str | None  # the one that has its step's files, and is asked first


def urgency_of(effect: Effect) -> Urgency:
    if isinstance(effect, RunCommand):
        return "work" if effect.purpose == "step" else "gate"
    if isinstance(effect, ProofEffect):
        return "gate"
    if isinstance(effect, Merge | Bring):
        return "merge"
    return "work" if isinstance(effect, Call) else "quick"
