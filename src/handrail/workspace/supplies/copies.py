"""`workspace.copy`: finding what it names, and keeping a checkout's copy like the original."""

import os
import re
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from handrail.records.checkouts import is_inside
from handrail.records.failures import Failed, failure
from handrail.workspace.files import at, parents, remove
from handrail.workspace.git.process import split
from handrail.workspace.git.user_repo import UserRepo
from handrail.workspace.supplies import environments, inventory, virtualenvs
from handrail.workspace.supplies.clones import clone
from handrail.workspace.supplies.inventory import Inventory

AUTO = "auto"
# Installing a project may leave these beside its source. Unlike a build, no edit outdates them.
_LEFT_BY_INSTALLING = re.compile(
    r"_*version_*\.py|.+\.egg-info|(?:Cargo|Gemfile|Pipfile|bun|pdm|poetry|uv|yarn)\.lock"
    r"|package-lock\.json|pnpm-lock\.yaml"
)


class Copied(msgspec.Struct):
    """Both sides, as they were when the copy was made."""

    original: Inventory = msgspec.field(default_factory=Inventory)
    copy: Inventory = msgspec.field(default_factory=Inventory)


def is_installed(path: Path) -> bool:
    """Whether an ignored path is a package manager's work, which is what `auto` stands for."""
    if path.name == "node_modules":
        return path.is_dir()
    return bool(_LEFT_BY_INSTALLING.fullmatch(path.name)) or virtualenvs.is_venv(path)


def find(source: UserRepo, names: Iterable[str]) -> list[bytes]:
    """The paths in the user's folder that these names, globs and `auto` stand for."""
    found: list[bytes] = []
    for name in names:
        if name == AUTO:
            found += [p for p in source.ignored_paths if is_installed(at(source.root, p))]
            found += source.half_ignored_venvs
            continue
        try:
            if not (paths := sorted(source.root.glob(name)) if is_inside(name) else []):
                raise FileNotFoundError(f"there is no {name} in {source.root}")
        except (OSError, ValueError) as error:
            raise _failed(name, error) from None
        found += [bytes(path.relative_to(source.root)) for path in paths]
    return [path for path in dict.fromkeys(found) if parents([path]).isdisjoint(found)]


def beside(repo: Path, paths: Iterable[bytes], tracked: Collection[bytes]) -> set[bytes]:
    """The parts of these paths that the tree has no claim on. What it has stays as it is."""
    folders, free = parents(tracked), set()
    waiting = [path for path in paths if not any(up in tracked for up in parents([path]))]
    while waiting:
        path = waiting.pop()
        if path not in folders and path not in tracked:
            free.add(path)
        elif path in folders and at(repo, path).is_dir():
            waiting += [path + b"/" + name for name in os.listdir(bytes(at(repo, path)))]
    return free


def update(repo: Path, work: Path, roots: Collection[bytes], last: Copied) -> Copied:
    """Copy again only the folders that have changed, on either side, since `last`."""
    original = inventory.take(repo, roots, last.original, follow=True)
    present, fresh = inventory.take(work, roots, last.copy), set()
    for root in set(present.roots) - set(original.roots):
        remove(at(work, root))
    for root in original.roots:
        at(work, root).parent.mkdir(parents=True, exist_ok=True)
    for path in original.files:
        remove(at(work, path))
        _copy_file(repo, work, path, follow=True)
    for path, folder in original.folders.items():
        if _same(original, last.original, path) and _same(present, last.copy, path):
            continue
        fresh.add(target := at(work, path))
        if path in present.folders:
            target.chmod(0o755)
            kept = {*split(folder.folders)} & {*split(present.folders[path].folders)}
            for name in present.folders[path].names - kept:
                remove(at(target, name))
        else:
            remove(target)
            target.mkdir()
        for name in split(folder.files):
            _copy_file(repo, work, path + b"/" + name)
    for path, folder in original.folders.items():
        if b"pyvenv.cfg" in split(folder.files):
            move = virtualenvs.mover(repo, work)
            virtualenvs.relocate(at(work, path), at(repo, path).resolve(), move, fresh)
            for packages in fresh.intersection(virtualenvs.site_folders(at(work, path))):
                environments.hook_into(packages, work)
        elif path.endswith(b"node_modules/.bin") and at(work, path) in fresh:
            virtualenvs.relocate_shims(at(work, path), virtualenvs.mover(repo, work))
    return Copied(original, inventory.take(work, roots, present))


def _same(now: Inventory, then: Inventory, path: bytes) -> bool:
    one, other = now.folders.get(path), then.folders.get(path)
    return bool(one and other and one.content == other.content)


def _copy_file(repo: Path, work: Path, path: bytes, follow: bool = False) -> None:
    source, target = bytes(repo) + b"/" + path, bytes(work) + b"/" + path
    try:
        with suppress(FileNotFoundError):  # the user is at work in there too
            mode = os.stat(source, follow_symlinks=follow).st_mode
            if stat.S_ISREG(mode):
                clone(source, target)
            elif stat.S_ISLNK(mode):
                os.symlink(_moved_link(repo, work, path), target)
    except OSError as error:
        raise _failed(os.fsdecode(path), error) from None


def _moved_link(repo: Path, work: Path, path: bytes) -> bytes:
    held = os.readlink(bytes(repo) + b"/" + path)
    if os.path.normpath(os.path.join(os.path.dirname(path), held)).startswith(b"../"):
        # As after `npm link`: from a checkout, the same steps would lead elsewhere.
        held = os.path.normpath(os.path.join(bytes(at(repo, path).parent), held))
    return virtualenvs.mover(repo, work)(held)


def _failed(name: str, error: Exception) -> Failed:
    hint = "workspace.copy names paths in the repository on this machine; "
    hint += "make this one readable, or make it with workspace.setup"
    return Failed(
        failure("environment_error", "copy_failed", hint=hint, detail=str(error), path=name)
    )
