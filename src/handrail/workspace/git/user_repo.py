"""Reading the user's folder and their repository, and writing to neither."""

import os
import re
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
from handrail.system.text import encode, native, readable
from handrail.workspace.files import at, is_file, locked, mode_of, parents, remove, walk, write_all
from handrail.workspace.git import trees
from handrail.workspace.git.object_store import ObjectStore
from handrail.workspace.git.process import Git, GitError, join, split
from handrail.workspace.git.trees import SUBMODULE
from handrail.workspace.supplies import virtualenvs

_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
_LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
_MOST_UNCOMMITTED, _AT_ONCE = 100, 500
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


def _has_commit(git: Git, commit: str) -> bool:
    return bool(git("rev-parse", "--verify", "-q", commit + "^{commit}", ok=(0, 1)))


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
            for path in self.submodule_commits():
                if (at(self.root, path) / ".git").exists():
                    inner = UserRepo(at(self.root, path), self.store)
                    found += [path + b"/" + name for name in inner.ignored_paths]
        home = self.store.folder.parent.parent
        return sorted(path for path in found if at(self.root, path) != home)

    @cached_property
    def half_ignored_venvs(self) -> list[bytes]:
        """Those of which git ignores only a part, as a rule for `lib/` does, and with no source."""
        folders = sorted(parents(self.ignored_paths))
        found = [folder for folder in folders if virtualenvs.is_venv(at(self.root, folder))]
        tracked = parents(split(self._lister("ls-files", "-z"))) if found else set()
        listed = self._listed() if found else set()

        def is_only_a_venv(folder: bytes) -> bool:
            inside = (p[len(folder) + 1 :] for p in listed if p.startswith(folder + b"/"))
            return folder not in tracked and virtualenvs.owns(at(self.root, folder), inside)

        return list(filter(is_only_a_venv, found))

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
        # Filters and submodules make the trees differ as well.
        uncommitted = self._uncommitted() if head and tree not in found else []
        return Snapshot(
            tree,
            head,
            tuple(sorted(map(readable, submodules))),
            dirty=bool(uncommitted) or not head,
            uncommitted=tuple(map(readable, uncommitted[:_MOST_UNCOMMITTED])),
        )

    def _uncommitted(self) -> list[bytes]:
        assert self.repository
        flags = ("-z", "--porcelain", "--no-renames", "--untracked-files=normal", ".")
        shown = (entry[3:] for entry in split(self.git.using(*NO_LFS)("status", *flags)))
        prefix = os.fsencode(self.repository.prefix)
        return sorted({*(path.removeprefix(prefix) or b"." for path in shown), *self.hidden_edits})

    @cached_property
    def hidden_edits(self) -> list[bytes]:
        """Those that `git status` does not show, under --skip-worktree or --assume-unchanged."""
        listed = self.git("ls-files", "-z", "-v", "--stage") if self.repository else b""
        flagged = re.findall(rb"(?:^|\0)([Ssh]) 100\d+ (\w+) 0\t([^\0]+)", listed)
        staged = {path: oid for _, oid, path in flagged if stat.S_ISREG(mode_of(self.root, path))}
        # A file under --skip-worktree that is missing lies outside a sparse checkout.
        found = [path for flag, _, path in flagged if flag == b"h" and path not in staged]
        for first in range(0, len(paths := list(staged)), _AT_ONCE):
            some = paths[first : first + _AT_ONCE]
            ids = self.git.using(*NO_LFS)("hash-object", "--", *map(os.fsdecode, some)).split()
            found += [path for path, oid in zip(some, ids, strict=True) if oid != staged[path]]
        return found

    def has_committed(self, commit: str, text: str) -> bool:
        with suppress(GitError):  # the repository is not here, or no longer has the commit
            return bool(self.git("grep", "-lF", "-f", "-", commit, stdin=encode(text)))
        return False

    def snapshot_of(self, git: Git, revision: str) -> Snapshot:
        asked = ("rev-parse", "--verify", "-q", "--end-of-options", revision + "^{commit}")
        if not (commit := self.repository and self.git.line(*asked, ok=(0, 1))):
            raise HandrailError(f"workspace.from: {revision!r} is not a commit in {self.root}")
        known = self.store.cache / f"{commit}.snapshot"
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(known.read_bytes(), type=Snapshot)
        with self.store.scratch() as scratch:
            folder, submodules = self.export(commit, scratch)
            git = git.using(index_file=scratch / "ours", work_tree=folder)
            tree = trees.record(git, walk(folder).files, (), pack=True)
        snapshot = Snapshot(tree, commit, tuple(map(readable, submodules)))
        if not submodules:  # what those hold depends on which of them are checked out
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
        links = {path: facts.split()[1] for facts, path in entries if facts.startswith(SUBMODULE)}
        for path, oid in links.items():
            if submodule := self.submodule(path, oid.decode()):
                with self.store.scratch() as inner:
                    files, _ = submodule.export(oid.decode(), inner)
                    files.rename(at(folder, path))
        return folder, list(links)

    def submodule(self, path: bytes, commit: str) -> "UserRepo | None":
        """Where to read that commit of a submodule. None if it is not checked out."""
        assert self.repository
        inner = UserRepo(at(self.root, path), self.store)
        if (inner.root / ".git").exists():
            if not _has_commit(inner.git, commit):
                raise HandrailError(
                    f"the submodule {readable(path)} lacks its commit {commit[:12]}; "
                    f"run `git fetch origin {commit}` in it"
                )
            return inner
        if path not in self.submodule_commits():
            # It was moved or removed since, and git has kept its objects.
            for objects in Path(self.repository.directory).glob("modules/**/objects"):
                if _has_commit(self.git.borrowing(objects), commit):
                    inner.repository = Repository(self.repository.directory, objects, "")
                    return inner
        return None

    def submodule_commits(self, commit: str | None = None) -> dict[bytes, str]:
        """By path, as that commit records them, or else the index."""
        asked = ("ls-tree", "-r", "-z", commit) if commit else ("ls-files", "-z", "--stage")
        found = re.findall(
            rb"(?:^|\0)160000 (?:commit )?(\w+)[ \d]*\t([^\0]+)", self._lister(*asked)
        )
        return {path: oid.decode() for oid, path in found}

    def outside_sparse_checkout(self, paths: set[bytes]) -> set[bytes]:
        """Of paths that are not on the disk, those that the repository has all the same."""
        if not (paths and self.repository):
            return set()
        entries = split(self.git("ls-files", "-z", "-t"))
        return paths & {entry[2:] for entry in entries if entry.startswith(b"S ")}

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
