"""A lane: one line of steps, with its own checkpoint. The run itself is the root lane."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from handrail.contract.datatypes.types import defaults
from handrail.contract.model import CommandGate, Gate, Step, Workflow
from handrail.core.diffs import NO_DIFF, DiffView
from handrail.core.kernel import Signal, Thread
from handrail.core.ledger import Ledger
from handrail.records.address import Address
from handrail.records.envelope import Feedback
from handrail.records.events import StepStatus
from handrail.records.failures import Failure
from handrail.records.proof import Challenge, UpheldTests

StepResult = dict[str, Any]  # what `steps.ID` gives
NOT_RUN: StepResult = {
    "status": "pending",
    "output": None,
    "diff": NO_DIFF,
    "lanes": None,
    "error": None,
    "agent": None,
    "proof": None,
}
_EMPTY_LEDGER = Ledger()


def not_run(steps: tuple[Step, ...]) -> dict[str, StepResult]:
    return dict.fromkeys((step.id for step in steps), NOT_RUN)


class Frame:
    """One contract at work, with its inputs and state: the run's own, or one that a step uses."""

    def __init__(
        self, workflow: Workflow, inputs: dict[str, Any], folder: str, tree: str | None
    ) -> None:
        self.workflow = workflow
        self.inputs = workflow.inputs.with_nulls(inputs)
        self.folder = folder
        self.first_tree = tree  # where `run.diff` starts
        self.reads_run = any(each.uses("run") for each in workflow.expressions)
        self.set_state(defaults(workflow.state))

    def set_state(self, state: dict[str, Any]) -> None:
        self.state = state
        self.state_view = self.workflow.state.with_nulls(state)


class UngatedMerge(NamedTuple):
    """A merge that failed its gates and was handed on to be mended. They must pass in the end."""

    step: Step
    gates: tuple[Gate, ...]
    base: str
    mender: int  # the position of the step that it was handed to


class Objection(NamedTuple):
    """What the step `by` holds against the work of the step `of`."""

    by: str
    of: str
    record: Challenge
    is_open: bool = False  # the work has gone back, and no answer has come
    upheld: UpheldTests | None = None  # the tests that the work must pass from now on


@dataclass(slots=True)
class LaneState:
    """All that a lane must go back to, to be where it once was. Its mappings are never mutated."""

    base: str | None  # the tree that the lane started from
    tree: str | None  # its checkpoint
    results: dict[str, StepResult]
    feedback: tuple[Feedback, ...] = ()  # for the next agent
    last_agent: str | None = None
    error: Failure | None = None  # the last one that was routed
    position: int = 0
    visits: dict[str, int] = field(default_factory=dict)  # that are over, by step
    loops: dict[tuple[str, str, int], int] = field(default_factory=dict)  # routes taken
    output: Any = None
    last_writer: int = 0  # the position of the step that last moved the checkpoint
    write_gates: tuple[CommandGate, ...] = ()  # that its writing steps passed on `tree`
    ungated: tuple[UngatedMerge, ...] = ()
    ledger: Ledger = _EMPTY_LEDGER
    objections: tuple[Objection, ...] = ()
    # By position: the start of the first visit to each step that has a proof.
    proof_starts: "dict[int, RewindPoint]" = field(default_factory=dict)
    kept: "LaneGroup | None" = None  # the lanes of the step at `position`, from an earlier try
    brought: tuple[str, ...] = ()  # the ids of the user's revisions that `tree` holds
    unsettled: tuple[str, ...] = ()  # files that one side deleted, until a proof covers them
    unproved_since: str | None = None  # the checkpoint before those that no proof has covered

    @property
    def proof_base(self) -> str | None:
        """Work that was brought in is proved along with the next change."""
        return self.unproved_since or self.tree


@dataclass(slots=True, eq=False)
class Lane:
    steps: tuple[Step, ...]
    at: LaneState
    frame: Frame
    address: Address = field(default_factory=Address)
    lineage: str = ""  # tells the lanes of two visits to one fan-out apart
    key: str = ""
    item: Any = None
    group: "LaneGroup | None" = None  # None for the root
    status: StepStatus = "pending"
    error: Failure | None = None
    dead_letter: str | None = None
    holds_slot: bool = False
    thread: Thread | None = None  # while it runs beside others
    diff: DiffView | None = None  # of the whole lane, where that is wanted
    commit: str | None = None  # the message that a contract which it used has worded
    keeps_outputs: bool = False  # though it failed
    dropped: bool = False  # it lost a `pick`, and is never run again
    needs: tuple[str, ...] = ()  # the keys of the lanes, and the revisions, that it starts from
    is_stacked: bool = False  # its base holds those

    @property
    def owns_state(self) -> bool:
        """Whether it runs a contract's top steps. The lanes of a fan-out only read the state."""
        return self.group is None or self.group.is_used_contract

    def address_of(self, step: Step) -> str:
        return str(self.address.step(step.id))


class RewindPoint(NamedTuple):
    """A lane as it was at the start of a step."""

    lane: Lane
    at: LaneState
    state: dict[str, Any]

    @classmethod
    def of(cls, lane: Lane) -> "RewindPoint":
        return cls(lane, replace(lane.at, kept=None), lane.frame.state)


@dataclass(slots=True, eq=False)
class LaneGroup:
    """The lanes of one visit to a fan-out, or the one lane of a used contract."""

    address: str
    start: RewindPoint  # of the parent lane, and holding this group
    concurrency: int = 1
    is_used_contract: bool = False
    lanes: list[Lane] = field(default_factory=list)
    deadline: float | None = None  # on the clock of the run's active time
    running: int = 0
    slots_taken: int = 0
    returning: int = 0  # lanes that have their reply and wait for a slot
    admitting: bool = False  # whether lanes have yet to start
    failed: int = 0
    changed: Signal = field(default_factory=Signal)
    # Only where a lane needs another:
    by_key: dict[str, Lane] = field(default_factory=dict)
    ended: defaultdict[str, Signal] = field(default_factory=lambda: defaultdict(Signal))

    @classmethod
    def under(cls, parent: Lane, address: str) -> "LaneGroup":
        group = cls(address, RewindPoint.of(parent))
        group.start.at.kept = group  # so a rewind to here keeps the work of the other lanes
        return group

    @property
    def parent(self) -> Lane:
        return self.start.lane
