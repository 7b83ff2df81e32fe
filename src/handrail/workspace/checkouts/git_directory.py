"""The .git of a checkout, for the attempt's own use. Only its index and heads are read back."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from handrail.workspace.checkouts.history import BRANCH, LentHistory
from handrail.workspace.checkouts.pool import Slot
from handrail.workspace.files import write_all
from handrail.workspace.git.object_store import NO_TIME, SKELETON, write_commit
from handrail.workspace.git.process import Git, join
from handrail.workspace.git.user_repo import UserRepo


@dataclass(frozen=True)
class GitDirectory:
    settings: dict[str, bytes]
    history: LentHistory | None

    def objects(self, slot: Slot) -> tuple[Path, ...]:
        """The folders that its git reads."""
        lent = self.history.objects if self.history else ()
        return (slot.store.objects, slot.quarantine, *lent)

    def write(self, slot: Slot, checkpoint: str, candidate: str | None = None) -> str:
        """Commit the checkpoint, and on it any candidate. Gives the checkpoint's commit.

        The index holds what is laid out. So a candidate that is not named here shows as staged.
        """
        directory, history = slot.work / ".git", self.history
        objects = directory / "objects"
        # Git's walks go by time, so ours must come after the user's commit.
        time = history.time + 1 if history else NO_TIME
        if history and history.tree == checkpoint:
            base = history.head
        else:
            base = write_commit(objects, checkpoint, history.head if history else None, time=time)
        head = base
        if candidate:
            head = write_commit(objects, candidate, base, time=time + 1, message="Candidate")
        own = {
            "HEAD": f"ref: {BRANCH}\n".encode(),
            BRANCH: f"{head}\n".encode(),
            "objects/info/alternates": b"".join(bytes(p) + b"\n" for p in self.objects(slot)),
        }
        write_all(directory, SKELETON | self.settings | (history.files if history else {}) | own)
        if slot.index.exists():
            shutil.copy2(slot.index, directory / "index")
        if slot.turned_links:
            _overlook(slot, slot.turned_links)
        return base


def _overlook(slot: Slot, paths: Collection[bytes]) -> None:
    git = slot.git.using(index_file=slot.work / ".git/index")
    git("update-index", "-z", "--skip-worktree", "--stdin", stdin=join(paths))


def own_settings(source: UserRepo) -> dict[str, bytes]:
    """The files that keep the user's signer and hooks out, and bring their ignore rules in."""
    config = b"[user]\nname = Handrail\nemail = handrail@localhost\n[gc]\nauto = 0\n"
    config += b"[maintenance]\nauto = false\n[commit]\ngpgSign = false\n"
    config += b"[tag]\ngpgSign = false\nforceSignAnnotated = false\n[core]\nfsmonitor = false\n"
    folder = source.store.git.cwd
    wider = replace(Git.as_user(folder), settings=()).using(dir=folder)
    # Only where there is one to override: pre-commit and lefthook refuse to install under it.
    if wider("config", "--get", "core.hooksPath", ok=(0, 1)):
        config += b"hooksPath = .git/hooks\n"
    files = {"config": config}
    with suppress(FileNotFoundError, NotADirectoryError):
        if source.repository and not source.repository.prefix:
            files["info/exclude"] = (source.repository.objects.parent / "info/exclude").read_bytes()
    return files
