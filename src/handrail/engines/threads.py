"""The threads that carry out a run's effects.

The standard library's pool makes a future and takes several locks for every job. That is a tenth
of a step whose agent answers at once, and nothing here waits on a single job.
"""

from collections.abc import Callable
from queue import SimpleQueue  # noqa: TID251 (it is never given a timeout)
from threading import Thread
from typing import Self


class Threads:
    """Leaving the block waits for every job. A job must not raise."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads: list[Thread] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for _thread in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def start(self, job: Callable[[], None], *, unfinished: int) -> None:
        """`unfinished` counts this job and all earlier ones that have yet to end."""
        if len(self._threads) < min(unfinished, self._most):
            thread = Thread(target=self._serve, name=f"effect_{len(self._threads)}", daemon=True)
            thread.start()
            self._threads.append(thread)
        self._jobs.put(job)

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()
