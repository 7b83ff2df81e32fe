"""Bringing a result into the user's working tree: merge, check, and then swap."""

import os
import stat
import threading
from collections import Counter
from collections.abc import Collection
from functools import cache
from pathlib import Path

from handrail.records.facts import Diff
from handrail.records.failures import HandrailError
from handrail.records.words import a_few
from handrail.system.signals import signals_deferred
from handrail.system.text import readable
from handrail.workspace.apply.swap import FOLDER, Swap, stamp
from handrail.workspace.files import at, is_file, locked, mode_of, parents
from handrail.workspace.git import merges, trees
from handrail.workspace.git.process import Git, GitError, split
from handrail.workspace.git.trees import ABSENT, TreeChange
from handrail.workspace.git.user_repo import UserRepo

STREAMING = "core.bigFileThreshold=16m"  # git holds no larger file in memory
_TREE = "your working tree"
_NAMED_PATHS = 20


def changed(git: Git, old: str, new: str) -> Diff:
    changes = trees.changes(git, old, new)
    counts = split(git.using(STREAMING)("diff-tree", "-r", "-z", "--numstat", old, new))
    return Diff(
        added=tuple(readable(each.path) for each in changes if each.old_mode == ABSENT),
        modified=tuple(readable(e.path) for e in changes if ABSENT not in (e.old_mode, e.mode)),
        deleted=tuple(readable(each.path) for each in changes if each.mode == ABSENT),
        lines=sum(int(n) for line in counts for n in line.split(b"\t")[:2] if n != b"-"),
    )


def apply(source: UserRepo, git: Git, old: str, new: str) -> None:
    store, swap = source.store, Swap(source.root)
    with locked(store.folder / "apply.lock") as lock, store.scratch() as scratch:
        git = store.quarantined(git.holding(lock), scratch / "objects").using(STREAMING)
        swap.undo()
        paths = {change.path for change in trees.changes(git, old, new)}
        stamps = {path: stamp(source.root, path) for path in paths}
        if not (changes := _merged_changes(source, git, scratch, paths=paths, old=old, new=new)):
            return
        with signals_deferred(interrupt := threading.Event()):
            try:
                _stage(swap, git.using(index_file=scratch / "staged"), source.root, changes)
                if edited := [p for p in paths if stamp(source.root, p) != stamps[p]]:
                    raise conflict(edited, "edits made while it was being applied")
                if not interrupt.is_set():
                    swap.exchange(
                        outgoing={each.path for each in changes if each.old_mode != ABSENT},
                        incoming=[each.path for each in changes if each.mode != ABSENT],
                    )
                if not interrupt.is_set():
                    swap.commit()
                    return
            except (OSError, GitError) as error:
                said = error.said.strip().partition("\n")[0] if isinstance(error, GitError) else ""
                _undo(swap)
                raise HandrailError(f"nothing was applied: {said or error}") from None
            except HandrailError:
                _undo(swap)
                raise
            _undo(swap)
        raise KeyboardInterrupt  # even if the signal's own handler raises nothing


def _stage(swap: Swap, git: Git, root: Path, changes: list[TreeChange]) -> None:
    swap.begin()
    written = [change.path for change in changes if change.mode != ABSENT]
    if swap.ignores_case and (twins := _twins(written)):
        raise conflict(twins, "this disk, which does not tell upper case from lower")
    lay_out(git, changes, swap.new)
    _keep_permissions(root, changes, swap.new)


def _undo(swap: Swap) -> None:
    try:
        swap.undo()
    except OSError as error:
        advice = "mend the cause and apply again, which first puts everything back"
        raise HandrailError(f"the tree is only partly put back: {error}; {advice}") from None


def _merged_changes(
    source: UserRepo, git: Git, scratch: Path, *, paths: set[bytes], old: str, new: str
) -> list[TreeChange]:
    """What must change in the user's files, for them to hold both their edits and the run's."""
    root = source.root
    present = _present(root, paths)
    if hidden := source.outside_sparse_checkout(paths - present):
        raise conflict(hidden, "files outside your sparse checkout")
    theirs = git.using(index_file=scratch / "ours", work_tree=root)
    theirs("read-tree", old)
    current = trees.record(theirs, present, paths - present, pack=False)
    merged = merges.merge(git, scratch, old, current, new)
    if isinstance(merged, list):
        raise conflict(merged, _TREE)
    changes = trees.changes(git, current, merged)
    if obstacles := _obstacles(root, changes):
        raise conflict(obstacles, _TREE)
    return changes


def _present(root: Path, paths: set[bytes]) -> set[bytes]:
    """A disk that ignores case shows one file under both names of a rename, so ask its folder."""
    twins = _twins(paths)
    listed = cache(lambda folder: set(os.listdir(bytes(at(root, folder)))))

    def is_spelt_so(path: bytes) -> bool:
        parts = (each.rpartition(b"/") for each in sorted({path} | parents([path])))
        return all(name in listed(folder) for folder, _, name in parts)

    files = (path for path in paths if is_file(mode_of(root, path)))
    return {path for path in files if path not in twins or is_spelt_so(path)}


def _twins(paths: Collection[bytes]) -> set[bytes]:
    """Those that differ from another only by case."""
    spellings = Counter(map(_folded, paths))
    return {path for path in paths if spellings[_folded(path)] > 1}


def _folded(path: bytes) -> str:
    return readable(path).casefold()


def _obstacles(root: Path, changes: list[TreeChange]) -> set[bytes]:
    """What stands where a file or a folder must go, and is not itself to be deleted."""
    gone = {change.path for change in changes if change.mode == ABSENT}
    written = {change.path for change in changes} - gone
    found = {p for p in parents(written) if (mode := mode_of(root, p)) and not stat.S_ISDIR(mode)}
    for path in written:
        if stat.S_ISDIR(mode_of(root, path)):
            inside = (e for e in at(root, path).rglob("*") if e.is_symlink() or not e.is_dir())
            found |= {bytes(entry.relative_to(root)) for entry in inside}
    found |= {path for path in written if _folded(path).partition("/")[0] == FOLDER}
    leaving = set(map(_folded, gone))
    return {path for path in found if _folded(path) not in leaving}


def lay_out(git: Git, changes: Collection[TreeChange], folder: Path) -> None:
    """Write the new side of each change into an empty folder. The git's index must be new."""
    git = git.using(STREAMING, work_tree=folder)
    trees.stage(git, [change for change in changes if change.mode != ABSENT])
    git("checkout-index", "--all")


def _keep_permissions(root: Path, changes: list[TreeChange], staged: Path) -> None:
    """Git records only whether a file can be run. Who may read and write it is the user's."""
    for change in changes:
        before, now = mode_of(root, change.path), mode_of(staged, change.path)
        if change.mode != ABSENT and stat.S_ISREG(before) and stat.S_ISREG(now):
            bits = before & 0o666
            runnable = (bits & 0o444) >> 2 if change.mode == b"100755" else 0
            at(staged, change.path).chmod(bits | runnable)


def conflict(paths: Collection[bytes] | Collection[str], place: str) -> HandrailError:
    names = sorted(readable(path) if isinstance(path, bytes) else path for path in paths)
    listed = a_few(names, _NAMED_PATHS)
    return HandrailError(f"nothing was applied: conflicts with {place}: {listed}")
