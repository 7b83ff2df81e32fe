"""Reading the user's folder and their repository, and writing to neither."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from handrail.records.checkouts import Snapshot
from handrail.records.failures import HandrailError
from handrail.system.text import native, readable
from handrail.workspace.files import at, is_file, locked, mode_of, parents, remove, walk, write_all
from handrail.workspace.git import trees
from handrail.workspace.git.object_store import ObjectStore
from handrail.workspace.git.process import Git, GitError, join, split
from handrail.workspace.supplies.virtualenvs import is_only_a_venv

_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
_LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
# Git LFS writes below .git whenever it is asked about a file.
NO_LFS = ("filter.lfs.process=", "filter.lfs.clean=", "filter.lfs.required=false")


class Repository(NamedTuple):
    directory: str
    objects: Path
    prefix: str  # from its top to the folder that we were given, with a final slash


def find_repository(root: Path) -> Repository | None:
    git = Git.as_user(root)
    asked = ("--path-format=absolute", "--git-dir", "--git-path", "objects", "--show-prefix")
    try:
        directory, objects, prefix = git.line("rev-parse", *asked).split("\n", 2)
    except GitError as error:
        if "not a git repository (or any" in error.said:
            return None
        raise
    if prefix and git("check-ignore", ".", ok=(0, 1)):
        return None  # the repository around it disowns this folder
    return Repository(directory, Path(objects), prefix)


class UserRepo:
    def __init__(self, root: Path, store: ObjectStore) -> None:
        self.root, self.store = root, store
        self.git = Git.as_user(root)

    @cached_property
    def repository(self) -> Repository | None:
        return find_repository(self.root) if self.root.is_dir() else None

    @cached_property
    def ignored_paths(self) -> list[bytes]:
        """The user's ignored files and folders, but not what is inside those folders."""
        if not self.root.is_dir():
            return []
        listed = {path.rstrip(b"/") for path in split(self._lister(*_LIST_IGNORED))}
        found = [path for path in listed if parents([path]).isdisjoint(listed)]
        if (self.root / ".gitmodules").exists():
            for entry in split(self._lister("ls-files", "-z", "--stage")):
                path = entry.partition(b"\t")[2]
                if entry.startswith(b"160000") and (at(self.root, path) / ".git").exists():
                    inner = UserRepo(at(self.root, path), self.store)
                    found += [path + b"/" + name for name in inner.ignored_paths]
        home = self.store.folder.parent.parent
        return sorted(path for path in found if at(self.root, path) != home)

    @cached_property
    def half_ignored_venvs(self) -> list[bytes]:
        """Untracked virtualenvs of which git ignores only a part, as a rule for `lib/` does."""
        ignored = {at(self.root, path) for path in self.ignored_paths}
        folders = sorted(parents(self.ignored_paths))
        found = [folder for folder in folders if is_only_a_venv(at(self.root, folder), ignored)]
        tracked = parents(split(self._lister("ls-files", "-z"))) if found else set()
        return [folder for folder in found if folder not in tracked]

    def snapshot(self, git: Git, ignore: Collection[str], without: Collection[bytes]) -> Snapshot:
        """`ignore` are globs, and `without` are folders."""
        index = self.store.cache / "snapshot.index"
        with locked(self.store.folder / "snapshot.lock") as lock:
            remove(index.with_suffix(".index.lock"))
            git = git.holding(lock).using("core.fsync=index,loose-object", index_file=index)
            tree, submodules = self._record(git.using(work_tree=self.root), ignore, without)
        asked = b"HEAD\nHEAD:./\n"
        found = self.git.line("cat-file", "--batch-check", stdin=asked) if self.repository else ""
        head = found.split()[0] if found.split()[1:2] == ["commit"] else None
        dirty = tree not in found
        if dirty and head:  # filters and submodules make the trees differ as well
            flags = ("--porcelain", "--no-renames", "--untracked-files=normal", ".")
            dirty = bool(self.git.using(*NO_LFS)("status", *flags))
        return Snapshot(tree, head, tuple(sorted(map(readable, submodules))), dirty)

    def snapshot_of(self, git: Git, revision: str) -> Snapshot:
        asked = ("rev-parse", "--verify", "-q", "--end-of-options", revision + "^{commit}")
        if not (commit := self.repository and self.git.line(*asked, ok=(0, 1))):
            raise HandrailError(f"workspace.from: {revision!r} is not a commit in {self.root}")
        known = self.store.cache / f"{commit}.json"
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(known.read_bytes(), type=Snapshot)
        with self.store.scratch() as scratch:
            folder, submodules = self.export(commit, scratch)
            git = git.using(index_file=scratch / "ours", work_tree=folder)
            tree = trees.record(git, walk(folder).files, (), pack=True)
        snapshot = Snapshot(tree, commit, tuple(map(readable, submodules)))
        known.write_bytes(msgspec.json.encode(snapshot))
        return snapshot

    def export(
        self, commit: str, scratch: Path, only: Collection[bytes] | None = None
    ) -> tuple[Path, list[bytes]]:
        """A commit's files as the user's filters would check them out, and its submodules."""
        assert self.repository
        folder = scratch / "files" / self.repository.prefix
        folder.mkdir(parents=True)
        (scratch / "fetched").mkdir()  # takes what a partial clone fetches on demand
        git = self.aside(scratch).using(object_directory=scratch / "fetched")
        git = replace(git.borrowing(self.repository.objects), cwd=folder)
        git("read-tree", commit)
        entries = [entry.split(b"\t", 1) for entry in split(git("ls-files", "-z", "--stage"))]
        entries = [entry for entry in entries if only is None or entry[1] in only]
        git("checkout-index", "-z", "--stdin", stdin=join(path for _, path in entries))
        links = {path: facts.split()[1] for facts, path in entries if facts.startswith(b"160000")}
        for path, oid in links.items():
            if (at(self.root, path) / ".git").exists():
                with self.store.scratch() as inner:
                    files, _ = UserRepo(at(self.root, path), self.store).export(oid.decode(), inner)
                    files.rename(at(folder, path))
        return folder, list(links)

    def aside(self, scratch: Path) -> Git:
        """The user's git, with an index and a working tree in `scratch` instead of theirs."""
        directory = self.repository.directory if self.repository else self.store.git.cwd
        whole = self.git.using("core.sparseCheckout=false", "index.sparse=false", dir=directory)
        return whole.using(index_file=scratch / "index", work_tree=scratch / "files")

    def ignored(self, paths: Collection[bytes], rules: dict[bytes, bytes]) -> set[bytes]:
        """Which paths are ignored, by these .gitignore files and by the user's wider rules."""
        prefix = self.repository.prefix if self.repository else ""
        contents = {prefix + os.fsdecode(path): text for path, text in rules.items()}
        for above, real in zip(Path(prefix).parents, self.root.parents, strict=False):
            with suppress(FileNotFoundError):
                contents[str(above / ".gitignore")] = (real / ".gitignore").read_bytes()
        start = b"./" + os.fsencode(prefix)  # so that no name reads as a magic pathspec
        with self.store.scratch() as scratch:
            write_all(scratch / "files", {".gitignore": b""} | contents)
            flags, asked = ("--no-index", "-z", "--stdin"), join(start + path for path in paths)
            found = self.aside(scratch)("check-ignore", *flags, stdin=asked, ok=(0, 1))
        return {path.removeprefix(start) for path in split(found)}

    def _record(
        self, git: Git, ignore: Collection[str], without: Collection[bytes]
    ) -> tuple[str, list[bytes]]:
        with git.meanwhile("diff-files", "-z", "--name-only") as touched:
            with git.meanwhile("ls-files", "-z") as indexed:
                listed, before = self._listed(ignore, without), set(split(indexed()))
            waiting = (listed - before) | (listed & set(split(touched())))
        unchanged, present, submodules = listed - waiting, set(), []
        while waiting:
            path = waiting.pop().rstrip(b"/")
            mode, full = mode_of(self.root, path), at(self.root, path)
            if is_file(mode):
                present.add(path)
            elif stat.S_ISDIR(mode) and (full / ".git").exists():
                submodules.append(path)
                waiting |= {path + b"/" + name for name in UserRepo(full, self.store)._listed()}
            elif stat.S_ISDIR(mode) and not any(full.iterdir()):
                submodules.append(path)  # not initialised
        return trees.record(git, present, before - unchanged - present, pack=True), submodules

    @property
    def _lister(self) -> Git:
        plain = self.git.using(dir=self.store.git.cwd, work_tree=self.root)
        return self.git if self.repository else plain

    def _listed(self, ignore: Collection[str] = (), without: Collection[bytes] = ()) -> set[bytes]:
        excluded = [native(f"--exclude={glob}") for glob in ignore]
        listed = set(split(self._lister(*_LIST, *excluded)))
        home = self.store.folder.parent.parent
        if home.is_relative_to(self.root):
            without = [*without, bytes(home.relative_to(self.root))]
        inside = tuple(folder + b"/" for folder in without)
        return {path for path in listed if not path.startswith(inside)} if inside else listed
