"""Replacing many of the user's files, all or none.

Every new file is written and synced first, in a folder at the top of their tree. What follows is
only renames, which take no space and almost no time, and each of which can be taken back.

    .handrail-staged/new/PATH   a file that is to come in
    .handrail-staged/old/N      a file, or an emptied folder, that has gone out
    .handrail-staged/plan       exists from before the first rename until after the last

So if a `plan` is found, a swap was killed, and those two folders say how far it got.
"""

import filecmp
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from handrail.records.failures import HandrailError
from handrail.system.text import readable
from handrail.workspace.files import at, is_file, mode_of, parents, remove, sync

FOLDER = ".handrail-staged"
Stamp = tuple[int, int, int, int]


class _Plan(msgspec.Struct):
    folder: int  # its inode: a plan that came with a clone or a copy is not followed
    outgoing: list[bytes]  # a folder follows all that is in it
    incoming: list[tuple[bytes, Stamp | None]]
    made: list[bytes]  # folders


class Swap:
    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, root / FOLDER
        self._old, self._plan = self._folder / "old", self._folder / "plan"
        self.new = self._folder / "new"

    def begin(self) -> None:
        self._folder.mkdir()
        (self._folder / ".gitignore").write_text("*\n")  # hides it from git, and from snapshots
        self._old.mkdir()
        self.new.mkdir()

    @property
    def ignores_case(self) -> bool:
        """Whether this disk does. Only after `begin`."""
        return os.path.lexists(self._folder / "NEW")

    def exchange(self, outgoing: Collection[bytes], incoming: Collection[bytes]) -> None:
        """Take these files out, and bring those in from `new`. `commit` or `undo` must follow."""
        plan = self._write_plan(outgoing, incoming)
        saved = {path: self._old / str(number) for number, path in enumerate(plan.outgoing)}
        replaced = set(outgoing).intersection(incoming)
        for path in plan.outgoing:
            if path not in replaced and (path in outgoing or _is_empty(self._root, path)):
                at(self._root, path).rename(saved[path])
        for path in sorted(parents(incoming)):
            if not stat.S_ISDIR(mode_of(self._root, path)):
                at(self._root, path).mkdir()
        for path in incoming:
            target = at(self._root, path)
            if path in replaced:
                _save(target, saved[path])
            elif os.path.lexists(target):
                cause = "is in the way; does this disk tell upper case from lower?"
                raise HandrailError(f"nothing was applied: {readable(path)} {cause}")
            at(self.new, path).rename(target)
        _sync(self._root, parents([*outgoing, *incoming]) | {b""})  # before the old ones go

    def commit(self) -> None:
        self._plan.unlink()
        with suppress(OSError):  # the next apply removes it
            remove(self._folder)

    def undo(self) -> None:
        """Of this swap, or of one that was killed. It can itself be killed and done again."""
        if self._plan.exists():
            plan = self._read_plan()
            saved = {path: self._old / str(number) for number, path in enumerate(plan.outgoing)}
            for path, brought in plan.incoming:
                if not mode_of(self.new, path) and stamp(self._root, path) == brought:
                    if path in saved and is_file(mode_of(self._old, os.fsencode(saved[path].name))):
                        saved[path].rename(at(self._root, path))
                    else:
                        at(self._root, path).unlink()
            for path in reversed(plan.made):
                if _is_empty(self._root, path):
                    at(self._root, path).rmdir()
            numbered = reversed(list(enumerate(plan.outgoing)))
            if clashes := [said for n, path in numbered if (said := self._put_back(n, path))]:
                raise HandrailError(
                    "nothing was applied: an earlier apply was cut off, and these have changed "
                    f"since. Keep the version that you want of each, then delete {self._folder}:\n"
                    + "\n".join(clashes)
                )
            self._plan.unlink()
        remove(self._folder)

    def _put_back(self, number: int, path: bytes) -> str | None:
        """What is there now is the user's later work, and is never overwritten."""
        saved, target = self._old / str(number), at(self._root, path)
        if not os.path.lexists(saved):
            return None
        with suppress(FileExistsError, NotADirectoryError, FileNotFoundError):
            if not os.path.lexists(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                saved.rename(target)
                return None
            if os.path.samestat(saved.lstat(), target.lstat()):  # it was never replaced
                return None
            if (saved.is_dir() and not saved.is_symlink()) or filecmp.cmp(saved, target, False):
                return None
        return f"  {readable(path)}, whose earlier version is {FOLDER}/old/{number}"

    def _write_plan(self, outgoing: Collection[bytes], incoming: Collection[bytes]) -> _Plan:
        root, needed = self._root, parents(incoming)
        emptied = parents(outgoing) - needed
        for path in incoming:  # a file may take the place of a folder of empty folders
            if stat.S_ISDIR(mode_of(root, path)):
                inside = (each for each in at(root, path).rglob("*") if not each.is_symlink())
                emptied |= {path, *(bytes(e.relative_to(root)) for e in inside if e.is_dir())}
        # Where case is ignored, a folder that goes out may seem to be one that is needed.
        leaving = {path.lower() for path in emptied}
        made = [p for p in needed if p.lower() in leaving or not stat.S_ISDIR(mode_of(root, p))]
        plan = _Plan(
            folder=self._folder.lstat().st_ino,
            outgoing=[*sorted(outgoing), *sorted(emptied, reverse=True)],
            incoming=[(path, stamp(self.new, path)) for path in incoming],
            made=sorted(made),
        )
        draft = self._plan.with_suffix(".draft")
        draft.write_bytes(msgspec.msgpack.encode(plan))
        _sync(self.new, {*incoming, *needed, b""})
        sync(draft)
        draft.rename(self._plan)
        _sync(root, {os.fsencode(FOLDER), b""})
        return plan

    def _read_plan(self) -> _Plan:
        with suppress(msgspec.DecodeError):
            plan = msgspec.msgpack.decode(self._plan.read_bytes(), type=_Plan)
            if plan.folder == self._folder.lstat().st_ino:
                return plan
        raise HandrailError(
            f"nothing was applied: {self._folder} is from an apply that was cut off somewhere "
            "else. Check your tree and that folder's `old`, then delete the folder"
        )


def stamp(root: Path, path: bytes) -> Stamp | None:
    """It stays the same through a rename, and changes with an edit."""
    if not mode_of(root, path):
        return None
    facts = os.lstat(at(root, path))
    return facts.st_ino, facts.st_mode, facts.st_size, facts.st_mtime_ns


def _sync(root: Path, paths: Collection[bytes]) -> None:
    for path in paths:
        mode = mode_of(root, path)
        if stat.S_ISREG(mode) or stat.S_ISDIR(mode):
            with suppress(PermissionError, FileNotFoundError):  # unreadable, or renamed by case
                sync(at(root, path))


def _save(file: Path, place: Path) -> None:
    """By a second name, so that an editor or a build never finds the file missing."""
    try:
        os.link(file, place, follow_symlinks=False)
    except OSError:  # this disk has no hard links, or the file is another user's
        file.rename(place)


def _is_empty(root: Path, path: bytes) -> bool:
    return stat.S_ISDIR(mode_of(root, path)) and not os.listdir(at(root, path))
