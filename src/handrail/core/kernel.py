"""A deterministic scheduler for generators that wait on effects, signals and time."""

import heapq
from collections import deque
from collections.abc import Generator, Iterable
from itertools import count
from typing import Any, TypeVar

from handrail.records.effects import Effect
from handrail.records.inputs import Outcome

T = TypeVar("T")


class Signal:
    __slots__ = ("waiting",)

    def __init__(self) -> None:
        self.waiting: list[Wait] = []


class Wait:
    """Until the signal or the time. A task may be woken early, so it waits in a loop."""

    __slots__ = ("signal", "until")

    def __init__(self, signal: Signal | None = None, until: float | None = None) -> None:
        self.signal, self.until = signal, until


Task = Generator[Effect | Wait, Any, T]


class Thread:
    """A task that the kernel runs. To stop one is to stop those that it started, too."""

    __slots__ = ("parent", "stopped", "task")

    def __init__(self, task: Task[None], parent: "Thread | None") -> None:
        self.task, self.parent = task, parent
        self.stopped = False

    @property
    def must_stop(self) -> bool:
        return self.stopped or (self.parent is not None and self.parent.must_stop)


class Kernel:
    def __init__(self) -> None:
        self.now = 0.0
        self.current: Thread | None = None  # the one that is running
        self.pending: dict[str, tuple[Effect, Thread]] = {}
        self.abandoned: list[str] = []  # effects in flight that the engine is to end
        self.sleepers = 0  # tasks that wait for nothing but time
        self._ready: deque[tuple[Thread, Outcome | None]] = deque()
        self._parked: dict[Wait, Thread] = {}
        self._timers: list[tuple[float, int, Wait]] = []
        self._order = count()

    def spawn(self, task: Task[None]) -> Thread:
        thread = Thread(task, self.current)
        self._ready.append((thread, None))
        return thread

    def stop(self, threads: Iterable[Thread]) -> None:
        """Each unwinds by itself, once it wakes or its effect has an outcome."""
        for thread in threads:
            thread.stopped = True
        self.abandoned += [id for id, (_, thread) in self.pending.items() if thread.must_stop]
        for wait in [wait for wait, thread in self._parked.items() if thread.must_stop]:
            self._wake(wait)

    def deliver(self, outcome: Outcome) -> None:
        self._ready.append((self.pending.pop(outcome.effect)[1], outcome))

    def fire(self, signal: Signal) -> None:
        waiting, signal.waiting = signal.waiting, []
        for wait in waiting:
            self._wake(wait)

    def advance(self, now: float) -> None:
        self.now = max(self.now, now)
        while self._timers and self._timers[0][0] <= self.now:
            self._wake(heapq.heappop(self._timers)[2])

    @property
    def next_timer(self) -> float | None:
        while self._timers and self._timers[0][2] not in self._parked:
            heapq.heappop(self._timers)
        return self._timers[0][0] if self._timers else None

    def drain(self) -> list[Effect]:
        """Run every task that can go on, and give the effects that they now wait for."""
        effects = []
        while self._ready:
            thread, outcome = self._ready.popleft()
            self.current = thread
            try:
                wanted = thread.task.send(outcome)
            except StopIteration:
                continue
            if isinstance(wanted, Wait):
                self._park(thread, wanted)
            else:
                self.pending[wanted.id] = (wanted, thread)
                effects.append(wanted)
        self.current = None
        return effects

    def _park(self, thread: Thread, wait: Wait) -> None:
        self._parked[wait] = thread
        if wait.signal:
            wait.signal.waiting.append(wait)
        else:
            self.sleepers += 1
        if wait.until is not None:
            heapq.heappush(self._timers, (wait.until, next(self._order), wait))

    def _wake(self, wait: Wait) -> None:
        if thread := self._parked.pop(wait, None):
            self.sleepers -= wait.signal is None
            self._ready.append((thread, None))
