"""Handing results from other threads to one that waits for them, but never for long.

The standard queues do not serve. On Python 3.11, `SimpleQueue.get` can miss its timeout and wait
for ever, and `Queue` adds about a tenth to a step whose agent answers at once.
"""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Mailbox(Generic[T]):
    def __init__(self) -> None:
        self._items: deque[T] = deque()
        self._bell = threading.Lock()  # released to wake the reader
        self._bell.acquire()

    def put(self, item: T) -> None:
        self._items.append(item)
        with suppress(RuntimeError):  # it has been rung already
            self._bell.release()

    def take(self, timeout: float) -> Iterator[T]:
        """All that has arrived, in order. It may be nothing, even before the time is up."""
        self._bell.acquire(timeout=timeout)
        while self._items:
            yield self._items.popleft()
