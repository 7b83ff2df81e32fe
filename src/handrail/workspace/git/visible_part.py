"""The part of a tree that a role's `read` globs let it see, as a tree of its own.

An audit asks for thousands of small parts of one tree, and starting git is most of what each would
cost. So where the globs only name paths, the tree is listed once and its parts are built here.
"""

import hashlib
import os
import re
import stat
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from handrail.records.globs import matches
from handrail.system.text import native, readable
from handrail.workspace.checkouts.pool import Slot
from handrail.workspace.files import locked, remove, walk, write_all
from handrail.workspace.git.object_store import ObjectStore
from handrail.workspace.git.process import Git, join, split

_FEW_FILES = 1000
_SMALL_BYTES = 2**20
# `/a/b`, `/a/b/**` or `/**`, with any special character escaped.
_NAMES_A_PATH = re.compile(r"((?:/(?:[^\\*?\[/\n]|\\[^/\n])+)*)(/\*\*)?(?<![ \r])")
_LISTING = Lock()  # so that lanes which start together list their tree once


class TreeFile(NamedTuple):
    path: bytes
    mode: bytes
    oid: bytes


class View(NamedTuple):
    tree: str
    few_files: list[TreeFile] | None = None  # all of its files, if they are known and few


def narrowed(slot: Slot, tree: str, globs: tuple[str, ...] | None) -> View:
    """Any objects that this needs go to the slot's quarantine."""
    if globs is None:
        return View(tree)
    included = [glob for glob in globs if not glob.startswith("!")]
    named = [found for glob in included if (found := _NAMES_A_PATH.fullmatch(glob))]
    if len(named) < len(included) or not slot.store.pinned(tree):
        return View(_narrowed_by_git(slot, tree, globs))
    with _LISTING:
        listing = _listing(slot.store.folder, tree)
    files = sorted({file for found in named for file in listing.at(found[1], bool(found[2]))})
    if len(included) < len(globs):
        files = [file for file in files if matches(globs, readable(file.path))]
    objects: dict[str, bytes] = {}
    part = _build(files, objects)
    new = {
        f"{oid[:2]}/{oid[2:]}": data for oid, data in objects.items() if oid not in listing.trees
    }
    write_all(slot.quarantine, {name: zlib.compress(data, 1) for name, data in new.items()})
    return View(part, files if len(files) <= _FEW_FILES else None)


def holds_exactly(folder: Path, files: list[TreeFile]) -> bool:
    """Judged by content. Also False where git is the better judge: of links and large files."""
    found = walk(folder)
    if found.links or found.others or found.files != {file.path for file in files}:
        return False
    top = bytes(folder) + b"/"
    for file in files:
        facts = os.lstat(top + file.path)
        mode = {0o600: b"100644", 0o700: b"100755"}.get(facts.st_mode & stat.S_IRWXU)
        if mode != file.mode or facts.st_size > _SMALL_BYTES:
            return False
        with open(top + file.path, "rb", buffering=0) as opened:
            if _object(b"blob", opened.read())[0].encode() != file.oid:
                return False
    return True


class _Listing:
    def __init__(self, git: Git, tree: str) -> None:
        self.trees = {tree}  # the ids of its folders, which the store has
        self._files: list[TreeFile] = []  # git lists them in the order of their paths
        for entry in split(git("ls-tree", "-r", "-t", "-z", tree)):
            facts, _, path = entry.partition(b"\t")
            mode, kind, oid = facts.split()
            if kind == b"tree":
                self.trees.add(oid.decode())
            else:
                self._files.append(TreeFile(path, mode, oid))

    def at(self, glob: str, only_below: bool) -> list[TreeFile]:
        if not (path := os.fsencode(native(re.sub(r"\\(.)", r"\1", glob[1:])))):
            return self._files if only_below else []
        below = self._between(path + b"/", path + b"0")  # "0" follows "/"
        return below if only_below else below + self._between(path, path + b"\0")

    def _between(self, start: bytes, end: bytes) -> list[TreeFile]:
        return self._files[bisect_left(self._files, (start,)) : bisect_left(self._files, (end,))]


@lru_cache(maxsize=2)
def _listing(store: Path, tree: str) -> _Listing:
    return _Listing(ObjectStore(store).git, tree)


def _build(files: list[TreeFile], objects: dict[str, bytes]) -> str:
    """The id of the tree that holds these sorted files. It and its subtrees join `objects`."""

    def entries() -> Iterator[tuple[bytes, bytes, str]]:
        for name, group in groupby(files, lambda file: file.path.partition(b"/")[0]):
            inside = list(group)
            if inside[0].path == name:
                yield inside[0].mode, name, inside[0].oid.decode()
            else:
                inside = [file._replace(path=file.path[len(name) + 1 :]) for file in inside]
                yield b"40000", name, _build(inside, objects)

    body = b"".join(b"%s %s\0%s" % (mode, name, bytes.fromhex(id)) for mode, name, id in entries())
    oid, data = _object(b"tree", body)
    objects[oid] = data
    return oid


def _object(kind: bytes, body: bytes) -> tuple[str, bytes]:
    data = b"%s %d\0%s" % (kind, len(body), body)
    return hashlib.sha1(data, usedforsecurity=False).hexdigest(), data


def _narrowed_by_git(slot: Slot, tree: str, globs: tuple[str, ...]) -> str:
    git, store = slot.git, slot.store
    index = store.cache / f"{tree}.index"
    whole = git.using("core.fsync=index", index_file=index)
    if not index.exists():
        with locked(store.folder / "narrow.lock") as lock:
            if not index.exists():
                remove(index.with_suffix(".index.lock"))
                whole.holding(lock)("read-tree", tree)
    included = [native(f"--exclude={glob}") for glob in globs if not glob.startswith("!")]
    entries = split(whole("ls-files", "-z", "-s", "-c", "-i", *included)) if included else []
    if len(included) < len(globs):  # git would take back nothing below an included folder
        entries = [e for e in entries if matches(globs, readable(e.partition(b"\t")[2]))]
    with store.scratch() as scratch:
        part = git.using(index_file=scratch / "index")
        part("update-index", "-z", "--index-info", stdin=join(entries))
        return part.line("write-tree", "--missing-ok")
