"""Handing a result to the user: the only code that writes to their tree or their repository."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from handrail.records.checkouts import Snapshot
from handrail.records.failures import HandrailError
from handrail.workspace import trees
from handrail.workspace.files import at, is_file, locked, mode_of, parents, remove
from handrail.workspace.git import Git, GitError, join, readable
from handrail.workspace.trees import ABSENT, LINK, TreeChange
from handrail.workspace.user_repo import UserRepo

_STAND_IN = ("user.name=Handrail", "user.email=handrail@localhost")


def apply(source: UserRepo, git: Git, old: str, new: str) -> None:
    root, store = source.root, source.store
    with locked(store.folder / "apply.lock"), store.scratch() as scratch:
        git = store.quarantined(git, scratch / "objects")
        paths = {change.path for change in trees.changes(git, old, new)}
        current, merged = _merge_onto(git, scratch, root, paths, old, new, "your working tree")
        forward = trees.changes(git, current, merged)
        if obstacles := _obstacles(root, forward):
            raise _conflict(sorted(map(readable, obstacles)), "your working tree")
        try:
            _write(git, root, forward)
        except BaseException as error:
            for change in sorted(trees.changes(git, merged, current), key=_deletions_first):
                with suppress(OSError):  # the file that refused one change refuses this one too
                    _write(git, root, [change])
            if isinstance(error, OSError):
                raise HandrailError(f"nothing was applied: {error}") from None
            raise


def apply_to_branch(
    source: UserRepo, git: Git, start: Snapshot, new: str, branch: str, message: str
) -> str:
    if not source.repository:
        raise HandrailError(f"{source.root} is not a git repository, so it can have no branch")
    ref, prefix = f"refs/heads/{branch}", os.fsencode(source.repository.prefix)
    valid = source.git("check-ref-format", "--normalize", ref, ok=(0, 1)) == os.fsencode(ref + "\n")
    if not valid or branch.startswith("-") or branch == "HEAD":
        raise HandrailError(f"{branch!r} is not a valid branch name")
    if source.git("rev-parse", "-q", "--verify", ref, ok=(0, 1)):
        raise HandrailError(f"branch {branch} already exists")
    if source.git.line("symbolic-ref", "-q", "HEAD", ok=(0, 1)) == ref:
        raise HandrailError(f"branch {branch} is checked out")
    with source.store.scratch() as scratch:
        git = source.store.quarantined(git, scratch / "objects")
        paths = {change.path for change in trees.changes(git, start.tree, new)}
        folder = scratch / "files" / source.repository.prefix
        if start.head:
            source.export(start.head, scratch, paths)
        folder.mkdir(parents=True, exist_ok=True)
        place = "the starting commit, which lacks your uncommitted changes"
        committed, merged = _merge_onto(git, scratch, folder, paths, start.tree, new, place)
        changes = trees.changes(git, committed, merged)
        _write(git, folder, changes)
        user = source.aside(scratch)
        gone = {prefix + change.path for change in changes if change.mode == ABSENT}
        user("update-index", "-z", "--force-remove", "--stdin", stdin=join(gone))
        present = {prefix + change.path for change in changes} - gone
        tree = trees.record(user, present, (), pack=False)
    try:
        user = source.git
        user("var", "GIT_COMMITTER_IDENT")
    except GitError:
        user = user.using(*_STAND_IN)
    parent = ("-p", start.head) if start.head else ()
    commit = user.line("commit-tree", tree, *parent, stdin=message.rstrip().encode() + b"\n")
    user("update-ref", "-m", "handrail apply", ref, commit, "")
    return commit


def _merge_onto(
    git: Git, scratch: Path, root: Path, paths: set[bytes], old: str, new: str, place: str
) -> tuple[str, str]:
    """`old` with these paths as `root` has them; and that tree with the run's diff merged in."""
    theirs = git.using(index_file=scratch / "ours", work_tree=root)
    theirs("read-tree", old)
    present = {path for path in paths if is_file(mode_of(root, path))}
    current = trees.record(theirs, present, paths - present, pack=False)
    merged = trees.merge(git, scratch, old, current, new)
    if isinstance(merged, list):
        raise _conflict(merged, place)
    return current, merged


def _conflict(paths: Collection[str], place: str) -> HandrailError:
    return HandrailError(f"nothing was applied: conflicts with {place}: {', '.join(paths)}")


def _obstacles(root: Path, changes: list[TreeChange]) -> set[bytes]:
    """What stands where a file or a folder must go, and is not itself to be deleted."""
    gone = {change.path for change in changes if change.mode == ABSENT}
    written = {change.path for change in changes} - gone
    found = {p for p in parents(written) if (mode := mode_of(root, p)) and not stat.S_ISDIR(mode)}
    for path in written:
        if stat.S_ISDIR(mode_of(root, path)):
            inside = (e for e in at(root, path).rglob("*") if e.is_symlink() or not e.is_dir())
            found |= {bytes(entry.relative_to(root)) for entry in inside}
    return found - gone


def _deletions_first(change: TreeChange) -> bool:
    return change.mode != ABSENT


def _write(git: Git, root: Path, changes: list[TreeChange]) -> None:
    """Each file is replaced in one step, so applying again finishes what a kill cut short."""
    written = [change for change in changes if change.mode != ABSENT]
    contents = trees.blobs(git, [change.oid for change in written])
    for change in changes:
        if change.mode == ABSENT and is_file(mode_of(root, change.path)):
            at(root, change.path).unlink()
            with suppress(OSError):
                for folder in sorted(parents([change.path]), reverse=True):
                    at(root, folder).rmdir()
    for change, content in zip(written, contents, strict=True):
        path, before = at(root, change.path), mode_of(root, change.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".handrail-{change.oid.decode()}")  # no file of theirs is so named
        remove(draft)
        try:
            if change.mode == LINK:
                os.symlink(content, draft)
            else:
                draft.write_bytes(content)
                bits = (before if stat.S_ISREG(before) else draft.stat().st_mode) & 0o666
                draft.chmod(bits | (bits & 0o444) >> 2 if change.mode == b"100755" else bits)
            if stat.S_ISDIR(before):
                remove(path)
            draft.replace(path)
        finally:
            remove(draft)
