"""How a caller wants a run driven."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from handrail.effects.executor import Executor

if TYPE_CHECKING:
    from handrail.engines.journal import Journal


class Clock:
    def now(self) -> float:
        return time.time()

    def skip_to(self, moment: float) -> None:
        """Told when only time is awaited. A scenario's clock jumps there."""


@dataclass(frozen=True)
class Options:
    wait: bool = False  # stay for a provider's reset time, and for replies from elsewhere
    detach: bool = False  # hand the run over, and return
    interrupt: threading.Event = field(default_factory=threading.Event)
    watch: Callable[[], None] = lambda: None  # called often, and once the log has grown
    executor: Executor = field(default_factory=Executor)
    clock: Clock = field(default_factory=Clock)
    threads: int = 4096  # the core is what limits concurrency; with 1, effects keep their order
    journal: "Journal | None" = None  # of a caller that has read the log already
