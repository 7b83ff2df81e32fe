"""A deterministic scheduler for generators that wait on effects, signals and time."""

import heapq
from collections import deque
from collections.abc import Generator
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


class Kernel:
    def __init__(self) -> None:
        self.now = 0.0
        self.pending: dict[str, tuple[Effect, Task[None]]] = {}
        self.sleepers = 0  # tasks that wait for nothing but time
        self._ready: deque[tuple[Task[None], Outcome | None]] = deque()
        self._parked: dict[Wait, Task[None]] = {}
        self._timers: list[tuple[float, int, Wait]] = []
        self._order = count()

    def spawn(self, task: Task[None]) -> None:
        self._ready.append((task, None))

    def deliver(self, outcome: Outcome) -> None:
        self._ready.append((self.pending.pop(outcome.effect)[1], outcome))

    def fire(self, signal: Signal) -> None:
        waiting, signal.waiting = signal.waiting, []
        for wait in waiting:
            self._wake(wait)

    def wake_all(self) -> None:
        for wait in list(self._parked):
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
            task, outcome = self._ready.popleft()
            try:
                wanted = task.send(outcome)
            except StopIteration:
                continue
            if isinstance(wanted, Wait):
                self._park(task, wanted)
            else:
                self.pending[wanted.id] = (wanted, task)
                effects.append(wanted)
        return effects

    def _park(self, task: Task[None], wait: Wait) -> None:
        self._parked[wait] = task
        if wait.signal:
            wait.signal.waiting.append(wait)
        else:
            self.sleepers += 1
        if wait.until is not None:
            heapq.heappush(self._timers, (wait.until, next(self._order), wait))

    def _wake(self, wait: Wait) -> None:
        if task := self._parked.pop(wait, None):
            self.sleepers -= wait.signal is None
            self._ready.append((task, None))
