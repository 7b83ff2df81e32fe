"""The files that an audit's snapshot will hold, and those that git knows of but has left out."""

import os
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from handrail.agents.static.source_files import ENVIRONMENT_MARKS, INSTALLED, is_code, is_script
from handrail.audit.folders import above, holders, parent
from handrail.records.failures import HandrailError
from handrail.system.text import decode, encode, native
from handrail.workspace.files import walk
from handrail.workspace.git.object_store import ObjectStore
from handrail.workspace.git.process import Git, join, split
from handrail.workspace.git.user_repo import UserRepo, find_repository

_SUBMODULE = b"160000"


@dataclass
class RepoInventory:
    root: Path
    sizes: dict[str, int] = field(default_factory=dict)  # of each regular file, in bytes
    sparse: set[str] = field(default_factory=set)  # files outside a sparse checkout
    empty_submodules: set[str] = field(default_factory=set)

    @cached_property
    def environments(self) -> set[str]:
        """Virtualenvs and conda environments, whatever they are called."""
        every = (*self.sizes, *holders(self.sizes))
        return {parent(path) for path in every if path.endswith(ENVIRONMENT_MARKS)} - {"."}

    @cached_property
    def folders(self) -> set[str]:
        """Those that can be scopes: not empty, hidden or installed."""
        shown = (path for path in self.sizes if not is_hidden(path))
        return {
            folder
            for folder in holders(shown)
            if not set(folder.split("/")).intersection(INSTALLED)
            and not self.environments.intersection((folder, *above(folder)))
        }

    def source_files(self) -> list[str]:
        return sorted(n for n in self.sizes if is_code(n) or is_script(self.root, native(n)))

    def path(self, name: str) -> Path:
        return self.root / native(name)

    def head(self, name: str, size: int) -> bytes:
        """A file that cannot be read is left for the snapshot to report."""
        with suppress(OSError), open(f"{self.root}/{native(name)}", "rb", buffering=0) as file:
            return file.read(size)
        return b""

    def is_absent(self, folder: str) -> bool:
        """Whether git has a reason for this folder to be missing or empty."""
        in_submodule = self.empty_submodules.intersection((folder, *above(folder)))
        return bool(in_submodule) or any(path.startswith(f"{folder}/") for path in self.sparse)

    def marked(self, names: list[str]) -> dict[str, str]:
        """The files that .gitattributes calls `vendored` or `generated`, as GitHub reads it."""
        rules = (name for name in self.sizes if name.endswith(".gitattributes"))
        if not any(b"linguist-" in self.path(name).read_bytes() for name in rules):
            return {}
        asked = ("check-attr", "-z", "--stdin", "linguist-vendored", "linguist-generated")
        with _git_in(self.root) as git:
            said = split(git(*asked, stdin=join(encode(name) for name in names)))
        return {
            decode(path): attribute.decode().removeprefix("linguist-")
            for path, attribute, value in zip(said[::3], said[1::3], said[2::3], strict=True)
            if value in (b"set", b"true")
        }

    def add(self, name: str) -> bool:
        """False if nothing of that name is there."""
        try:
            facts = os.lstat(f"{self.root}/{native(name)}")
        except OSError:
            return False
        if stat.S_ISREG(facts.st_mode):
            self.sizes[name] = facts.st_size
        return True


def is_hidden(path: str) -> bool:
    return "/." in f"/{path}"


@contextmanager
def inventory_of(
    root: Path, revision: str | None = None, ignore: Sequence[str] = ()
) -> Iterator[RepoInventory]:
    """Of the folder as it is, or as a commit has it. Its files can be read inside the block."""
    if not root.is_dir():
        raise HandrailError(f"{root} is not a folder")
    if revision is None:
        inventory = RepoInventory(root)
        _list(inventory, "", ignore)
        yield inventory
        return
    commit = commit_of(root, revision, flag="--from")
    with tempfile.TemporaryDirectory(prefix="handrail-") as temporary:
        store = ObjectStore(Path(temporary).resolve(), "audit")
        with store.open(), store.scratch() as scratch:
            folder, submodules = UserRepo(root, store).export(commit, scratch)
            inventory = RepoInventory(folder)
            for name in walk(folder).files:
                inventory.add(decode(name))
            inventory.empty_submodules = set(map(decode, submodules)) - holders(inventory.sizes)
            yield inventory


def commit_of(root: Path, revision: str, *, flag: str) -> str:
    asked = ("rev-parse", "--verify", "-q", "--end-of-options", revision + "^{commit}")
    if find_repository(root) and (commit := Git.as_user(root).line(*asked, ok=(0, 1))):
        return commit
    raise HandrailError(f"{flag}: {revision!r} is not a commit in {root}")


def _list(inventory: RepoInventory, prefix: str, ignore: Sequence[str] = ()) -> None:
    installed = [f"{name}/" for name in (*INSTALLED, ".venv")]
    excluded = [native(f"--exclude={glob}") for glob in (*installed, *ignore)]
    with _git_in(inventory.path(prefix)) as git:
        entries = split(git("ls-files", "-ztsco", "--exclude-standard", *excluded))
    for entry in entries:
        tag, rest = entry[:1], entry[2:]
        is_tracked = tag != b"?"
        name = prefix + decode(rest.partition(b"\t")[2] if is_tracked else rest)
        if name.endswith("/") or (is_tracked and rest.startswith(_SUBMODULE)):
            folder = name.rstrip("/")
            if (inventory.path(folder) / ".git").exists():
                _list(inventory, f"{folder}/")
            else:
                inventory.empty_submodules.add(folder)
        elif not inventory.add(name) and tag == b"S":
            inventory.sparse.add(name)


@contextmanager
def _git_in(folder: Path) -> Iterator[Git]:
    """Git is lent an empty repository where the folder has none."""
    git = Git.as_user(folder)
    if find_repository(folder):
        yield git
        return
    with tempfile.TemporaryDirectory() as empty:
        git("init", "-q", "--bare", "--template=", empty)
        yield git.using(dir=empty, work_tree=folder.absolute())
