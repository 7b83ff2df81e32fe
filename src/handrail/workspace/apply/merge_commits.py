"""Committing a result that holds revisions of the user's, so that their commits stay in it."""

import os
from collections.abc import Mapping
from pathlib import Path

from handrail.records.checkouts import Snapshot
from handrail.records.failures import HandrailError
from handrail.system.text import readable
from handrail.workspace.apply.branch import Branches, write_commit
from handrail.workspace.files import parents
from handrail.workspace.git import trees
from handrail.workspace.git.process import Git, GitError, split
from handrail.workspace.git.revisions import snapshot_near
from handrail.workspace.git.squashes import squashed_part
from handrail.workspace.git.user_repo import UserRepo


class MergeCommits:
    """`git` must be able to read the start's tree and the result's."""

    def __init__(self, source: UserRepo, git: Git, start: Snapshot) -> None:
        self._source, self._git, self._start = source, git, start
        self._user = source.git.using("merge.directoryRenames=false")  # as in the tested merge
        self.branches = Branches(source, git, start)

    def commit(self, first: str, others: Mapping[str, str], result: str, message: str) -> str:
        """A merge into `first` of each other commit that it lacks, and the last has `message`.

        The last one's files are exactly `result`. If that is nothing new, it gives `first`.
        """
        for commit in (first, *others.values()):
            if not self._user.line(
                "rev-parse", "-q", "--verify", f"{commit}^{{commit}}", ok=(0, 1)
            ):
                raise HandrailError(f"{self._source.root} lacks {commit[:12]}; fetch it")
        tip, above = first, [first]
        for name, commit in others.items():
            if not self.holds(tip, commit):
                above, flags = [tip, commit], ("--write-tree", "-z", "--no-messages")
                sides = (self._as_tested(tip, commit), commit)
                tree = split(self._user("merge-tree", *flags, *sides, ok=(0, 1)))[0].decode()
                tip = write_commit(self._user, tree, above, f"Merge {name}")
        merged = snapshot_near(self._source, self._git, tip, self._start)
        if merged.tree == result and tip == first:
            return first
        differing = parents(change.path for change in trees.changes(self._git, merged.tree, result))
        if submodules := set(merged.submodules).intersection(map(readable, differing)):
            raise HandrailError(
                f"both sides moved the submodule {min(submodules)}; merge it by hand"
            )
        tree = Branches(self._source, self._git, merged).tree_with(result)
        return write_commit(self._user, tree, above, message)

    def _as_tested(self, tip: str, commit: str) -> str:
        """`tip`, made to descend from the part of `commit` that the base has as a copy."""
        assert self._start.head
        if not (part := squashed_part(self._user, self._start.head, commit)):
            return tip
        return write_commit(self._user, f"{tip}^{{tree}}", [tip, part], "Squashed")

    def move_forward(self, branch: str, old: str, new: str) -> None:
        """Only from `old`, and with the files of a working tree that has the branch checked out."""
        ref = f"refs/heads/{branch}"
        refs = (ref, f"refs/remotes/origin/{branch}")  # in a new clone there is only the second
        tips = (self._user.line("rev-parse", "-q", "--verify", each, ok=(0, 1)) for each in refs)
        if (now := next(filter(None, tips), old)) != old:
            raise HandrailError(
                f"{branch} has moved since the run, from {old[:12]} to {now[:12]}, so it is left "
                "as it is. Revise it again, or put this work on another branch with --branch NAME"
            )
        try:
            if folder := self._checked_out_in(ref):
                flags = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
                Git.as_user(folder)("merge", *flags, "--no-verify-signatures", "-q", new)
            else:  # unlike update-ref, this refuses a branch that is being rebased or bisected
                flags = ("--no-write-fetch-head", "--no-tags", "--no-recurse-submodules", "-q")
                self._user("fetch", *flags, ".", f"{new}:{ref}")
        except GitError as error:
            raise HandrailError(
                f"{branch} is left as it is, for git says:\n{error.said.strip()}\nThe work is "
                "kept. Clear the way without a commit, as by git stash, and apply again."
            ) from None

    def holds(self, commit: str, ancestor: str) -> bool:
        return not self._user("rev-list", "-1", ancestor, f"^{commit}", "--")

    def _checked_out_in(self, ref: str) -> Path | None:
        folder = None
        for line in split(self._user("worktree", "list", "--porcelain", "-z")):
            if line.startswith(b"worktree "):
                folder = Path(os.fsdecode(line.removeprefix(b"worktree ")))
            elif os.fsdecode(line) == f"branch {ref}":
                return folder
        return None
