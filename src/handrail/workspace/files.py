"""Locks, durable writes and folder walks. Paths within a tree are bytes, as they are to git."""

import fcntl
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from handrail.workspace.git import join, split

_SETTLE_NS = 3 * 10**9  # a change within one tick of the file system's clock moves no ctime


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


def make_usable(path: Path) -> None:
    mode = path.lstat().st_mode
    if stat.S_ISREG(mode) and mode & 0o600 != 0o600:
        path.chmod(mode | 0o600)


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
    folders: dict[bytes, list[bytes]]  # the files directly in each, the top included
    others: set[bytes]  # sockets, pipes, and every .git below the top


class _Folder(msgspec.Struct, array_like=True):
    stamp: tuple[int, int]
    files: bytes  # NUL-terminated, which loads faster than a list
    folders: list[bytes]
    others: list[bytes]


def walk(root: Path, memo: Path | None = None) -> Listing:
    """All that is below `root`. With a `memo`, a folder whose ctime stands is not read again."""
    known: dict[bytes, _Folder] = {}
    if memo:
        with suppress(OSError, msgspec.DecodeError):
            known = msgspec.msgpack.decode(memo.read_bytes(), type=dict[bytes, _Folder])
    found, top, waiting = Listing(set(), {}, set()), bytes(root) + b"/", [b""]
    settled, long_ago = {}, time.time_ns() - _SETTLE_NS
    while waiting:
        path = waiting.pop()
        facts = os.lstat(top + path)
        if facts.st_mode & 0o700 != 0o700:
            os.chmod(top + path, 0o755)
        stamp, folder = (facts.st_ino, facts.st_ctime_ns), known.get(path)
        if not folder or folder.stamp != stamp:
            folder = _Folder(stamp, *_read_folder(top, path))
        if facts.st_ctime_ns < long_ago:
            settled[path] = folder
        found.folders[path] = split(folder.files)
        found.files.update(found.folders[path])
        found.others.update(folder.others)
        waiting += folder.folders
    if memo and settled != known:
        memo.write_bytes(msgspec.msgpack.encode(settled))
    found.others.discard(b".git")
    return found


def _read_folder(top: bytes, path: bytes) -> tuple[bytes, list[bytes], list[bytes]]:
    prefix, files, folders, others = path and path + b"/", [], [], []
    with os.scandir(top + path) as entries:
        for entry in entries:
            if entry.name == b".git":
                others.append(prefix + entry.name)
            elif entry.is_file(follow_symlinks=False) or entry.is_symlink():
                files.append(prefix + entry.name)
            elif entry.is_dir():
                folders.append(prefix + entry.name)
            else:
                others.append(prefix + entry.name)
    return join(files), folders, others
