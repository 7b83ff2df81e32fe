"""What the core decided. The log holds these, each after the input that caused it.

They are stored, so a field may be added with a default but never changed.
"""

from typing import Any, Literal

from msgspec import Struct

from handrail.records.effects import CallKey, Purpose, Subject
from handrail.records.facts import Diff
from handrail.records.failures import Failure
from handrail.records.inputs import AnyInput
from handrail.records.proof import Doubt, Proof
from handrail.records.state_changes import StateChange, with_changes

RunStatus = Literal["running", "succeeded", "failed", "needs_input", "paused", "cancelled"]
StepStatus = Literal[
    "pending",
    "running",
    "succeeded",
    "failed",
    "needs_input",
    "needs_tool_retry",
    "skipped",
    "cancelled",
]
EvalType = Literal["format", "tool", "policy", "task"]
ENDED = ("succeeded", "failed", "cancelled")


class Event(Struct, frozen=True, omit_defaults=True, tag_field="type"):
    pass


class RunChanged(Event, frozen=True, tag="run_changed"):
    status: RunStatus
    error: Failure | None = None
    outputs: dict[str, Any] = {}
    proof: Proof | None = None
    commit: str | None = None  # the contract's `commit`, rendered


class Committed(Event, frozen=True, tag="committed"):
    """The run's checkpoint moved. Only what changed is given."""

    tree: str | None = None
    state: dict[str, Any] | None = None
    changes: tuple[StateChange, ...] = ()  # in the place of a large `state`

    def state_after(self, before: dict[str, Any]) -> dict[str, Any]:
        return with_changes(before, self.changes) if self.state is None else self.state


class StepStarted(Event, frozen=True, tag="step_started"):
    pass


class StepFinished(Event, frozen=True, tag="step_finished"):
    """`pending` says that the step was undone, and is to be done again."""

    status: StepStatus
    output: Any = None
    error: Failure | None = None
    diff: Diff | None = None
    partial: bool = False
    proof: Proof | None = None
    summary: str | None = None  # the agent's own


class Routed(Event, frozen=True, tag="routed"):
    by: Literal["next", "on_failure"]
    index: int  # of the route in its list
    to: str


class LanesPlanned(Event, frozen=True, tag="lanes_planned"):
    keys: list[str]
    items: list[Any]
    separate: bool = False  # `merge: false`: each lane is a result of its own
    needs: dict[str, list[str]] = {}  # by key: the lanes and revisions that it starts from


class LaneChanged(Event, frozen=True, tag="lane_changed"):
    """Its entry's step is the fan-out."""

    key: str
    status: StepStatus
    error: Failure | None = None
    proof: Proof | None = None
    # Only for a lane that has ended, under `merge: false` or `pick`:
    base: str | None = None
    tree: str | None = None
    diff: Diff | None = None
    commit: str | None = None  # the `commit` of its fan-out, or of the contract it uses, rendered


class LanePicked(Event, frozen=True, tag="lane_picked"):
    """The fan-out keeps this lane, and drops the others."""

    key: str
    reason: str


class CallStarted(Event, frozen=True, tag="call_started"):
    effect: str
    role: str
    agent: str
    provider: str
    subject: Subject
    model: str | None = None
    repair: str | None = None  # the strategy, if this call mends the last one's answer
    reuse: CallKey | None = None
    mends: str | None = None  # the rejected tree that it starts from


class CommandStarted(Event, frozen=True, tag="command_started"):
    effect: str
    purpose: Purpose
    name: str
    visit: str | None = None  # of a `once` command, the same in a `rerun`
    request: str | None = None  # likewise, unless the command was edited or has other inputs


class EffectStarted(Event, frozen=True, tag="effect_started"):
    effect: str
    kind: str


class Eval(Struct, frozen=True, omit_defaults=True):
    type: EvalType
    passed: bool
    name: str | None = None  # of a gate
    score: float | None = None
    effect: str | None = None  # whose evidence shows why


class AttemptFinished(Event, frozen=True, tag="attempt_finished"):
    """Accepted if it has no failure and asked no question."""

    evals: tuple[Eval, ...] = ()
    failure: Failure | None = None
    asked: bool = False
    repairs: tuple[str, ...] = ()  # the free ones
    unchecked: tuple[str, ...] = ()  # criteria in prose that no gate covers
    patch: str | None = None  # the effect whose evidence holds the candidate's patch
    warnings: tuple[str, ...] = ()  # tool calls outside the role that did no harm
    not_kept: tuple[str, ...] = ()  # files that it wrote, but git ignores
    proof: Proof | None = None


class RetryScheduled(Event, frozen=True, tag="retry_scheduled"):
    failure_class: str
    delay: float = 0


class QuestionAsked(Event, frozen=True, tag="question_asked"):
    id: str
    question: str
    options: list[str] = []
    schema: dict[str, Any] = {}  # of the reply
    expires: float | None = None
    doubts: tuple[Doubt, ...] = ()  # that a person is asked to accept or reject


class QuestionClosed(Event, frozen=True, tag="question_closed"):
    id: str
    answered: bool


class Blocked(Event, frozen=True, tag="blocked"):
    failure: Failure


class DeadLetter(Event, frozen=True, tag="dead_letter"):
    failure: Failure
    checkpoint: str | None = None


class DeadLetterClosed(Event, frozen=True, tag="dead_letter_closed"):
    """Its work is being tried again."""


class Compensated(Event, frozen=True, tag="compensated"):
    failure: Failure | None = None
    left_to: str | None = None  # nothing was undone, since this run relies on the step too


class FinallyFailed(Event, frozen=True, tag="finally_failed"):
    failure: Failure


AnyEvent = (
    RunChanged
    | Committed
    | StepStarted
    | StepFinished
    | Routed
    | LanesPlanned
    | LaneChanged
    | LanePicked
    | CallStarted
    | CommandStarted
    | EffectStarted
    | AttemptFinished
    | RetryScheduled
    | QuestionAsked
    | QuestionClosed
    | Blocked
    | DeadLetter
    | DeadLetterClosed
    | Compensated
    | FinallyFailed
)


class Entry(Struct, gc=False):
    """One line of a run's log. The journal numbers it."""

    seq: int
    time: float
    step: str | None
    attempt: int | None
    state_version: int
    event: AnyInput | AnyEvent

    @property
    def type(self) -> str:
        return str(self.event.__struct_config__.tag)
