"""Saving what an agent left in its checkout, when that could not be made into a tree.

It only moves a folder, so it needs no git and, within one disk, no free space or descriptor.
"""

import fcntl
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handrail.workspace.files import locked, remove

_PATIENCE_SECONDS = 10  # for a git that has outlived its killed parent


@contextmanager
def marked(work: Path, mark: str) -> Iterator[None]:
    """Only a kill leaves the mark, and the slot's next user removes it before all else."""
    with suppress(OSError):
        work.with_name(mark).touch()
    try:
        yield
    finally:
        work.with_name(mark).unlink(missing_ok=True)


def set_aside(work: Path, place: Path) -> None:
    remove(place)
    shutil.move(work, place)


def put_back(place: Path, work: Path) -> None:
    remove(work)
    shutil.move(place, work)


def rescue(work: Path, mark: str, place: Path) -> None:
    """Set a killed process's checkout aside, unless its slot has been used since."""
    deadline, lock = time.monotonic() + _PATIENCE_SECONDS, work.parent.with_suffix(".lock")
    while work.with_name(mark).exists() and time.monotonic() < deadline:
        with suppress(BlockingIOError), locked(lock, fcntl.LOCK_EX | fcntl.LOCK_NB):
            if work.with_name(mark).exists():
                work.with_name(mark).unlink()
                set_aside(work, place)
            return
        time.sleep(0.05)
