"""Copying as much of the user's history as merging some of their commits needs.

A worker has no history, and our trees hold files as they are on the disk. So merges happen in the
private store, on a skeleton: the tips, and each commit that could be the base of a merge of them.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from handrail.records.checkouts import Snapshot
from handrail.records.failures import HandrailError
from handrail.records.revisions import WORKING_TREE, Revision
from handrail.workspace.git import trees
from handrail.workspace.git.process import Git
from handrail.workspace.git.user_branches import UserBranches
from handrail.workspace.git.user_repo import UserRepo

_SUBMODULE = b"160000"


def with_revisions(
    source: UserRepo, git: Git, start: Snapshot, names: Sequence[str], on_disk: Snapshot | None
) -> Snapshot:
    """`start` is of a commit, and `on_disk` of the working tree, if that is named."""
    assert start.head
    branches = UserBranches(source.root)
    ids = {name: name if name == WORKING_TREE else branches.commit(name) for name in names}

    def tree_of(id: str) -> str:
        if id == start.head:
            return start.tree
        if id == WORKING_TREE and on_disk:
            return on_disk.tree
        return snapshot_near(source, git, id, start).tree

    graph = skeleton(source.git, list(dict.fromkeys([start.head, *ids.values()])))
    history = {id: Revision(tree_of(id), parents) for id, parents in graph.items()}
    return structs.replace(start, revisions=ids, history=history)


def skeleton(user: Git, tips: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each commit that matters, with the nearest ones that it descends from."""
    commits = ["HEAD" if tip == WORKING_TREE else tip for tip in tips]
    if not (roots := user.line("merge-base", "--octopus", "--all", *commits, ok=(0, 1)).split()):
        raise HandrailError("the branches share no commit with the base; is this clone shallow?")
    older = (f"^{root}^@" for root in roots)
    listed = user.line("rev-list", "--topo-order", "--parents", *commits, *older, "--")
    rows = [line.split() for line in listed.split("\n")]  # children first
    if WORKING_TREE in tips:
        rows.insert(0, [WORKING_TREE, user.line("rev-parse", "HEAD")])

    # A commit matters if more tips lead to it than to any one of its children.
    of_children: dict[str, set[frozenset[str]]] = defaultdict(set)
    kept = set()
    for commit, *parents in rows:
        reached_by = frozenset({commit}.intersection(tips)).union(*of_children[commit])
        if reached_by not in of_children[commit]:
            kept.add(commit)
        for parent in parents:
            of_children[parent].add(reached_by)

    nearest: dict[str, tuple[str, ...]] = {}
    for commit, *parents in reversed(rows):
        above = ((parent,) if parent in kept else nearest.get(parent, ()) for parent in parents)
        nearest[commit] = tuple(dict.fromkeys(each for some in above for each in some))
    return {commit: parents for commit, parents in nearest.items() if commit in kept}


def snapshot_near(source: UserRepo, git: Git, commit: str, near: Snapshot) -> Snapshot:
    """A commit's files, at the price of those in which it differs from another commit's."""
    assert near.head and not near.dirty
    differing = source.git("diff-tree", "-r", "-z", "--relative", near.head, commit)
    if not (changes := trees.parse_changes(differing)):
        return Snapshot(near.tree, commit, near.submodules)
    if any(
        _SUBMODULE in (each.old_mode, each.mode) or each.path.endswith(b".gitattributes")
        for each in changes
    ):
        return source.snapshot_of(git, commit)
    present = {each.path for each in changes if each.mode != trees.ABSENT}
    with source.store.scratch() as scratch:
        folder, _ = source.export(commit, scratch, present)
        git = git.using(index_file=scratch / "ours", work_tree=folder)
        git("read-tree", near.tree)
        tree = trees.record(git, present, {each.path for each in changes} - present, pack=True)
    return Snapshot(tree, commit, near.submodules)
