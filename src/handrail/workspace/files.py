"""Locks, durable writes and folder walks. Paths within a tree are bytes, as they are to git."""

import fcntl
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple


@contextmanager
def locked(path: Path, how: int = fcntl.LOCK_EX) -> Iterator[int]:
    """Held until every process that has the descriptor is gone, so a lock is never stale."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(fd, how)
        yield fd
    finally:
        os.close(fd)


def sync(path: Path) -> None:
    fd = os.open(path, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


def write_all(folder: Path, contents: dict[str, bytes]) -> None:
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def remove(path: Path) -> None:
    """Whatever is there, read-only folders included. A link is never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for entry in path.iterdir():
            remove(entry)
        path.rmdir()


def at(root: Path, path: bytes) -> Path:
    return root / os.fsdecode(path)


def mode_of(root: Path, path: bytes) -> int:
    """The mode of what is there; 0 if nothing is, or if it lies beyond a link."""
    full = bytes(root) + b"/" + path
    with suppress(FileNotFoundError, NotADirectoryError):
        if not any(os.path.islink(bytes(root) + b"/" + above) for above in parents([path])):
            return os.lstat(full).st_mode
    return 0


def is_file(mode: int) -> bool:
    return stat.S_ISREG(mode) or stat.S_ISLNK(mode)


def parents(paths: Iterable[bytes]) -> set[bytes]:
    found: set[bytes] = set()
    while paths := {path.rpartition(b"/")[0] for path in paths} - found - {b""}:
        found |= paths
    return found


class Listing(NamedTuple):
    files: set[bytes]  # links too
    folders: set[bytes]
    others: set[bytes]  # sockets, pipes, and every .git below the top


def walk(root: Path) -> Listing:
    found, top, waiting = Listing(set(), set(), set()), bytes(root) + b"/", [b""]
    while waiting:
        prefix = waiting.pop()
        if not os.access(top + prefix, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(top + prefix, 0o755)
        with os.scandir(top + prefix) as entries:
            for entry in entries:
                name = entry.name
                if name == b".git":
                    found.others.add(prefix + name)
                elif entry.is_file(follow_symlinks=False) or entry.is_symlink():
                    found.files.add(prefix + name)
                elif entry.is_dir():
                    found.folders.add(prefix + name)
                    waiting.append(prefix + name + b"/")
                else:
                    found.others.add(prefix + name)
    found.others.discard(b".git")
    return found
