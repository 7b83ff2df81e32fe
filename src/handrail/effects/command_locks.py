"""Sharing a machine between the commands of all the runs that use one Handrail home."""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from handrail.records.failures import Stopped
from handrail.system.lock_wait import waiting_for
from handrail.system.process import STOP_POLL_SECONDS

# Those that this process holds, by folder, so that its lanes need not try each other's locks.
_OUR_NUMBERS: set[tuple[str, int]] = set()


class CommandLocks:
    """Each lock is a file lock, so none outlives the processes that hold it."""

    def __init__(self, home: Path, stop: threading.Event) -> None:
        self._home, self._stop = home, stop
        self._folder = f"{home}/turns"

    @contextmanager
    def number(self) -> Iterator[tuple[int, int]]:
        """The lowest number that no other program has, and the lock that keeps it."""
        for number in count():
            if (held := (self._folder, number)) in _OUR_NUMBERS:
                continue
            with self._file(f"slot-{number}") as lock:
                if _take(lock, fcntl.LOCK_EX):
                    _OUR_NUMBERS.add(held)
                    try:
                        yield number, lock
                    finally:
                        _OUR_NUMBERS.discard(held)
                    return

    @contextmanager
    def admission(
        self, *, exclusive: bool, alone: bool, patience: float
    ) -> Iterator[tuple[int, ...]]:
        """Wait until a command may start. Gives the locks that it must hold while it runs.

        Being alone is only a courtesy, so nobody waits for it longer than `patience`: the command
        that is in the way may be a server, or may itself be waiting for this one.
        """
        with ExitStack() as stack:
            held = []
            if exclusive:
                held.append(stack.enter_context(self._file("exclusive")))
                self._wait(held[-1], fcntl.LOCK_EX, float("inf"))
            held.append(stack.enter_context(self._file("running")))
            deadline = time.monotonic() + patience
            # One who waits to be alone keeps the door shut, or newcomers would starve it.
            with self._file("door") as door:
                self._wait(door, fcntl.LOCK_EX, deadline)
                self._wait(held[-1], fcntl.LOCK_EX if alone else fcntl.LOCK_SH, deadline)
            yield tuple(held)

    def _wait(self, lock: int, how: int, deadline: float) -> None:
        if _take(lock, how):
            return
        with waiting_for("a turn, since some gate must run by itself"):
            while not _take(lock, how) and time.monotonic() < deadline:
                if self._stop.wait(STOP_POLL_SECONDS):
                    raise Stopped

    @contextmanager
    def _file(self, name: str) -> Iterator[int]:
        if not os.path.isdir(self._folder):
            for folder in (self._home, Path(self._folder)):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(f"{self._folder}/{name}", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            yield lock
        finally:
            os.close(lock)


def _take(lock: int, how: int) -> bool:
    try:
        fcntl.flock(lock, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
