"""Telling a full disk, on which a program's failure says nothing of its work."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

_FULL_BYTES = 256 * 1024  # a write that was refused can leave a little room


def full_disk(folder: Path) -> OSError | None:
    with suppress(OSError):
        usage = shutil.disk_usage(folder)
        if usage.total and usage.free < _FULL_BYTES:  # some file systems give no sizes
            return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
    return None
