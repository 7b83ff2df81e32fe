"""One use of a slot: a tree laid out for an attempt, and frozen again after it."""

import os
import shutil
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.records.checkouts import CheckoutFacts
from handrail.records.failures import Failed
from handrail.system.text import native
from handrail.workspace import trees
from handrail.workspace.files import at, locked, make_usable, parents, remove, write_all
from handrail.workspace.git import disk_errors, join, readable, split
from handrail.workspace.object_store import SKELETON, write_commit
from handrail.workspace.pool import Slot
from handrail.workspace.supplies import Supplies
from handrail.workspace.user_repo import UserRepo

if TYPE_CHECKING:
    from handrail.system.process import Launcher

_CONFIG = b"[user]\nname = Handrail\nemail = handrail@localhost\n[gc]\nauto = 0\n"
# Lanes that all share the cores all start late, and then all end together and do it again.
_TURNS = threading.Semaphore(os.cpu_count() or 1)


class Checkout:
    def __init__(self, slot: Slot, source: UserRepo, tree: str, launcher: "Launcher") -> None:
        self.path = slot.work
        self.env = {"GIT_CEILING_DIRECTORIES": str(slot.folder)}
        self.launcher = replace(launcher, hold=(*launcher.hold, slot.lock))
        self.readable: tuple[Path, ...] = (source.store.objects, slot.quarantine)
        self.base, self.quarantine = tree, slot.quarantine
        self.facts = CheckoutFacts()
        self._slot, self._source = slot, source
        self._view = tree  # the part of the tree that is laid out
        self._files: set[bytes] = set()
        self._supplied: set[bytes] = set()
        self._frozen: set[str] = set()  # candidates whose objects are in the slot's quarantine
        self._all_frozen = False  # whether the secret check got to see all that is in the folder

    @disk_errors()
    def freeze(self) -> str:
        """The files as they are now, as a tree. It lasts beyond the checkout only if pinned."""
        git = self._slot.git
        self._slot.mend()
        with git.meanwhile("diff-files", "-z", "--name-only") as touched:
            with git.meanwhile("ls-files", "-z") as indexed:
                (found, _, others), before = self._slot.survey(), set(split(indexed()))
            present = found.intersection(split(touched()))
        present |= self._not_ignored(found - before)
        all_frozen = ((found - before - present) | others) <= self._supplied
        if not present and not self._frozen and before <= found:
            self._all_frozen = all_frozen
            return self.base
        for path in present:  # git records no such mode, so no reset would undo it
            make_usable(at(self.path, path))
        tree = trees.record(git, present, before - found, pack=False)
        if self._view != self.base:
            with self._source.store.scratch() as scratch:
                whole = git.using(index_file=scratch / "index")
                whole("read-tree", self.base)
                trees.stage(whole, trees.changes(git, self._view, tree))
                tree = whole.line("write-tree")
        self._frozen.add(tree)
        self._all_frozen = all_frozen
        return tree

    @disk_errors()
    def scrub(self) -> None:
        """Undo the attempt now, and destroy every candidate that was not pinned."""
        if not Supplies.intact(self._slot):
            self._supplied = set()
        self._files = self._slot.reset(self._view, self._supplied)
        self._frozen = set()
        remove(self.quarantine)
        self.quarantine.mkdir()
        if self._view != self.base:
            self._slot.git("write-tree")  # the view's own objects were in there too

    @disk_errors()
    def prepare(self, only: tuple[str, ...] | None, supplies: Supplies | None) -> None:
        if supplies:
            self._supplied = supplies.provide(self._slot, self.base, self.launcher)
        with _TURNS:
            if only is not None:
                self._view = self._narrowed(only)
            self._files = self._slot.reset(self._view, self._supplied)
        self._make_git_directory()
        if supplies:
            self.env |= supplies.environment(self.path)

    def holds(self, tree: str) -> bool:
        return tree in self._frozen

    def close(self) -> None:
        """Leave nothing on disk that was not pinned, since it may hold a secret."""
        if not (self._all_frozen and all(map(self._source.store.pinned, self._frozen))):
            with suppress(Failed):  # no outcome is lost to this: the next user resets too
                self.scrub()
        remove(self.quarantine)
        if not self.path.is_symlink():
            remove(self.path / ".git")

    def _narrowed(self, globs: tuple[str, ...]) -> str:
        git, store = self._slot.git, self._source.store
        index = store.cache / f"{self.base}.index"
        whole = git.using("core.fsync=index", index_file=index)
        if not index.exists():
            with locked(store.folder / "narrow.lock") as lock:
                if not index.exists():
                    remove(index.with_suffix(".index.lock"))
                    whole.holding(lock)("read-tree", self.base)
        included = [native(f"--exclude={glob}") for glob in globs if not glob.startswith("!")]
        entries = split(whole("ls-files", "-z", "-s", "-c", "-i", *included)) if included else []
        if len(included) < len(globs):  # git would take back nothing below an included folder
            from handrail.records.globs import matches

            entries = [e for e in entries if matches(globs, readable(e.partition(b"\t")[2]))]
        with store.scratch() as scratch:
            part = git.using(index_file=scratch / "index")
            part("update-index", "-z", "--index-info", stdin=join(entries))
            return part.line("write-tree", "--missing-ok")

    def _make_git_directory(self) -> None:
        """For the attempt's own use. Nothing in it is ever read back."""
        directory = self.path / ".git"
        commit = write_commit(directory / "objects", self._view)
        own = {
            "config": _CONFIG,
            "refs/heads/main": f"{commit}\n".encode(),
            "objects/info/alternates": b"".join(bytes(path) + b"\n" for path in self.readable),
        }
        write_all(directory, SKELETON | own)
        if self._slot.index.exists():
            shutil.copy2(self._slot.index, directory / "index")

    def _not_ignored(self, paths: set[bytes]) -> set[bytes]:
        """Judged by the .gitignore files that the attempt began with, not by those it left."""
        if not (paths := paths - self._supplied):
            return paths
        git = self._slot.git
        known = self._files if self._view == self.base else set(trees.names(git, self.base))
        tags = (path for path in paths if path.endswith(b"/CACHEDIR.TAG"))
        shut = ({os.path.dirname(tag) for tag in tags} | self._supplied) - parents(known)
        new = {p for p in paths - known if b"__pycache__/" not in p and not parents([p]) & shut}
        if new:
            above = {b".gitignore", *(folder + b"/.gitignore" for folder in parents(new))}
            rules = trees.read(git, self.base, [readable(path) for path in above & known])
            new -= self._source.ignored(new, rules)
        return new | (paths & known)
