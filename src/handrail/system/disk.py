"""Asking the disk whether it is full, or a file has changed."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

_FULL_BYTES = 256 * 1024  # a write that was refused can leave a little room


def full_disk(folder: Path) -> OSError | None:
    """On one, a program's failure says nothing of its work."""
    with suppress(OSError):
        usage = shutil.disk_usage(folder)
        if usage.total and usage.free < _FULL_BYTES:  # some file systems give no sizes
            return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
    return None


def stamp(path: str | Path) -> tuple[int, int] | None:
    """It differs after any write. None if there is no such file."""
    try:
        facts = os.stat(path)
    except (OSError, ValueError):
        return None
    return facts.st_size, facts.st_ctime_ns
