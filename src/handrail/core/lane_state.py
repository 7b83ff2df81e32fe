"""A lane: one line of steps, with its own checkpoint. The run itself is the root lane."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from handrail.contract.model import Gate, RunGate, Step
from handrail.core.kernel import Signal
from handrail.core.run import NO_DIFF
from handrail.records.envelope import Feedback
from handrail.records.events import StepStatus
from handrail.records.failures import Failure
from handrail.records.specs import Command

RenderedGates = tuple[tuple[RunGate, Command], ...]
StepResult = dict[str, Any]  # what `steps.ID` gives
NOT_RUN: StepResult = {
    "status": "pending",
    "output": None,
    "diff": NO_DIFF,
    "lanes": None,
    "error": None,
    "agent": None,
}


class Unproven(NamedTuple):
    """A merge that failed its gates and was handed on to be mended. They must pass in the end."""

    step: Step
    gates: tuple[Gate, ...]
    base: str
    mender: int


@dataclass(slots=True)
class LaneState:
    """All that a lane must go back to, to be where it once was. Its mappings are never mutated."""

    base: str | None  # the tree that the lane started from
    tree: str | None
    results: dict[str, StepResult]
    feedback: tuple[Feedback, ...] = ()  # for the next agent
    last_agent: str | None = None
    position: int = 0
    visits: dict[str, int] = field(default_factory=dict)  # that are over, by step
    loops: dict[tuple[str, str, int], int] = field(default_factory=dict)  # routes taken
    error: Failure | None = None  # the last one that was routed
    output: Any = None
    write_gates: RenderedGates = ()  # that its writing steps passed on `tree`
    unproven: tuple[Unproven, ...] = ()
    kept: "Group | None" = None  # the lanes of the step at `position`, from an earlier try


@dataclass(slots=True, eq=False)
class Lane:
    steps: tuple[Step, ...]
    at: LaneState
    prefix: str = ""  # of its steps' addresses
    lineage: str = ""  # tells the lanes of two visits to one fan-out apart
    key: str = ""
    item: Any = None
    group: "Group | None" = None
    status: StepStatus = "pending"
    error: Failure | None = None
    dead_letter: str | None = None
    holds_slot: bool = False


class RewindPoint(NamedTuple):
    """A lane as it was at the start of a step."""

    lane: Lane
    at: LaneState
    state: dict[str, Any]

    @classmethod
    def of(cls, lane: Lane, state: dict[str, Any]) -> "RewindPoint":
        return cls(lane, replace(lane.at, kept=None), state)


@dataclass(slots=True, eq=False)
class Group:
    """The lanes of one visit to a fan-out."""

    address: str
    rewind_point: RewindPoint
    concurrency: int
    lanes: list[Lane] = field(default_factory=list)
    deadline: float | None = None  # on the clock of the run's active time
    running: int = 0
    slots_taken: int = 0
    returning: int = 0  # lanes that have their reply and wait for a slot
    failed: int = 0
    changed: Signal = field(default_factory=Signal)
