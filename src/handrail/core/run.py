"""What the lanes of a run share: the log, the budget and any block."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from handrail.contract.datatypes.schemas import Schema
from handrail.contract.model import Workflow
from handrail.core.budget import Budget
from handrail.core.kernel import Kernel, Signal, Task, Wait
from handrail.records import events
from handrail.records.events import AnyEvent, Entry
from handrail.records.facts import Diff
from handrail.records.failures import Failure
from handrail.records.inputs import Answered, PersonsPatch, RunStarted

# An effect's evidence by name, or "". Evidence never changes, so reading it keeps the core pure.
Fetch = Callable[[str, str], str]


class Cancelled(Exception):
    """Unwinds a lane once the run is cancelled, or a `pick` has no more use for it."""


class DiffView(Mapping[str, Any]):
    """A diff as expressions see it. Its patch is read only if asked for."""

    __slots__ = ("_fetch", "effect", "facts")
    _KEYS = ("added", "modified", "deleted", "lines", "patch")

    def __init__(self, facts: Diff, effect: str | None, fetch: Fetch) -> None:
        self.facts, self.effect, self._fetch = facts, effect, fetch

    def __getitem__(self, key: str) -> Any:
        if key == "review":
            from handrail.proof.change.review_patch import for_review

            return for_review(self["patch"])
        if key not in self._KEYS:
            raise KeyError(key)
        if key == "patch":
            return self._fetch(self.effect, "patch") if self.effect else ""
        return self.facts.lines if key == "lines" else list(getattr(self.facts, key))

    def __contains__(self, key: object) -> bool:
        return key in self._KEYS or key == "review"  # which is too costly to list with the rest

    def __iter__(self) -> Iterator[str]:
        return iter(self._KEYS)

    def __len__(self) -> int:
        return len(self._KEYS)


NO_DIFF = DiffView(Diff(), None, lambda effect, name: "")


@dataclass(slots=True)
class OpenQuestion:
    step: str
    attempt: int | None
    schema: Schema
    expires: float | None
    replied: Signal
    reply: Answered | None = None


class Run:
    def __init__(self, id: str, start: RunStarted, workflow: Workflow, fetch: Fetch) -> None:
        self.id, self.start, self.workflow, self.fetch = id, start, workflow, fetch
        self.kernel = Kernel()
        self.entries: list[Entry] = []
        self.state_version = 0
        self.budget = Budget(id, workflow.budget)
        self.block: Failure | None = None
        self.suspended = False
        self.resumed = Signal()
        self.outages: dict[str, Failure] = {}  # agents that are blocked until the next resume
        self.cooldowns: dict[str, float] = {}  # agents that met a rate limit, and until when
        self.questions: dict[str, OpenQuestion] = {}
        self.questions_asked = 0
        self.dead_letters: dict[str, None] = {}  # a set that keeps its order
        self.failed_once: set[str] = set()  # `once` steps whose command is known to have failed
        self.attempts: Counter[str] = Counter()  # by step address, over all visits
        self.epochs: Counter[str] = Counter()  # how often a step was compensated
        self._ids: Counter[str] = Counter()
        self.first_tree = start.snapshot.tree if start.snapshot else None
        self.diffs: dict[tuple[str | None, str | None], DiffView] = {}  # for `run.diff`
        self.test_memory: dict[Hashable, Any] = {}  # what the tests gate has learned of each tree
        self.patches: dict[str, PersonsPatch] = {}  # by step: its next attempt
        self.last_outputs: dict[str, Any] = {}  # by step: the answer that went with rejected work
        self.times_answered: Counter[Hashable] = Counter()  # by step and request: see `call_key`

    def emit(self, event: AnyEvent, step: str | None = None, attempt: int | None = None) -> None:
        self.entries.append(Entry(0, self.kernel.now, step, attempt, self.state_version, event))

    def next_id(self, address: str) -> str:
        """Counted by step, so that it does not depend on how lanes interleave."""
        self._ids[address] += 1
        return f"{address}#{self._ids[address]}"

    def add_dead_letter(self, address: str, cause: Failure, checkpoint: str | None) -> None:
        self.dead_letters[address] = None
        self.emit(events.DeadLetter(cause, checkpoint), address, self.attempts[address] or None)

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
            self.emit(events.Blocked(cause), address, self.attempts[address] or None)
        yield from self.wait_until_unblocked()

    def sleep_until(self, time: float) -> Task[None]:
        while self.kernel.now < time and not self.cancelling:
            yield Wait(until=time)
        self.stop_if_cancelled()
