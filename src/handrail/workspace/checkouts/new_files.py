"""Which of the new files in a checkout belong to the change, and naming those that do not."""

import os
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from handrail.system.text import readable
from handrail.workspace.checkouts.pool import Slot
from handrail.workspace.files import at, mode_of, parents
from handrail.workspace.git import trees
from handrail.workspace.git.process import GitError, split
from handrail.workspace.git.user_repo import UserRepo
from handrail.workspace.supplies.copies import is_installed

_NOBODY_MISSES = (b"__pycache__", b"_cache", b".pyc", b".DS_Store", b".idea", b".coverage")


def without_caches(new: set[bytes], known: set[bytes]) -> set[bytes]:
    tagged = {os.path.dirname(path) for path in new if path.endswith(b"/CACHEDIR.TAG")}
    shut = tagged and tagged - parents(known)
    return {path for path in new if b"__pycache__/" not in path and not parents([path]) & shut}


def ignored(
    slot: Slot, source: UserRepo, base: str, new: set[bytes], laid_out: set[bytes]
) -> set[bytes]:
    """Those that git ignored when the attempt began, still ignores, and was not told to add.

    So a new rule hides nothing, and a mended one lets its file in.
    """
    above = {b".gitignore", *(folder + b"/.gitignore" for folder in parents(new))}
    rules = trees.read(slot.git, base, [readable(path) for path in above])
    if not (found := source.ignored(new, rules)):
        return found
    present = (path for path in above if stat.S_ISREG(mode_of(slot.work, path)))
    rules_now = {path: text for path, text in rules.items() if path not in laid_out}
    rules_now |= {path: at(slot.work, path).read_bytes() for path in present}
    if rules_now != rules:
        found = source.ignored(found, rules_now)
    with suppress(GitError):  # the attempt may have left anything there
        if stat.S_ISREG(mode_of(slot.work, b".git/index")):
            found -= set(
                split(slot.git.using(index_file=slot.work / ".git/index")("ls-files", "-z"))
            )
    return found


def worth_naming(work: Path, lost: Collection[bytes], kept: Iterable[bytes]) -> list[bytes]:
    """A new folder stands for its files, if it has several. What was installed is no loss."""
    folders, groups = parents(kept) if lost else set(), dict[bytes, list[bytes]]()
    for path in lost:
        groups.setdefault(min({path} | parents([path]) - folders), []).append(path)
    return sorted(
        top if len(paths) > 1 else paths[0]
        for top, paths in groups.items()
        if may_be_missed(work, top) and not is_installed(at(work, top))
    )


def may_be_missed(root: Path, path: bytes) -> bool:
    """Not a cache, nor a folder that holds only caches."""
    if path.endswith(_NOBODY_MISSES):
        return False
    with suppress(OSError):
        if stat.S_ISDIR(mode_of(root, path)) and (names := os.listdir(bytes(at(root, path)))):
            return any(may_be_missed(root, path + b"/" + name) for name in names)
    return True
