"""The pool of checkouts. A slot is trusted in nothing: each user resets it first."""

import fcntl
import os
import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from handrail.workspace import trees
from handrail.workspace.files import Listing, at, locked, parents, remove, walk
from handrail.workspace.git import Git, GitError, join, split
from handrail.workspace.object_store import ObjectStore

_IF_FREE = fcntl.LOCK_EX | fcntl.LOCK_NB


class Slot:
    """A folder of files, with an index that only Handrail uses."""

    def __init__(self, store: ObjectStore, git: Git, folder: Path, lock: int) -> None:
        self.folder, self.lock = folder, lock
        self.work, self.index = folder / "work", folder / "index"
        self.quarantine = folder / "quarantine"
        folder.mkdir(exist_ok=True)
        for entry in folder.iterdir():  # a gate's tools would find a stray ../conftest.py
            if entry.name not in ("work", "index", "folders", "supplies"):
                remove(entry)
        self.mend()
        git = store.quarantined(git.holding(lock), self.quarantine)
        self.git = git.using(index_file=self.index, work_tree=self.work)

    def mend(self) -> None:
        """An attempt may delete even the folder, or leave a link in its place."""
        if self.work.is_symlink() or not self.work.is_dir():
            remove(self.work)
            self.work.mkdir()

    def survey(self) -> Listing:
        return walk(self.work, self.folder / "folders")

    def reset(self, tree: str, spare: Collection[bytes] = ()) -> set[bytes]:
        """Leave exactly the tree's files and the spared paths, and give the former."""
        self.mend()
        remove(self.work / ".git")
        try:
            return self._reset(tree, spare)
        except (GitError, OSError):  # a damaged index, or files that cannot be replaced
            remove(self.index)
            remove(self.work)
            self.work.mkdir()
            return self._reset(tree, spare)

    def _reset(self, tree: str, spare: Collection[bytes]) -> set[bytes]:
        git = self.git
        with git.meanwhile("diff-index", "-z", "-R", tree) as differences:
            with git.meanwhile("ls-files", "-z") as indexed:
                found, wanted = self.survey(), set(split(indexed()))
            changes = trees.parse_changes(differences())
        stale = {change.path for change in changes if change.mode != trees.ABSENT}
        # diff-index is silent about an entry that neither the tree nor the folder has.
        lost = wanted - found.files - {change.path for change in changes}
        changes += [trees.TreeChange(path, b"", trees.ABSENT, b"0" * 40) for path in lost]
        wanted -= {change.path for change in changes}
        wanted |= stale
        one_of_each = (next(filter(wanted.__contains__, f), b"") for f in found.folders.values())
        folders = parents([*one_of_each, *stale]) | {b""}
        for path in found.files - wanted:
            if path not in spare or path in folders:
                os.unlink(bytes(self.work) + b"/" + path)
        for path in sorted((found.folders.keys() - folders) | found.others, reverse=True):
            if path not in spare or path in folders:
                remove(at(self.work, path))
        if changes:
            trees.stage(git, changes)
        if stale:
            git("checkout-index", "-z", "-f", "-u", "--stdin", stdin=join(sorted(stale)))
        return wanted


@contextmanager
def take_slot(store: ObjectStore, git: Git, kind: str) -> Iterator[Slot]:
    """The first free slot of a kind, which is the one most likely to be warm."""
    (store.folder / "slots").mkdir(exist_ok=True)
    with ExitStack() as stack:
        for number in count():
            folder = store.folder / "slots" / f"{kind}-{number}"
            with suppress(BlockingIOError):
                lock = stack.enter_context(locked(folder.with_suffix(".lock"), _IF_FREE))
                break
        yield Slot(store, git, folder, lock)


def from_checkout(path: str) -> str:
    """An absolute path into any checkout, as a path in its tree. Others stay as they are."""
    return re.sub(r"^/.*?/workspaces/\w+/slots/[\w-]+/work/", "", path)


def collect_garbage(home: Path) -> None:
    """Remove idle checkouts, and the unpinned objects of each store that is not in use."""
    for directory in home.resolve().glob("workspaces/*/git"):
        for lock in directory.parent.glob("slots/*.lock"):
            with suppress(BlockingIOError), locked(lock, _IF_FREE):
                remove(lock.with_suffix(""))
        ObjectStore(directory.parent).prune()
