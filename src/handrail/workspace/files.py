"""Locks, durable writes and folder walks. Paths within a tree are bytes, as they are to git."""

import fcntl
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from handrail.system.lock_wait import waiting_for
from handrail.workspace.git.process import join, split

_SECOND_NS = 10**9


@contextmanager
def locked(path: Path, how: int = fcntl.LOCK_EX) -> Iterator[int]:
    """Held until every process that has the descriptor is gone, so a lock is never stale."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(fd, how | fcntl.LOCK_NB)
        except BlockingIOError:
            if how & fcntl.LOCK_NB:
                raise
            with waiting_for(f"whoever holds {path}"):
                fcntl.flock(fd, how)
        yield fd
    finally:
        os.close(fd)


def sync(path: Path) -> None:
    fd = os.open(path, os.O_RDONLY)
    try:
        sync_descriptor(fd)
    finally:
        os.close(fd)


def sync_descriptor(fd: int) -> None:
    if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, fsync stops at the drive's own cache
        fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
    else:
        os.fsync(fd)


def is_settled(ctime: int, now: int) -> bool:
    """Whether a later change would move this ctime: one in the same tick of the clock does not."""
    return now - ctime > (_SECOND_NS // 20 if ctime % _SECOND_NS else 3 * _SECOND_NS)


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
    others: set[bytes]  # sockets, pipes, folders that we may not read, and every inner .git
    links: set[bytes]


class _Folder(msgspec.Struct, array_like=True):
    stamp: tuple[int, int]
    files: bytes  # NUL-terminated, which loads faster than a list
    folders: list[bytes]
    others: list[bytes]
    links: list[bytes]


def walk(root: Path, memo: Path | None = None, skip: Set[bytes] = frozenset()) -> Listing:
    """All that is below `root`, but for the paths in `skip` and what they hold.

    With a `memo`, a folder whose ctime stands is not read again.
    """
    known: dict[bytes, _Folder] = {}
    if memo:
        with suppress(OSError, msgspec.DecodeError):
            known = msgspec.msgpack.decode(memo.read_bytes(), type=dict[bytes, _Folder])
    found, top, waiting = Listing(set(), {}, set(), set()), bytes(root) + b"/", [b""]
    settled, now = {}, time.time_ns()
    while waiting:
        if (path := waiting.pop()) in skip:
            continue
        try:
            folder = _read_folder(top, path, known.get(path))
        except PermissionError:
            if not path:
                raise
            found.others.add(path)
            continue
        if is_settled(folder.stamp[1], now):
            settled[path] = folder
        found.folders[path] = split(folder.files)
        found.files.update(found.folders[path])
        found.others.update(folder.others)
        found.links.update(folder.links)
        waiting += folder.folders
    if memo and settled != known:
        memo.write_bytes(msgspec.msgpack.encode(settled))
    found.others.discard(b".git")
    for paths in (found.files, found.others, found.links):
        paths.difference_update(skip)
    return found


def _read_folder(top: bytes, path: bytes, known: _Folder | None) -> _Folder:
    facts = os.lstat(top + path)
    if facts.st_mode & 0o700 != 0o700:
        os.chmod(top + path, 0o755)
    stamp = (facts.st_ino, facts.st_ctime_ns)
    if known and known.stamp == stamp:
        return known
    prefix, files, folder = path and path + b"/", [], _Folder(stamp, b"", [], [], [])
    with os.scandir(top + path) as entries:
        for entry in entries:
            name = prefix + entry.name
            if entry.name == b".git":
                folder.others.append(name)
            elif entry.is_file(follow_symlinks=False):
                files.append(name)
            elif entry.is_symlink():
                files.append(name)
                folder.links.append(name)
            else:
                (folder.folders if entry.is_dir() else folder.others).append(name)
    folder.files = join(files)
    return folder
