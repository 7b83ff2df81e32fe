"""Lending the user's history to checkouts.

A checkout reads their objects where they are, and gets its own copy of their refs. So nothing that
git does in it can change their repository, and the cost does not grow with their history.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handrail.system.text import readable
from handrail.workspace.files import locked, write_all
from handrail.workspace.git.object_store import SKELETON, ObjectStore
from handrail.workspace.git.process import Git, GitError
from handrail.workspace.git.user_repo import UserRepo

BRANCH = "refs/heads/handrail-checkout"  # ours; `main` stays the user's, for `git diff main`
_KINDS = ("refs/heads", "refs/remotes", "refs/tags")


@dataclass(frozen=True)
class LentHistory:
    head: str  # the user's commit that the run started from
    tree: str
    time: int
    objects: tuple[Path, ...]
    files: dict[str, bytes]  # for a checkout's .git


def borrow(source: UserRepo, head: str, remote: str | None) -> LentHistory | None:
    """None if it is not to be had. No result of ours depends on it."""
    with suppress(GitError):
        if (repository := source.repository) and not repository.prefix:
            return _read(source.git, repository.objects, head, source.store)
    if remote:
        with suppress(GitError):
            git = _fetch(source.store, remote)
            return _read(git, git.cwd / "objects", head, source.store)
    return None


def refs_now(source: UserRepo) -> list[bytes]:
    with suppress(GitError):
        if source.repository and not source.repository.prefix:
            shape = "--format=%(objectname) %(refname)"
            return source.git("for-each-ref", shape, *_KINDS).splitlines()
    return []


def taken_in(source: UserRepo, git: Git, directory: Path, base: str) -> str | None:
    """Its refs are read as files, since git would obey the settings that the attempt left."""
    heads = set()
    for name in (BRANCH, "MERGE_HEAD"):
        with suppress(OSError):
            heads.update(re.findall("[0-9a-f]{40}", readable((directory / name).read_bytes())))
    with suppress(GitError):
        if heads - {base}:
            new = git("rev-list", *heads, f"^{base}")
            known = source.git("cat-file", "--batch-check", stdin=new).decode().splitlines()
            return next((line[:40] for line in known if not line.endswith("missing")), None)
    return None


def push(source: UserRepo, head: str, remote: str) -> None:
    """For workers that do not have the repository."""
    if source.repository and not source.repository.prefix:
        under = f"{source.store.namespace}/history"
        refs = [f"+{head}:{under}/start", *(f"+{kind}/*:{under}/{kind}/*" for kind in _KINDS)]
        flags = ("-q", "--no-signed", "--no-follow-tags", "--no-recurse-submodules")
        try:
            source.git("push", *flags, "--", _address(remote), *refs)
        except GitError as error:
            hint = "`history: true` pushes your history to --remote, which a shallow clone cannot"
            raise GitError(error.said.replace(remote, "the remote"), hint) from None


def _fetch(store: ObjectStore, remote: str) -> Git:
    folder, under = store.folder / "fetched-history", f"{store.namespace}/history"
    git = Git.as_user(folder).using(dir=folder)
    refs = [f"+{under}/start:refs/start", *(f"+{under}/{kind}/*:{kind}/*" for kind in _KINDS)]
    with locked(store.folder / "history.lock") as lock:
        write_all(folder, SKELETON | {"config": b"[core]\nbare = true\n"})
        git.holding(lock)("fetch", "-q", "--no-tags", "--prune", "--", _address(remote), *refs)
    return git


def _address(remote: str) -> str:
    return os.path.abspath(remote) if os.path.exists(remote) else remote


def _read(git: Git, objects: Path, head: str, store: ObjectStore) -> LentHistory | None:
    if len(head) != 40:  # a SHA-256 repository: our objects cannot be mixed with its own
        return None
    header = git("cat-file", "commit", head).partition(b"\n\n")[0].split(b"\n")
    committer = next(line for line in header if line.startswith(b"committer "))
    files = _refs(git, store)
    with suppress(FileNotFoundError):
        files["shallow"] = (objects.parent / "shallow").read_bytes()
    return LentHistory(
        head=head,
        tree=header[0].split()[1].decode(),
        time=int(committer.split()[-2]),
        objects=(objects, *_borrowed_by(objects)),
        files=files,
    )


def _refs(git: Git, store: ObjectStore) -> dict[str, bytes]:
    """As the run first saw them: `git diff main` must not show what the user commits meanwhile."""
    if not store.history.exists():
        shape = "--format=%(objectname) %(refname)%(if)%(symref)%(then) %(symref)%(end)"
        store.write(store.history, git("for-each-ref", shape, *_KINDS))
    packed, files = [b"# pack-refs with: sorted "], {}
    ours = BRANCH.encode()
    for line in store.history.read_bytes().splitlines():
        name, _, target = line[41:].partition(b" ")
        if target:  # origin/HEAD
            files[os.fsdecode(name)] = b"ref: %s\n" % target
        elif not name.startswith(ours):
            packed.append(line)
    return files | {"packed-refs": b"\n".join(packed) + b"\n"}


def _borrowed_by(objects: Path) -> list[Path]:
    """As after `git clone --reference`. Git finds these itself, but a sandbox must be told."""
    with suppress(FileNotFoundError):
        lines = os.fsdecode((objects / "info/alternates").read_bytes()).splitlines()
        return [(objects / line).resolve() for line in lines if line and line[0] != "#"]
    return []
