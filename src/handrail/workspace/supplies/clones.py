"""Copying a file. Where the disk can, the two share their blocks until one is written to."""

import fcntl
import os
import shutil
import sys
from contextlib import suppress
from functools import cache
from typing import Any

_FICLONE = 0x40049409  # Btrfs, XFS, ZFS. `fcntl` has the name only from Python 3.12


def clone(source: bytes, target: bytes) -> None:
    """To a new file, with the same mode and times, since Python's caches go by those."""
    if sys.platform == "darwin":
        if _libc().clonefile(source, target, 0):
            shutil.copy2(os.fsdecode(source), os.fsdecode(target))
        return
    with open(source, "rb", buffering=0) as old, open(target, "xb", buffering=0) as new:
        facts = os.fstat(old.fileno())
        if not _share_blocks(old.fileno(), new.fileno()):
            while os.sendfile(new.fileno(), old.fileno(), None, 2**30):
                pass
        os.chmod(new.fileno(), facts.st_mode & 0o777)
        os.utime(new.fileno(), ns=(facts.st_atime_ns, facts.st_mtime_ns))


def _share_blocks(old: int, new: int) -> bool:
    with suppress(OSError):
        fcntl.ioctl(new, _FICLONE, old)
        return True
    return False


@cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None)
