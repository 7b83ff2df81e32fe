"""One run's view of one repository."""

import hashlib
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from handrail.records.checkouts import Snapshot, WorkspaceSpec
from handrail.records.facts import Diff
from handrail.records.failures import Failed, HandrailError, failure
from handrail.records.revisions import WORKING_TREE, History
from handrail.system.environment import passed_variables
from handrail.system.redaction import Redactor
from handrail.system.text import encode, readable
from handrail.workspace.apply import working_tree
from handrail.workspace.apply.branch import Branches
from handrail.workspace.apply.merge_commits import MergeCommits
from handrail.workspace.checkouts import history
from handrail.workspace.checkouts.checkout import Checkout
from handrail.workspace.checkouts.git_directory import GitDirectory, own_settings
from handrail.workspace.checkouts.pool import take_slot
from handrail.workspace.files import parents, remove
from handrail.workspace.git import diffs, grafts, merges, revisions, trees
from handrail.workspace.git.object_store import ObjectStore
from handrail.workspace.git.process import Git, disk_errors
from handrail.workspace.git.remote import Remote
from handrail.workspace.git.user_repo import UserRepo
from handrail.workspace.private_files import private_files, refuse_to_push_secrets
from handrail.workspace.supplies import copies
from handrail.workspace.supplies.supplies import Supplies

if TYPE_CHECKING:
    from handrail.system.process import Launcher


