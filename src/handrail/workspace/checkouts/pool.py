"""The pool of checkouts. A slot is trusted in nothing: each user resets it first."""

import fcntl
import hashlib
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from handrail.records.failures import Failed, failure
from handrail.system.text import readable, say
from handrail.workspace.checkouts import links
from handrail.workspace.files import Listing, at, locked, parents, remove, walk
from handrail.workspace.git import trees
from handrail.workspace.git.object_store import ObjectStore
from handrail.workspace.git.process import Git, GitError, join, split

_IF_FREE = fcntl.LOCK_EX | fcntl.LOCK_NB
_LASTING = ("work", "index", "folders", "recent", "supplies", "copied", "recipe")


class Slot:
    """A folder of files, with an index that only Handrail uses."""

    def __init__(self, store: ObjectStore, git: Git, folder: Path, lock: int, repo: Path) -> None:
        self.store, self.folder, self.lock, self._repo = store, folder, lock, repo
        self.work, self.index = folder / "work", folder / "index"
        self.quarantine = folder / "quarantine"
        self.turned_links: dict[bytes, bytes] = {}  # those laid out otherwise than the tree says
        try:
            self._tidy()
        except PermissionError:
            self.set_aside()
        git = store.quarantined(git.holding(lock), self.quarantine)
        self.git = git.using(index_file=self.index, work_tree=self.work)

    def _tidy(self) -> None:
        self.folder.mkdir(exist_ok=True)
        for entry in self.folder.iterdir():  # a gate's tools would find a stray ../conftest.py
            if entry.name not in _LASTING:
                remove(entry)
        self.quarantine.mkdir()
        self.mend()

    def set_aside(self) -> None:
        """Start afresh. What a container left as root can be moved, though not removed."""
        aside = self.folder.with_name(f"aside-{os.urandom(4).hex()}")
        self.folder.rename(aside)
        shutil.rmtree(aside, ignore_errors=True)
        self._tidy()

    def mend(self) -> None:
        """An attempt may delete even the folder, or leave a link in its place."""
        if self.work.is_symlink() or not self.work.is_dir():
            remove(self.work)
            self.work.mkdir()

    def vacate(self) -> None:
        """Remove the objects of the last use, which may hold a secret."""
        remove(self.quarantine)
        self._remove_git()

    def _remove_git(self) -> None:
        self.mend()
        if self.work.stat().st_mode & 0o700 != 0o700:
            self.work.chmod(0o755)
            remove(self.index)  # git would not notice that the files are read-only too
        remove(self.work / ".git")

    def survey(self, skip: Set[bytes] = frozenset()) -> Listing:
        return walk(self.work, self.folder / "folders", skip)

    def reset(self, tree: str, spare: Set[bytes] = frozenset()) -> set[bytes]:
        """Leave exactly the tree's files and the spared paths, and give the former."""
        try:
            self._remove_git()
            files = self._reset(tree, spare)
        except (GitError, OSError):  # a damaged index, or files that cannot be replaced
            remove(self.index)
            remove(self.work)
            self.work.mkdir()
            files = self._reset(tree, spare)
        if self._ignores_case():
            _refuse_twins(files)
        return files

    def refill(self, tree: str, files: Set[bytes], its_links: Set[bytes]) -> None:
        """As `reset`, but from nothing, which for a small tree is quicker than comparing."""
        if self._ignores_case():
            _refuse_twins(files)
        remove(self.index)
        remove(self.work)
        self.work.mkdir()
        self.git("read-tree", "--reset", "-u", tree)
        self.turned_links = links.turn_inwards(self.work, its_links, self._repo)

    def _reset(self, tree: str, spare: Set[bytes]) -> set[bytes]:
        git = self.git
        with git.meanwhile("diff-index", "-z", "-R", tree) as differences:
            with git.meanwhile("ls-files", "-z") as indexed:
                found, wanted = self.survey(spare), set(split(indexed()))
            changes = trees.parse_changes(differences())
        stale = {change.path for change in changes if change.mode != trees.ABSENT}
        recent = self._recent() & wanted & found.files - {change.path for change in changes}
        # diff-index is silent about an entry that neither the tree nor the folder has.
        lost = wanted - found.files - {change.path for change in changes}
        if lost and self._ignores_case():  # or about one that is there, but spelt otherwise
            raise FileExistsError
        changes += [trees.TreeChange(path, b"", trees.ABSENT, b"0" * 40) for path in lost]
        wanted -= {change.path for change in changes}
        wanted |= stale
        claimed = parents(stale) | stale
        displaced = {p for p in spare if p in claimed or not wanted.isdisjoint(parents([p]))}
        one_of_each = (next(filter(wanted.__contains__, f), b"") for f in found.folders.values())
        folders = parents([*one_of_each, *stale, *(spare - displaced)]) | {b""}
        for path in found.files - wanted:
            os.unlink(bytes(self.work) + b"/" + path)
        unwanted = (found.folders.keys() - folders) | found.others
        unwanted |= {path for path in displaced if os.path.dirname(path) in found.folders}
        for path in sorted(unwanted, reverse=True):
            remove(at(self.work, path))
        if changes:
            trees.stage(git, changes)
        if stale:
            git("checkout-index", "-z", "-f", "-u", "--stdin", stdin=join(sorted(stale)))
        if recent or stale:
            self._mind_modes(recent - found.links, stale)
        laid = (found.links & wanted) - stale | {c.path for c in changes if c.mode == trees.LINK}
        self.turned_links = links.turn_inwards(self.work, laid, self._repo)
        return wanted

    def _recent(self) -> set[bytes]:
        with suppress(FileNotFoundError):
            return set(split((self.folder / "recent").read_bytes()))
        return set()

    def _mind_modes(self, recent: Set[bytes], written: Set[bytes]) -> None:
        """Git goes by whole seconds, so it misses a `chmod` in the second that wrote the file."""
        usual, young, top = self.index.stat().st_mode & 0o666, {*written}, bytes(self.work) + b"/"
        for path in recent:
            facts = os.lstat(top + path)
            mode = usual | (usual & 0o444) >> 2 if facts.st_mode & stat.S_IXUSR else usual
            if stat.S_IMODE(facts.st_mode) != mode:
                os.chmod(top + path, mode)
            if facts.st_ctime > time.time() - 2:
                young.add(path)
        (self.folder / "recent").write_bytes(join(young))

    def _ignores_case(self) -> bool:
        return (self.folder / "WORK").exists()


