"""Carrying a run's pins between machines, through a git remote."""

import os
import time
from contextlib import suppress

from handrail.workspace.files import locked, remove
from handrail.workspace.git.object_store import ObjectStore
from handrail.workspace.git.process import Git, GitError

_BRIEF = (0.0, 0.0)  # pauses between tries: two workers may push one ref at one instant
_PATIENT = (*_BRIEF, 1.0, 2.0, 4.0, 8.0, 16.0)  # for a remote that is restarting
_SETTINGS = ("push.followTags=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=120")


class Remote:
    def __init__(self, store: ObjectStore, url: str) -> None:
        self._store, self._url = store, url

    def push(self, tree: str, commit: str) -> None:
        """Any tree but the snapshot was paid for, and is lost if this fails."""
        pauses = _BRIEF if commit == self._store.pinned("first") else _PATIENT
        self._push(pauses, f"+{commit}:{self._store.namespace}/{tree}")

    def fetch(self, tree: str, local: Git) -> None:
        """Have the tree here, and pinned."""
        store = self._store
        if store.pinned(tree):
            return
        with locked(store.folder / "fetch.lock") as lock:
            git = self._git().holding(lock)
            try:
                git("fetch", "-q", "--no-tags", "--", self._where(), f"{store.namespace}/{tree}")
            except GitError as error:
                with suppress(GitError):  # another run's tree, as in a replay
                    local("cat-file", "-e", tree)
                    return
                raise self._explained(error) from None
            store.point(tree, git.line("rev-parse", "FETCH_HEAD"))
            remove(store.folder / "git/FETCH_HEAD")

    def forget(self) -> None:
        self._push(_BRIEF, "--prune", f"refs/nothing/*:{self._store.namespace}/*")

    def _push(self, pauses: tuple[float, ...], *args: str) -> None:
        *flags, refspec = args
        for pause in (*pauses, None):
            try:
                self._git()("push", "-q", "--no-signed", *flags, "--", self._where(), refspec)
                return
            except GitError as error:
                if pause is None:
                    raise self._explained(error) from None
                time.sleep(pause)

    def _git(self) -> Git:
        """With the user's settings, since those hold the credentials."""
        directory = self._store.git.cwd
        return Git.as_user(directory).using(*_SETTINGS, dir=directory)

    def _where(self) -> str:
        return os.path.abspath(self._url) if os.path.exists(self._url) else self._url

    def _explained(self, error: GitError) -> GitError:
        said = error.said.replace(self._url, "the remote")  # an address may hold a password
        return GitError(said, "check that git can reach --remote from this machine, and push to it")