class Workspace:
    """Safe across threads and processes. A byte of a name that is not UTF-8 reads `\\xff`."""

    def __init__(
        self,
        home: Path,
        repo: Path,
        run: str,
        spec: WorkspaceSpec,
        remote: str | None = None,
        *,
        head: str | None = None,
        tree: str | None = None,
        pass_env: tuple[str, ...] = (),
        sandboxed: bool = False,
        secret_patterns: Sequence[str] | None = None,
    ) -> None:
        """`head` and `tree` are the snapshot's, and `pass_env` names variables for `setup`.

        With `secret_patterns`, even none, uncommitted work that holds a secret is never pushed.
        """
        self._secret_patterns = secret_patterns
        self._home, self._repo, self._run, self._spec, self._url = home, repo, run, spec, remote
        self._head, self._tree, self._pass_env, self._sandboxed = head, tree, pass_env, sandboxed
        self._checkouts: list[Checkout] = []
        self._committed: dict[str, bool] = {}
        self._looking = threading.Lock()  # so that lanes do not all look at the user's folder

    def snapshot(self) -> Snapshot:
        """The user's files, or the revision that the contract names. Pinned."""
        source, revision = self._existing_source(), self._spec.from_
        with self._open() as git:
            start = source.snapshot_of(git, revision) if revision else self._on_disk(git)
            self._keep(start.tree)
        start = self._with_private_files(start, start.uncommitted)
        self._head, self._tree = start.head, start.tree
        if self._url and self._spec.history and start.head:
            history.push(source, start.head, self._url)
        return start

    def with_revisions(self, start: Snapshot, names: Sequence[str]) -> Snapshot:
        """With what it takes to merge these revisions of the user's into it. Pinned."""
        with self._open() as git:
            on_disk = self._on_disk(git) if WORKING_TREE in names else None
            start = revisions.with_revisions(self._source, git, start, names, on_disk)
            for tree in {each.tree for each in start.history.values()}:
                self._keep(tree)
        if on_disk and on_disk.uncommitted:
            return self._with_private_files(start, on_disk.uncommitted)
        return start

    def _on_disk(self, git: Git) -> Snapshot:
        # A virtualenv works in a checkout only if it is copied whole.
        copied = self._source.half_ignored_venvs if copies.AUTO in self._spec.copy else ()
        found = self._source.snapshot(git, self._spec.ignore, without=copied)
        if self._url and self._secret_patterns is not None and found.head and found.dirty:
            private = self._with_private_files(found, found.uncommitted).private_files(self._repo)
            is_committed = partial(self._source.has_committed, found.head)
            redactor = Redactor.from_environment(
                self._secret_patterns, files=private, is_committed=is_committed
            )
            committed = self._source.snapshot_of(git, found.head).tree
            refuse_to_push_secrets(diffs.added_lines(git, committed, found.tree), redactor)
        return found

    def _with_private_files(self, start: Snapshot, uncommitted: Sequence[str]) -> Snapshot:
        private = private_files(self._source, self._spec.copy, uncommitted)
        return structs.replace(start, private=private)

    @contextmanager
    def checkout(
        self,
        tree: str,
        launcher: "Launcher",
        *,
        only: tuple[str, ...] | None = None,
        supplies: bool = True,
        base: str | None = None,
        staged: bool = False,
    ) -> Iterator[Checkout]:
        """Exactly `tree`, or the files in it that match `only`, plus the supplies.

        With `base`, git shows it as a candidate on that checkpoint: committed, or else `staged`.
        To check out a candidate is to pin it.
        """
        if self._holders(tree):
            self.pin(tree)  # or what is built on it would lose objects with its quarantine
        with ExitStack() as stack:
            with disk_errors():
                git = self._reading(stack.enter_context(self._store.open()), tree, base or tree)
                with self._looking:
                    supplier = self._supplies if supplies else None
                    needs_history = only is None or (supplier and supplier.set_up)
                    own = GitDirectory(self._git_settings, self._history if needs_history else None)
                kind, recipe = "whole" if only is None else "part", None
                if supplier and supplier.are_needed(git, tree):
                    kind, recipe = f"{kind}-{supplier.kind}", supplier.recipe(git, tree)
                taking = take_slot(self._store, git, self._source.root, kind=kind, recipe=recipe)
                slot = stack.enter_context(taking)
                checkout = Checkout(slot, self._source, tree, launcher)
                try:
                    checkout.prepare(own, supplier, only=only, checkpoint=base, staged=staged)
                except PermissionError:
                    slot.set_aside()
                    checkout.prepare(own, supplier, only=only, checkpoint=base, staged=staged)
            self._checkouts.append(checkout)
            try:
                yield checkout
            finally:
                self._checkouts.remove(checkout)
                checkout.close()

    def pin(self, tree: str) -> None:
        """Keep a tree, durably, until `forget`. A candidate's checkout must still be open."""
        with self._open(tree) as git:
            holders = self._holders(tree)
            if holders:
                changes = trees.changes(git, holders[0].base, tree, "-t")
                # Children first: git takes it that a tree which it has is whole.
                ids = [*(change.oid.decode() for change in reversed(changes)), tree]
                for checkout in holders:
                    self._store.admit(checkout.quarantine, ids)
            else:
                git("cat-file", "-e", tree + "^{tree}")
            self._keep(tree)

    def diff(self, old: str, new: str) -> tuple[Diff, str]:
        if old == new:
            return Diff(), ""
        with self._open(old, new) as git:
            return diffs.diff(git, old, new)

    def binary_patch(self, old: str, new: str, *, renames: bool = False) -> bytes:
        with self._open(old, new) as git:
            return git("diff-tree", "-r", "--patch", "--binary", *["-M"] * renames, old, new)

    def added_lines(self, old: str, new: str) -> dict[str, list[tuple[int, str]]]:
        if old == new:
            return {}
        with self._open(old, new) as git:
            return diffs.added_lines(git, old, new)

    def refs(self) -> list[bytes]:
        """The user's branches and tags as they are now, each after its commit."""
        return history.refs_now(self._source)

    def copied(self) -> list[bytes]:
        """The user's paths that `copy` stands for."""
        return self._supplies.copied

    def files(self, tree: str) -> list[str]:
        with self._open(tree) as git:
            return [readable(path) for path in trees.names(git, tree)]

    def read(self, tree: str, paths: Collection[str]) -> dict[str, bytes]:
        """Missing paths are left out. A link reads as the path that it holds."""
        with self._open(tree) as git:
            return {readable(path): data for path, data in trees.read(git, tree, paths).items()}

    def merge(self, base: str, ours: str, theirs: str) -> str | list[str]:
        """The merged tree, or the paths that conflict."""
        with self._open(base, ours, theirs) as git, self._store.scratch() as scratch:
            merged = merges.merge(git, scratch, base, ours, theirs)
            if isinstance(merged, str) and merged not in (ours, theirs):
                self._store.keep(merged)  # or a gc could take it before it is gated
            return merged

    def merge_in_order(
        self, history: History, ids: Sequence[str], *, keep_conflicts: bool = False
    ) -> merges.Merged:
        """The others onto the first. Pinned."""
        needed = {each.tree for each in history.values()}
        with self._open(*needed) as git, self._store.scratch() as scratch:
            merged = merges.merge_in_order(
                git, scratch, history, ids, keep_conflicts=keep_conflicts
            )
            self._keep(merged.tree)
        return merged

    def graft(self, onto: str, donor: str, parts: Mapping[str, bytes | None]) -> str:
        """`onto`, with these of its files as `donor` has them, or with these bytes. Pinned."""
        with self._open(onto, donor) as git, self._store.scratch() as scratch:
            tree = grafts.graft(git, scratch, onto=onto, donor=donor, parts=parts)
            self._keep(tree)
        return tree

    def mentioning(self, tree: str, words: Collection[str]) -> list[str]:
        with self._open(tree) as git:
            return grafts.mentioning(git, tree, words)

    def is_committed(self, text: str) -> bool:
        """Whether the commit that the run started from holds this line, or part of one."""
        if text not in self._committed:
            head = None if "\n" in text else self._head
            self._committed[text] = bool(head and self._source.has_committed(head, text))
        return self._committed[text]

    def is_users_edit(self, tree: str, path: str) -> bool:
        """Whether the tree has this file just as a snapshot of the user's folder would."""
        name, file = encode(path), self._repo / path
        if not file.is_file() or {name, *parents([name])} & {*self._source.ignored_paths}:
            return False
        return self.read(tree, [path]).get(path) == file.read_bytes()

    def changed(self, old: str, new: str) -> Diff:
        """As `diff`, but with no patch, so of any size."""
        with self._open(old, new) as git:
            return working_tree.changed(git, old, new)

    def stat(self, old: str, new: str) -> bytes:
        with self._open(old, new) as git:
            git = git.using(working_tree.STREAMING, "core.quotePath=false")
            return git("diff-tree", "-r", "-M", "--stat=200", "--stat-graph-width=30", old, new)

    def apply(self, old: str, new: str, into: Path | None = None) -> None:
        """Bring this diff into the user's working tree, whole or not at all."""
        with self._open(old, new) as git:
            working_tree.apply(self._target(into), git, old, new)

    @contextmanager
    def branches(
        self, start: Snapshot, *needed: str, into: Path | None = None
    ) -> Iterator[Branches]:
        with self._open(start.tree, *needed) as git:
            yield Branches(self._target(into), git, start)

    @contextmanager
    def merge_commits(
        self, start: Snapshot, result: str, into: Path | None = None
    ) -> Iterator[MergeCommits]:
        with self._open(start.tree, result) as git:
            yield MergeCommits(self._target(into), git, start)

    def apply_to_branch(
        self,
        start: Snapshot,
        new: str,
        branch: str | None,
        message: str,
        *,
        into: Path | None = None,
        with_uncommitted: bool = False,
        on: Sequence[str] = (),
    ) -> str:
        """Commit the run's own diff onto the commit that it started from, or `on` others."""
        with self.branches(start, new, into=into) as branches:
            return branches.create(branch, new, message, with_uncommitted, on)

    def _target(self, into: Path | None) -> UserRepo:
        """The repository may have moved, or be another clone. The store stays where it was."""
        if not (folder := into or self._repo).is_dir():
            raise HandrailError(f"{folder} is not a folder; give the repository's path with --repo")
        return UserRepo(folder.resolve(), self._store)

    def forget(self) -> None:
        with self._open():
            if self._url:
                Remote(self._store, self._url).forget()
            remove(self._store.history)
            remove(self._store.pins)

    @cached_property
    def _supplies(self) -> Supplies:
        if not self._url and not self._repo.is_dir():
            # Its ignore rules and its dependencies went with it, so no verdict would be true.
            hint = "the repository was moved or removed; put it back, or leave a link to it there"
            raise Failed(
                failure("environment_error", "repository_moved", hint=hint, path=str(self._repo))
            )
        env = passed_variables(self._pass_env)
        return Supplies(
            self._spec, self._source, self._run, env, start=self._tree, sandboxed=self._sandboxed
        )

    @cached_property
    def _history(self) -> history.LentHistory | None:
        if self._spec.history is False or not self._head:
            return None
        return history.borrow(self._source, self._head, self._url if self._spec.history else None)

    @cached_property
    def _git_settings(self) -> dict[str, bytes]:
        return own_settings(self._source)

    @cached_property
    def _source(self) -> UserRepo:
        root = self._repo.resolve()
        # A link that was left in a moved repository's place leads to the store that it had.
        given, real = (
            self._home.resolve() / "workspaces" / hashlib.sha256(bytes(path)).hexdigest()[:16]
            for path in (self._repo, root)
        )
        return UserRepo(root, ObjectStore(given if given.exists() else real, self._run))

    @property
    def _store(self) -> ObjectStore:
        return self._source.store

    def _existing_source(self) -> UserRepo:
        if not self._repo.is_dir():
            raise HandrailError(f"{self._repo} is not a folder")
        return self._source

    @contextmanager
    def _open(self, *needed: str) -> Iterator[Git]:
        with disk_errors(), self._store.open() as git:
            yield self._reading(git, *needed)

    def _reading(self, git: Git, *needed: str) -> Git:
        """A git that can read these trees, be they in the store, in quarantine or on the remote."""
        for tree in needed:
            if holders := self._holders(tree):
                git = git.borrowing(*(checkout.quarantine for checkout in holders))
            elif self._url:
                Remote(self._store, self._url).fetch(tree, git)
        return git

    def _holders(self, tree: str) -> list[Checkout]:
        if self._store.pinned(tree):
            return []
        return [checkout for checkout in self._checkouts.copy() if checkout.holds(tree)]

    def _keep(self, tree: str) -> None:
        commit = self._store.keep(tree)
        if self._url:
            Remote(self._store, self._url).push(tree, commit)
