"""What the lanes of a run share: the log, the budget and any block."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from handrail.contract.datatypes.schemas import Schema
from handrail.contract.model import Workflow
from handrail.core.budget import Budget
from handrail.core.diffs import DiffView, Fetch
from handrail.core.kernel import Kernel, Signal, Task, Wait
from handrail.core.notes import Notes
from handrail.records import events
from handrail.records.address import Address
from handrail.records.events import AnyEvent, Entry
from handrail.records.failures import Failure
from handrail.records.inputs import Answered, CommandFinished, PersonsPatch, RunStarted


class Cancelled(Exception):
    """Unwinds a lane once the run is cancelled, or a `pick` has no more use for it."""


@dataclass(slots=True)
class OpenQuestion:
    step: str
    attempt: int | None
    schema: Schema
    expires: float | None
    replied: Signal
    reply: Answered | None = None


@dataclass(slots=True)
class StepHistory:
    """What outlasts the visits to one address."""

    ids: int = 0  # given to its effects and questions
    attempts: int = 0
    compensations: int = 0
    once_failed: bool = False  # its `once` command is known to have failed
    patch: PersonsPatch | None = None  # its next attempt
    rejected_output: Any = field(default_factory=dict)  # the answer that went with rejected work
    answers: dict[tuple[str, str | None], int] = field(default_factory=dict)  # by request and tree


@dataclass(slots=True)
class Availability:
    """The agents that cannot be called now, by name."""

    outages: dict[str, Failure] = field(default_factory=dict)  # until the next resume
    cooldowns: dict[str, float] = field(default_factory=dict)  # until then, after a rate limit


class Run:
    def __init__(self, id: str, start: RunStarted, workflow: Workflow, fetch: Fetch) -> None:
        self.id, self.start, self.workflow, self.fetch = id, start, workflow, fetch
        self.first_tree = start.snapshot.tree if start.snapshot else None
        self.kernel = Kernel()
        self.entries: list[Entry] = []
        self.state_version = 0
        self.history: defaultdict[str, StepHistory] = defaultdict(StepHistory)  # by address

        # What holds new work back.
        self.budget = Budget(id, workflow.budget)
        self.agents = Availability()
        self.block: Failure | None = None
        self.suspended = False
        self.resumed = Signal()

        # What waits for a person.
        self.questions: dict[str, OpenQuestion] = {}
        self.questions_asked = 0
        self.dead_letters: dict[str, None] = {}  # a set that keeps its order
        self.notes = Notes()
        self.retried = Address()  # the lane that the last `retry` named, or the whole run

        # What is known of trees, so that no lane asks for it again.
        self.diffs: dict[tuple[str | None, str | None], DiffView] = {}  # for `run.diff`
        self.checkpoint_runs: dict[Hashable, CommandFinished | None] = {}  # of `run` gates

    def emit(self, event: AnyEvent, step: str | None = None, attempt: int | None = None) -> None:
        self.entries.append(Entry(0, self.kernel.now, step, attempt, self.state_version, event))

    def next_id(self, address: str) -> str:
        """Counted by step, so that it does not depend on how lanes interleave."""
        history = self.history[address]
        history.ids += 1
        return f"{address}#{history.ids}"

    def last_attempt(self, address: str) -> int | None:
        return self.history[address].attempts or None

    def add_dead_letter(self, address: str, cause: Failure, checkpoint: str | None) -> None:
        self.dead_letters[address] = None
        self.emit(events.DeadLetter(cause, checkpoint), address, self.last_attempt(address))

    def close_dead_letter(self, address: str | None) -> None:
        if address and address in self.dead_letters:
            del self.dead_letters[address]
            self.emit(events.DeadLetterClosed(), address)

    @property
    def cancelling(self) -> bool:
        """Whether the lane that is asking must unwind."""
        thread = self.kernel.current
        return thread is not None and thread.must_stop

    def stop_if_cancelled(self) -> None:
        if self.cancelling:
            raise Cancelled

    def wait_until_unblocked(self) -> Task[None]:
        """Wait until new work may start."""
        while (self.block or self.suspended) and not self.cancelling:
            yield Wait(self.resumed)
        self.stop_if_cancelled()

    def pause(self, cause: Failure, address: str) -> Task[None]:
        """Start nothing more, and wait to be resumed."""
        if not self.block:
            self.block = cause
            self.emit(events.Blocked(cause), address, self.last_attempt(address))
        yield from self.wait_until_unblocked()

    def lift_block(self) -> None:
        self.block = None
        self.agents.outages.clear()

    def sleep_until(self, time: float) -> Task[None]:
        while self.kernel.now < time and not self.cancelling:
            yield Wait(until=time)
        self.stop_if_cancelled()
