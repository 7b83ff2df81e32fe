"""The private object store that the runs on one repository share, and one run's pins in it."""

import errno
import fcntl
import hashlib
import os
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handrail.workspace.files import locked, remove, sync, sync_descriptor, write_all
from handrail.workspace.git.process import Git

# info/attributes outranks every .gitattributes, so that a tree holds the very bytes of its files.
SKELETON = {
    "HEAD": b"ref: refs/heads/main\n",
    "info/attributes": b"* -text -eol -filter -ident -working-tree-encoding !diff !merge\n",
    "objects/info/alternates": b"",
    "refs/.keep": b"",
}
_CONFIG = b"""[core]
bare = true
fsync = loose-object,pack,pack-metadata,reference
fsyncMethod = fsync
protectNTFS = false
bigFileThreshold = 1024g
[merge]
directoryRenames = false
"""
NO_TIME = 946684800
Parents = str | tuple[str, ...] | None


class ObjectStore:
    def __init__(self, folder: Path, run: str = "") -> None:
        self.folder = folder
        self.objects = folder / "git/objects"
        self.cache = folder / "cache"  # may name unpinned objects, so it goes when they do
        self.namespace = "refs/handrail/" + re.sub(r"[^\w-]", "_", run)
        self.pins = folder / "git" / self.namespace
        self.history = folder / "histories" / self.pins.name  # the user's refs, as the run saw them
        self.git = Git.sealed(folder / "git")

    @contextmanager
    def open(self) -> Iterator[Git]:
        """No object is collected while a store is open."""
        if not self.objects.exists():
            self._create()
        with locked(self.folder / "store.lock", fcntl.LOCK_SH) as lock:
            self.cache.mkdir(exist_ok=True)
            yield self.git.holding(lock)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.cache) as name:
            yield Path(name)

    def quarantined(self, git: Git, folder: Path) -> Git:
        """A git whose new objects go to `folder`, and not to the store."""
        folder.mkdir(exist_ok=True)
        return git.using("core.fsync=none", object_directory=folder).borrowing(self.objects)

    def admit(self, quarantine: Path, ids: Iterable[str]) -> None:
        for oid in ids:
            source, target = (top / oid[:2] / oid[2:] for top in (quarantine, self.objects))
            with suppress(FileNotFoundError, FileExistsError):  # the store has it already
                sync(source)
                target.parent.mkdir(exist_ok=True)
                try:
                    os.link(source, target)
                except OSError as error:
                    if error.errno != errno.EXDEV:  # checkouts may be on another disk
                        raise
                    self.write(target, source.read_bytes())
                sync(target.parent)

    def pinned(self, name: str) -> str | None:
        with suppress(FileNotFoundError):
            return (self.pins / name).read_text("ascii").strip()
        return None

    def keep(self, tree: str) -> str:
        """Pin a tree here. All pins descend from the first, so that a push sends only changes."""
        if commit := self.pinned(tree):
            return commit
        commit, data = commit_object(tree, self.pinned("first"))
        self.write(self.objects / commit[:2] / commit[2:], data)
        sync(self.objects)
        self.point(tree, commit)
        return commit

    def point(self, tree: str, commit: str) -> None:
        # Not `git update-ref`, whose lock file would outlive a kill.
        for name in [tree] if self.pinned("first") else ["first", tree]:
            self.write(self.pins / name, f"{commit}\n".encode())

    def prune(self) -> None:
        """Drop what no run has pinned, unless the store is open."""
        exclusive = fcntl.LOCK_EX | fcntl.LOCK_NB
        with suppress(BlockingIOError), locked(self.folder / "store.lock", exclusive) as lock:
            remove(self.cache)
            # A large file is streamed, where looking for deltas would hold it in memory.
            git = self.git.holding(lock).using("core.bigFileThreshold=16m", "pack.windowMemory=64m")
            git("repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index")
            git("prune", "--expire=now")

    def write(self, path: Path, data: bytes) -> None:
        """Whole or not at all, and durably."""
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            sync(path.parent.parent)
        with tempfile.NamedTemporaryFile(dir=self.cache, delete=False) as file:
            file.write(data)
            file.flush()
            sync_descriptor(file.fileno())
        os.replace(file.name, path)
        sync(path.parent)

    def _create(self) -> None:
        for folder in (self.folder.parent.parent, self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self.folder / "create.lock"):
            if not self.objects.exists():
                draft = self.folder / "draft"
                write_all(draft, SKELETON | {"config": _CONFIG})
                for path in draft.rglob("*"):
                    sync(path)
                draft.rename(self.folder / "git")


def commit_object(
    tree: str, parent: Parents = None, time: int = NO_TIME, message: str = "Checkpoint"
) -> tuple[str, bytes]:
    """The id and the loose file of a commit that is the same whenever it is made."""
    who = f"Handrail <handrail@localhost> {time} +0000"
    parents = (parent,) if isinstance(parent, str) else parent or ()
    above = "".join(f"parent {each}\n" for each in parents)
    body = f"tree {tree}\n{above}author {who}\ncommitter {who}\n\n{message}\n".encode()
    data = b"commit %d\0%s" % (len(body), body)
    return hashlib.sha1(data, usedforsecurity=False).hexdigest(), zlib.compress(data)


def write_commit(
    objects: Path,
    tree: str,
    parent: Parents = None,
    time: int = NO_TIME,
    message: str = "Checkpoint",
) -> str:
    commit, data = commit_object(tree, parent, time=time, message=message)
    write_all(objects, {f"{commit[:2]}/{commit[2:]}": data})
    return commit
