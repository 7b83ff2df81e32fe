"""One use of a slot: a tree laid out for an attempt, and frozen again after it."""

import os
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.records.checkouts import CheckoutFacts, Dependencies
from handrail.records.failures import Failed, Failure
from handrail.system.text import readable
from handrail.workspace.checkouts import history, links, new_files
from handrail.workspace.checkouts.git_directory import GitDirectory
from handrail.workspace.checkouts.pool import Slot
from handrail.workspace.files import at, make_usable, parents, remove
from handrail.workspace.git import trees
from handrail.workspace.git.process import disk_errors, split
from handrail.workspace.git.user_repo import UserRepo
from handrail.workspace.git.visible_part import TreeFile, holds_exactly, narrowed
from handrail.workspace.supplies import environments, setup
from handrail.workspace.supplies.supplies import Supplies

if TYPE_CHECKING:
    from handrail.system.process import Launcher

# Lanes that all share the cores all start late, and then all end together and do it again.
_TURNS = threading.Semaphore(os.cpu_count() or 1)


class Checkout:
    def __init__(self, slot: Slot, source: UserRepo, tree: str, launcher: "Launcher") -> None:
        self.path = slot.work
        self.env = {"GIT_CEILING_DIRECTORIES": str(slot.folder)}
        self.launcher = replace(launcher, hold=(*launcher.hold, slot.lock))
        self.readable: tuple[Path, ...] = ()
        self.base, self.quarantine = tree, slot.quarantine
        # Set if the candidate breaks `workspace.setup`. It then has the checkpoint's supplies,
        # which will do for an agent that is to mend it, but for no gate.
        self.broken_setup: Failure | None = None
        self.dependencies = Dependencies()
        self.not_kept: tuple[str, ...] = ()  # what was written, but `freeze` left out
        self._slot, self._source = slot, source
        self._supplies: Supplies | None = None
        self._has_history = self._is_partial = False
        self._view = tree  # the part of the tree that is laid out
        self._files: set[bytes] = set()
        self._few_files: list[TreeFile] | None = None  # if so few that reading them beats git
        self._supplied: set[bytes] = set()  # a folder stands for all that is in it
        self._frozen: set[str] = set()  # candidates whose objects are in the slot's quarantine
        self._all_frozen = False  # whether the secret check got to see all that is in the folder

    @property
    def facts(self) -> CheckoutFacts:
        copied = self._supplies.copied if self._supplies else []
        # A role that may read only some files is not told the names of others.
        ignored = [] if self._is_partial else self._source.ignored_paths
        lacking = (p for p in ignored if not os.path.lexists(at(self.path, p)))
        left_out = (path for path in lacking if new_files.may_be_missed(self._source.root, path))
        return CheckoutFacts(
            history=self._has_history,
            copied=tuple(map(readable, copied)),
            set_up=bool(self._supplies and self._supplies.set_up),
            left_out=tuple(map(readable, sorted(left_out, key=lambda path: path.count(b"/")))),
        )

    def prepare(
        self,
        git: GitDirectory,
        supplies: Supplies | None,
        *,
        only: tuple[str, ...] | None,
        checkpoint: str | None,
        staged: bool,
    ) -> None:
        """With a `checkpoint`, the tree is a candidate on it: committed, or else `staged`."""
        self._supplies, self._is_partial = supplies, only is not None
        with _TURNS:
            self._view, few_files = narrowed(self._slot, self.base, only)
            under = narrowed(self._slot, checkpoint, only).tree if checkpoint else self._view
        if supplies and supplies.are_needed(self._slot.git, self.base):
            self._supply(supplies, git, checkpoint or self.base)
        elif few_files is None:
            with _TURNS:
                self._files = self._slot.reset(self._view)
        else:
            self._few_files, self._files = few_files, {file.path for file in few_files}
            its_links = {file.path for file in few_files if file.mode == trees.LINK}
            with _TURNS:
                self._slot.refill(self._view, self._files, its_links)
        if self._is_partial:  # the history holds the other files too
            git = replace(git, history=None)
        committed = self._view if checkpoint and not staged else None
        self.env["HANDRAIL_BASE"] = git.write(self._slot, under, committed)
        self.readable, self._has_history = git.objects(self._slot), bool(git.history)
        if supplies:
            self.env |= supplies.environment(self.path, self._files)
        elif not self._is_partial:
            self.env |= environments.pointed_at(self.path, self._source.root, (), self._files)

    def _supply(self, supplies: Supplies, git: GitDirectory, checkpoint: str) -> None:
        try:
            self._lay_out_supplied(supplies, git, self.base)
        except Failed as failed:
            changed = supplies.changed_inputs(self._slot.git, checkpoint, self.base)
            if not changed or not setup.may_be_the_changes_fault(failed.failure):
                raise
            self._lay_out_supplied(supplies, git, checkpoint)  # if this fails too, the run pauses
            self.broken_setup = setup.blamed_on(changed, failed.failure)
        self.dependencies = Supplies.installed(self._slot)

    def _lay_out_supplied(self, supplies: Supplies, git: GitDirectory, made_for: str) -> None:
        slot = self._slot
        if laid_out := supplies.lay_out(slot, self._view, supplies.recipe(slot.git, made_for)):
            self._files, self._supplied = laid_out
            return
        self._supplied = supplies.make(
            slot, made_for, self.launcher, lend_git=lambda: git.write(slot, made_for)
        )
        self._files = slot.reset(self._view, self._supplied)

    @disk_errors()
    def freeze(self) -> str:
        """The files as they are now, as a tree. It lasts beyond the checkout only if pinned."""
        slot, git = self._slot, self._slot.git
        slot.mend()
        if self._few_files and not self._frozen and holds_exactly(self.path, self._few_files):
            self._all_frozen = True
            return self.base
        with git.meanwhile("diff-files", "-z", "--name-only") as touched:
            with git.meanwhile("ls-files", "-z") as indexed:
                listing, before = slot.survey(self._supplied), set(split(indexed()))
            found = listing.files
            present = found.intersection(split(touched()))
        if listing.others and (shut := listing.others & parents(before)):
            raise PermissionError(f"cannot read {at(self.path, min(shut))}")
        new, ignored = self._belonging(found - before)
        present |= new
        lost = new_files.worth_naming(self.path, ignored, found - ignored)
        lost += Supplies.edited(slot) if self._supplied else []
        self.not_kept = tuple(map(readable, lost))
        present -= self._still_turned(present & listing.links)
        all_frozen = not (found - before - present) and not listing.others
        if not present and not self._frozen and before <= found:
            self._all_frozen = all_frozen
            return self.base
        for path in present:  # git records no such mode, so no reset would undo it
            make_usable(at(self.path, path))
        # `ln -s $PWD/x` names this checkout, which will mean nothing to the user.
        links.turn_inwards(self.path, present & listing.links, self.path)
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

    def merged_in(self) -> str | None:
        """The newest of the user's commits that the attempt took in, as by `git merge main`."""
        if not self._has_history:
            return None
        git = self._slot.git.borrowing(self.path / ".git/objects")
        return history.taken_in(self._source, git, self.path / ".git", self.env["HANDRAIL_BASE"])

    def changed_so_far(self) -> list[str]:
        """For a look at an attempt while it works, so it writes nothing and may be a little off."""
        listed = self._slot.git("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        paths = {path for path in split(listed) if b"__pycache__/" not in path}
        paths -= self._slot.turned_links.keys()
        return sorted(readable(p) for p in paths if not {p, *parents([p])} & self._supplied)

    @disk_errors()
    def scrub(self) -> None:
        """Undo the attempt now, and destroy every candidate that was not pinned."""
        refused = not all(map(self._source.store.pinned, self._frozen))
        if refused and self._supplied and not Supplies.untouched(self._slot):
            self._supplied = set()  # its secret may be in there too
        self._files = self._slot.reset(self._view, self._supplied)
        self._frozen = set()
        remove(self.quarantine)
        self.quarantine.mkdir()
        if self._view != self.base:
            self._slot.git("write-tree")  # the view's own objects were in there too

    def holds(self, tree: str) -> bool:
        return tree in self._frozen

    def close(self) -> None:
        """Leave no file of the project's that was not pinned, since it may hold a secret.

        No outcome is lost to a failure here: the next user resets the slot too.
        """
        with suppress(Failed, OSError):
            if not (self._all_frozen and all(map(self._source.store.pinned, self._frozen))):
                self.scrub()
        with suppress(OSError):
            self._slot.vacate()

    def _still_turned(self, paths: set[bytes]) -> set[bytes]:
        turned = self._slot.turned_links
        return {p for p in paths if turned.get(p) == os.readlink(bytes(at(self.path, p)))}

    def _belonging(self, unindexed: set[bytes]) -> tuple[set[bytes], set[bytes]]:
        """Those that are part of the change, and those that git ignores. Caches are neither."""
        if not unindexed:
            return set(), set()
        slot = self._slot
        known = self._files if self._view == self.base else set(trees.names(slot.git, self.base))
        new = new_files.without_caches(unindexed - known, known)
        ignored = new_files.ignored(slot, self._source, self.base, new, self._files) if new else new
        return (new - ignored) | (unindexed & known), ignored
