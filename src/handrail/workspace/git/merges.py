"""Merging trees in the private store, with git's own merge on commits that are made for it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from handrail.records.revisions import History, Revision
from handrail.system.text import readable
from handrail.workspace.git.object_store import write_commit
from handrail.workspace.git.process import Git


class Merged(NamedTuple):
    tree: str
    conflicts: dict[str, list[str]]  # the files, by the id of each revision that had any


def merge_in_order(
    git: Git, scratch: Path, history: History, ids: Sequence[str], *, keep_conflicts: bool = False
) -> Merged:
    """The others onto the first. One that conflicts is passed over, or else leaves its markers."""
    folder, made = scratch / "commits", dict[str, str]()

    def commit_of(id: str) -> str:
        if id not in made:
            parents = tuple(map(commit_of, history[id].parents))
            made[id] = write_commit(folder, history[id].tree, parents, message=id)
        return made[id]

    git, conflicts = git.borrowing(folder), {}
    tip, tree = commit_of(ids[0]), history[ids[0]].tree
    for id in ids[1:]:
        merged, files = _merge(git, tip, commit_of(id))
        if files is not None:
            conflicts[id] = files
        if files is None or keep_conflicts:
            tip, tree = write_commit(folder, merged, (tip, commit_of(id))), merged
    return Merged(tree, conflicts)


def merge(git: Git, scratch: Path, base: str, ours: str, theirs: str) -> str | list[str]:
    """The merged tree, or the paths that conflict."""
    if base == ours or ours == theirs:
        return theirs
    if base == theirs:
        return ours
    history = {base: Revision(base)} | {side: Revision(side, (base,)) for side in (ours, theirs)}
    merged = merge_in_order(git, scratch, history, (ours, theirs))
    return merged.conflicts.get(theirs, merged.tree)


def _merge(git: Git, *sides: str) -> tuple[str, list[str] | None]:
    flags = ("--write-tree", "-z", "--name-only", "--messages")
    listed, _, messages = git("merge-tree", *flags, *sides, ok=(0, 1)).partition(b"\0\0")
    tree, *conflicts = listed.rstrip(b"\0").split(b"\0")
    if not conflicts and b"\0CONFLICT" not in messages:
        return tree.decode(), None
    for side in sides:  # a file that meets a folder is listed as NAME~COMMIT
        conflicts = [path.removesuffix(b"~" + side.encode()) for path in conflicts]
    return tree.decode(), sorted({readable(path) for path in conflicts})
