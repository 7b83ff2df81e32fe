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
from handrail.system.text import readable
from handrail.workspace.git import trees
from handrail.workspace.git.process import Git
from handrail.workspace.git.squashes import squashed_part
from handrail.workspace.git.user_branches import UserBranches
from handrail.workspace.git.user_repo import UserRepo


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
        is_disk = id == WORKING_TREE
        files = on_disk if is_disk and on_disk else snapshot_near(source, git, id, start)
        if files.submodules:
            _refuse_unseen_submodules(source, start, None if is_disk else id)
        return _with_sparse_files(source, git, files, start) if is_disk else files.tree

    tips = ("HEAD" if id == WORKING_TREE else id for id in ids.values())
    squashed = [part for tip in tips if (part := squashed_part(source.git, start.head, tip))]
    graph = skeleton(source.git, list(dict.fromkeys([start.head, *ids.values(), *squashed])))
    graph[start.head] += tuple(dict.fromkeys(squashed))
    history = {id: Revision(tree_of(id), parents) for id, parents in graph.items()}
    return structs.replace(start, revisions=ids, history=history)


def _refuse_unseen_submodules(source: UserRepo, start: Snapshot, commit: str | None) -> None:
    """The tests must see the version that this commit records, or else the index."""
    before = source.submodule_commits(start.head)
    for path, oid in source.submodule_commits(commit).items():
        submodule, name = source.submodule(path, oid), readable(path)
        if not submodule and oid != before.get(path):
            raise HandrailError(
                f"the change moves the submodule {name}, which is not checked out; "
                "run `git submodule update --init` on its branch"
            )
        if submodule and not commit and submodule.git.line("rev-parse", "HEAD") != oid:
            raise HandrailError(
                f"the submodule {name} is not at the commit that git records for it; "
                "run `git submodule update`, or `git add` it if you mean to move it"
            )


def _with_sparse_files(source: UserRepo, git: Git, on_disk: Snapshot, start: Snapshot) -> str:
    """A committed file outside a sparse checkout is not on the disk, and yet was not deleted."""
    if source.git.line("config", "--bool", "core.sparseCheckout", ok=(0, 1)) != "true":
        return on_disk.tree
    assert on_disk.head
    changes = trees.changes(git, on_disk.tree, snapshot_near(source, git, on_disk.head, start).tree)
    outside = source.outside_sparse_checkout(
        {c.path for c in changes if c.old_mode == trees.ABSENT}
    )
    with source.store.scratch() as scratch:
        git = git.using(index_file=scratch / "index")
        git("read-tree", on_disk.tree)
        trees.stage(git, (change for change in changes if change.path in outside))
        return git.line("write-tree")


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
        trees.SUBMODULE in (each.old_mode, each.mode) or each.path.endswith(b".gitattributes")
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
