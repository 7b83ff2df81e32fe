"""Telling quickly whether a large folder, such as node_modules, is still as it was.

No file is read. Each folder gets one stamp, made of what the file system says of its files.
"""

import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path

import msgspec

from handrail.workspace.files import at, is_settled, mode_of, remove
from handrail.workspace.git.process import join, split


class StampedFolder(msgspec.Struct, array_like=True):
    files: bytes  # NUL-terminated names of all that is no folder
    folders: bytes
    stamp: int
    listed_at: int  # its ctime: while that stands, so do the names. 0 if it was too recent

    @property
    def content(self) -> tuple[bytes, bytes, int]:
        return self.files, self.folders, self.stamp

    @property
    def names(self) -> set[bytes]:
        return {*split(self.files), *split(self.folders)}


class Inventory(msgspec.Struct):
    roots: list[bytes] = []  # the files and folders that it covers
    files: dict[bytes, int] = {}  # the stamp of each root that is no folder
    folders: dict[bytes, StampedFolder] = {}  # parents first

    @property
    def content(self) -> object:
        return self.files, [(path, folder.content) for path, folder in self.folders.items()]


def take(top: Path, roots: Iterable[bytes], earlier: Inventory, follow: bool = False) -> Inventory:
    """A root that is missing is left out. Only with `follow` may a root be, or lie past, a link."""
    found, prefix, waiting = Inventory(), bytes(top) + b"/", []
    for root in sorted(roots):
        if os.path.exists(prefix + root) if follow else mode_of(top, root):
            found.roots.append(root)
            facts = os.stat(prefix + root, follow_symlinks=follow)
            if stat.S_ISDIR(facts.st_mode):
                waiting.append(root)
            else:
                found.files[root] = _stamp([facts])
    now = time.time_ns()
    while waiting:
        path = waiting.pop()
        folder = found.folders[path] = _read(prefix + path, earlier.folders.get(path), now)
        if folder.folders:
            waiting += [path + b"/" + name for name in split(folder.folders)]
    return found


def restored(top: Path, made: Inventory) -> Inventory | None:
    """Remove what was added since `made`. None if something was changed or is gone."""
    found = take(top, made.roots, made)
    if found.content == made.content:
        return found
    for path in made.folders.keys() & found.folders.keys():
        was, folder = made.folders[path], found.folders[path]
        if folder.content != was.content:
            for name in folder.names - was.names:
                remove(at(top, path + b"/" + name))
    found = take(top, made.roots, found)
    return found if found.content == made.content else None


def differences(then: Inventory, now: Inventory) -> list[bytes]:
    """The files that were changed, and the folders whose files were."""
    files = [path for path, stamp in now.files.items() if then.files.get(path) != stamp]
    folders = [
        path
        for path, folder in now.folders.items()
        if (path not in then.folders or then.folders[path].stamp != folder.stamp)
        and not path.endswith(b"__pycache__")
    ]
    return sorted(files + folders)


def _read(path: bytes, known: StampedFolder | None, now: int) -> StampedFolder:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        own = os.fstat(descriptor)
        if known and known.listed_at == own.st_ctime_ns:
            files, folders = known.files, known.folders
        else:
            files, folders = _names(path)
        stamp = _stamp([os.lstat(name, dir_fd=descriptor) for name in split(files)], own.st_mode)
    finally:
        os.close(descriptor)
    listed_at = own.st_ctime_ns if is_settled(own.st_ctime_ns, now) else 0
    return StampedFolder(files, folders, stamp, listed_at)


def _names(path: bytes) -> tuple[bytes, bytes]:
    files: list[bytes] = []
    folders: list[bytes] = []
    with os.scandir(path) as entries:
        for entry in entries:
            (folders if entry.is_dir(follow_symlinks=False) else files).append(entry.name)
    return join(sorted(files)), join(sorted(folders))


def _stamp(files: list[os.stat_result], mode: int = 0) -> int:
    # No program can set a ctime back, but each new hard link (uv, pnpm) moves it.
    times = [f.st_ctime_ns if f.st_nlink == 1 else f.st_mtime_ns + f.st_mode for f in files]
    # Python's hash of whole numbers is the same in every process.
    return hash((mode, *times, *[f.st_size for f in files], *[f.st_ino for f in files]))