def _refuse_twins(files: Set[bytes]) -> None:
    """On such a disk two names would be one file, and the other would seem changed or deleted."""
    seen: dict[str, str] = {}
    for path in map(readable, chain(files, parents(files))):
        if (twin := seen.setdefault(path.casefold(), path)) != path:
            hint = "this disk cannot hold both; rename one, or put HANDRAIL_HOME on a disk that can"
            paths = sorted((twin, path))
            raise Failed(
                failure("environment_error", "names_differ_by_case", hint=hint, paths=paths)
            )


def slots_folder(store: ObjectStore) -> Path:
    """With no space in its path, which would break a Makefile's $(CURDIR) and a script's #!."""
    if " " in str(store.folder):
        from platformdirs import user_cache_path

        name = hashlib.sha256(bytes(store.folder)).hexdigest()[:16]
        elsewhere = user_cache_path("handrail").resolve() / "workspaces" / name / "slots"
        if " " not in str(elsewhere):
            return elsewhere
    return store.folder / "slots"


@contextmanager
def take_slot(
    store: ObjectStore, git: Git, repo: Path, *, kind: str, recipe: str | None = None
) -> Iterator[Slot]:
    """A free slot of a kind: one whose supplies have this recipe, or else the first."""
    pool = slots_folder(store)
    for folder in (pool.parent, pool):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    stocked = (path.parent for path in sorted(pool.glob(f"{kind}-*/recipe"))) if recipe else ()
    fitting = (folder for folder in stocked if _recipe_of(folder) == recipe)
    with ExitStack() as stack:
        for folder in chain(fitting, (pool / f"{kind}-{number}" for number in count())):
            with suppress(BlockingIOError):
                lock = stack.enter_context(locked(folder.with_suffix(".lock"), _IF_FREE))
                break
        yield Slot(store, git, folder=folder, lock=lock, repo=repo)


def _recipe_of(folder: Path) -> str | None:
    with suppress(OSError):
        return readable((folder / "recipe").read_bytes())
    return None


def from_checkout(path: str) -> str:
    """An absolute path into any checkout, as a path in its tree. Others stay as they are."""
    return re.sub(r"^/.*?/workspaces/\w+/slots/[\w-]+/work/", "", path)


def collect_garbage(home: Path) -> None:
    """Remove idle checkouts, and the unpinned objects of each store that is not in use."""
    for directory in home.resolve().glob("workspaces/*/git"):
        store = ObjectStore(directory.parent)
        for pool in {slots_folder(store), store.folder / "slots"}:
            for lock in pool.glob("*.lock"):
                with suppress(BlockingIOError), locked(lock, _IF_FREE):
                    _discard(lock.with_suffix(""))
            for aside in pool.glob("aside-*"):
                _discard(aside)
        store.prune()


def _discard(folder: Path) -> None:
    try:
        remove(folder)
    except PermissionError:
        shutil.rmtree(folder, ignore_errors=True)
        say(f"warning: {folder} holds files of another user; remove it as root")
