"""Committing a result to a new branch of the user's repository.

Our trees hold files as they are on the disk. A commit holds them as the user's git would add them:
through their filters and line-ending rules. So each tree is put in that form before it is compared
or merged with the starting commit.
"""

import os
from collections.abc import Collection, Sequence
from functools import cached_property

from handrail.records.checkouts import Snapshot
from handrail.records.failures import HandrailError
from handrail.system.text import readable, storable
from handrail.workspace.apply.working_tree import (
    STREAMING,
    conflict,
    lay_out,
)
from handrail.workspace.files import parents
from handrail.workspace.git import diffs, trees
from handrail.workspace.git.process import Git, GitError, split
from handrail.workspace.git.trees import ABSENT, TreeChange
from handrail.workspace.git.user_branches import UserBranches
from handrail.workspace.git.user_repo import UserRepo

_STAND_IN = ("user.name=Handrail", "user.email=handrail@localhost")


class Branches:
    """The branches of one run. `git` must be able to read each tree that is named."""

    def __init__(self, source: UserRepo, git: Git, start: Snapshot) -> None:
        if not source.repository:
            raise HandrailError(f"{source.root} is not a git repository, so it can have no branch")
        self._source, self._git, self._user, self._start = source, git, source.git, start
        self._prefix = os.fsencode(source.repository.prefix)
        if start.head and not self._resolved(f"{start.head}^{{commit}}"):
            raise HandrailError(
                f"{source.root} lacks {start.head[:12]}, the commit that the run started from; "
                "fetch it, or apply to the working tree"
            )

    def check_name(self, branch: str) -> None:
        UserBranches(self._source.root).check_name(branch)

    def refuse_as_new(self, branch: str) -> None:
        UserBranches(self._source.root).refuse_as_new(branch)

    def find(self, branch: str, lines: Collection[str]) -> str | None:
        """The commit of that branch whose message has these lines, however it was added to."""
        refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")  # as in a new clone
        if not (ref := next(filter(self._resolved, refs), None)):
            return None
        since = [f"^{self._start.head}"] if self._start.head else []
        wanted = ["--fixed-strings", "--all-match", *(f"--grep={line}" for line in lines)]
        return self._user.line("rev-list", "-1", *wanted, ref, *since, "--") or None

    def create(
        self, branch: str | None, new: str, message: str, with_uncommitted: bool, on: Sequence[str]
    ) -> str:
        """One commit, `on` those commits or on the one that the run started from."""
        if branch is not None:
            self.refuse_as_new(branch)
        tree = self.tree_with(new, with_uncommitted)
        commit = write_commit(self._user, tree, self.tips(on), message)
        if branch is not None:
            self.name(commit, branch)
        return commit

    def tips(self, commits: Sequence[str]) -> list[str]:
        """Those among these and the starting commit that no other of them holds."""
        named = [*filter(None, [self._start.head]), *commits]
        if len(named) < 2:
            return named
        for commit in commits:
            if not self._resolved(f"{commit}^{{commit}}"):
                raise HandrailError(f"{self._source.root} lacks {commit[:12]}; fetch it")
        independent = self._user.line("merge-base", "--independent", *named).split()
        return [commit for commit in dict.fromkeys(named) if commit in independent]

    def has_files(self, commit: str, new: str, with_uncommitted: bool) -> bool:
        return self._resolved(f"{commit}^{{tree}}") == self.tree_with(new, with_uncommitted)

    def name(self, commit: str, branch: str) -> None:
        try:
            self._user("update-ref", "-m", "handrail apply", f"refs/heads/{branch}", commit, "")
        except GitError as error:
            raise HandrailError(f"cannot make the branch {branch}: {error.said.strip()}") from None

    def uncommitted(self) -> list[bytes]:
        """The files in which the run's snapshot differs from the commit that it started from."""
        if not self._start.dirty:
            return []
        flags = ("-r", "-z", "--name-only", *self._without_and_with_uncommitted)
        return [path.removeprefix(self._prefix) for path in split(self._user("diff-tree", *flags))]

    def uncommitted_lines(self) -> dict[str, list[tuple[int, str]]]:
        """Those that the uncommitted files add, with their numbers."""
        added = diffs.added_lines(self._user, *self._without_and_with_uncommitted)
        return {path.removeprefix(readable(self._prefix)): lines for path, lines in added.items()}

    @cached_property
    def _without_and_with_uncommitted(self) -> tuple[str, str]:
        start = self._start
        ours = _entries(self._git, start.tree)
        committed = _entries(self._user, start.head) if start.head else {}
        submodules = {path for path, (mode, _) in committed.items() if mode == trees.SUBMODULE}
        nested = set(start.submodules)
        suspects = {
            path
            for path in ours.keys() | committed.keys()
            if ours.get(path) != committed.get(path)
            and path not in submodules
            and nested.isdisjoint(map(readable, parents([path])))
        }
        suspects -= self._source.outside_sparse_checkout(suspects - ours.keys())
        return self._as_committed(start.tree, ()), self._as_committed(start.tree, suspects)

    def tree_with(self, new: str, with_uncommitted: bool = False) -> str:
        """The starting commit's tree, with what changed from the snapshot to `new`."""
        start = self._start
        changes = trees.changes(self._git, start.tree, new)
        added = {change.path for change in changes if change.old_mode == ABSENT}
        if hidden := self._source.outside_sparse_checkout(added):
            raise conflict(hidden, "files outside your sparse checkout")
        paths = {change.path for change in changes}
        if with_uncommitted:
            return self._as_committed(new, paths.union(self.uncommitted()))
        result = self._as_committed(new, paths)
        base, committed = self._as_committed(start.tree, paths), self._as_committed(new, ())
        return result if base == committed else self._merged(base, committed, result)

    def _as_committed(self, tree: str, paths: Collection[bytes]) -> str:
        """The starting commit's tree, with these paths as our `tree` has them."""
        entries = _entries(self._git, tree) if paths else {}
        present = [TreeChange(p, ABSENT, *entries[p]) for p in paths if p in entries]
        with self._source.store.scratch() as scratch:
            (folder := scratch / "files" / os.fsdecode(self._prefix)).mkdir(parents=True)
            if present:
                lay_out(self._git.using(index_file=scratch / "ours"), present, folder)
            user = self._source.aside(scratch).using(STREAMING, "core.safecrlf=false")
            user("read-tree", self._start.head or "--empty")
            added = [self._prefix + change.path for change in present]
            gone = [self._prefix + path for path in paths if path not in entries]
            return trees.record(user, added, gone, pack=False)

    def _merged(self, base: str, committed: str, result: str) -> str:
        """The run's own change, without the uncommitted edits that it was made on top of."""
        user = self._user.using(*_STAND_IN)
        root = user.line("commit-tree", base, "-m", "Base")
        sides = [user.line("commit-tree", t, "-p", root, "-m", "Side") for t in (committed, result)]
        flags = ("--write-tree", "-z", "--name-only", "--no-messages")
        tree, *conflicts = split(user("merge-tree", *flags, *sides, ok=(0, 1)))
        if conflicts:
            refusal = conflict(
                conflicts, "the starting commit, which lacks your uncommitted changes"
            )
            raise HandrailError(f"{refusal}; --include-uncommitted takes those along")
        return tree.decode()

    def _resolved(self, name: str) -> str:
        return self._user.line("rev-parse", "-q", "--verify", name, ok=(0, 1))


def write_commit(user: Git, tree: str, above: Sequence[str], message: str) -> str:
    """In the user's repository, as theirs."""
    try:
        user("var", "GIT_COMMITTER_IDENT")
    except GitError:
        user = user.using(*_STAND_IN)
    parent = [word for commit in above for word in ("-p", commit)]
    # Unlike `git commit`, commit-tree does not read this setting.
    signs = user.line("config", "--type=bool", "commit.gpgSign", ok=(0, 1)) == "true"
    text = storable(message).rstrip().encode() + b"\n"
    try:
        return user.line("commit-tree", tree, *parent, *["-S"] * signs, stdin=text)
    except GitError as error:
        if not signs:
            raise
        raise HandrailError(
            "no branch was made: commit.gpgSign asks for a signature, and git says: "
            f"{error.said.strip()}\nUnlock your key in its agent, and apply again."
        ) from None


def _entries(git: Git, tree: str) -> dict[bytes, tuple[bytes, bytes]]:
    """The mode and the id of each file, from the git's own folder down."""
    records = (entry.split(b"\t", 1) for entry in split(git("ls-tree", "-r", "-z", tree)))
    return {path: (facts.split()[0], facts.split()[2]) for facts, path in records}
