"""Installing a tree's dependencies, where they are not those that the user has installed.

What the user has is taken to fit a manifest only if their folder and the run's start agree on it.
On a branch that bumps a version they may or may not have installed that, so both ends install.
"""

import os
import re
import textwrap
from collections.abc import Callable, Collection, Container, Iterable
from pathlib import Path
from typing import NamedTuple

from handrail.records.checkouts import Dependencies
from handrail.records.failures import Failed, Failure
from handrail.system import manifests
from handrail.system.text import file_text, readable
from handrail.workspace.git import trees
from handrail.workspace.git.process import Git, split
from handrail.workspace.supplies.managers import Install, install_for
from handrail.workspace.supplies.virtualenvs import is_venv

_CAUSE_CHARS = 400


class Unmet(NamedTuple):
    """One manifest or lockfile that asks for something else."""

    text: str
    new: list[str]  # of its requirements


class Manifests:
    """Those of one run's trees."""

    def __init__(self, repo: Path, start: str | None) -> None:
        self._repo, self._start = repo, start
        self._texts: dict[bytes, str] = {}  # by id
        self._of_tree: dict[str, dict[str, str]] = {}
        self._unmet: dict[str, dict[str, Unmet]] = {}

    def unmet(self, git: Git, tree: str) -> dict[str, Unmet]:
        if tree not in self._unmet:
            own, first = self._read(git, tree), self._read(git, self._start or tree)
            found = {}
            for path in sorted(own.keys() | first.keys()):
                text, known = own.get(path, ""), {first.get(path, ""), *self._on_disk(path)}
                if _differs(path, text, known - {text}):
                    had = set.intersection(*(manifests.requirements(path, each) for each in known))
                    found[path] = Unmet(text, sorted(manifests.requirements(path, text) - had))
            self._unmet[tree] = found
        return self._unmet[tree]

    def _read(self, git: Git, tree: str) -> dict[str, str]:
        """Only the first tree is listed whole, since that is slow in a large one."""
        if tree not in self._of_tree:
            found = dict(self._read(git, first)) if (first := self._start or tree) != tree else {}
            ids = {}
            for path, mode, oid in self._candidates(git, tree):
                found.pop(name := readable(path), None)
                if mode.startswith(b"100") and _counts(name):
                    ids[name] = oid
            unread = [oid for oid in ids.values() if oid not in self._texts]
            self._texts |= zip(unread, map(file_text, trees.blobs(git, unread)), strict=True)
            self._of_tree[tree] = found | {path: self._texts[oid] for path, oid in ids.items()}
        return self._of_tree[tree]

    def _candidates(self, git: Git, tree: str) -> list[tuple[bytes, bytes, bytes]]:
        """The path, mode and id of each file that may be a manifest and is not known yet."""
        if self._start and tree != self._start:
            return [
                (path, mode, oid) for path, _, mode, oid in trees.changes(git, self._start, tree)
            ]
        endings = tuple(map(str.encode, manifests.ENDINGS))
        listed = split(git("ls-tree", "-r", "-z", tree))
        entries = (entry.split(b"\t", 1) for entry in listed if entry.endswith(endings))
        return [(path, facts.split()[0], facts.split()[2]) for facts, path in entries]

    def _on_disk(self, path: str) -> list[str]:
        """Nothing on a worker, which does not have the user's folder."""
        if os.path.isfile(file := self._repo / path):
            return [file_text(file.read_bytes())]
        return [""] if self._repo.is_dir() else []


def _counts(path: str) -> bool:
    return manifests.is_installed_from(path) and manifests.is_the_projects_own(path)


def _differs(path: str, text: str, others: Iterable[str]) -> bool:
    return any(manifests.wanted(path, other) != manifests.wanted(path, text) for other in others)


def went_into(path: str, installed: Collection[Path]) -> bool:
    """Whether one of these folders is of the kind that this manifest fills."""
    if manifests.is_for_node(path):
        return any(folder.name == "node_modules" for folder in installed)
    return any(map(is_venv, installed))


def install(
    work: Path, unmet: dict[str, Unmet], done: Container[str], run: Callable[[Path, str], None]
) -> Dependencies:
    """`run` runs a script in a folder, and raises Failed. Each script runs once."""
    installs = {p: install_for(work, p, each.new) for p, each in unmet.items() if p not in done}
    causes = {each: _cause(each, run) for each in dict.fromkeys(installs.values()) if each}
    stale = {path: cause for path, each in installs.items() if each and (cause := causes[each])}
    return Dependencies(tuple(path for path in unmet if path not in stale), stale)


def _cause(install: Install, run: Callable[[Path, str], None]) -> str | None:
    """Why it could not be done, if it could not."""
    if not install.script:
        return "Handrail does not run its package manager"
    try:
        run(install.folder, install.script)
    except Failed as failed:
        return f"installing failed: {_said(failed.failure)}"
    return None


def _said(cause: Failure) -> str:
    lines = (cause.detail or cause.message).strip().splitlines()
    errors = [line for line in lines if "err" in line.lower()[:12] and "log of" not in line]
    said = re.sub(r"\(from versions: .*?\)", "", " ".join(errors or lines[-5:]))  # pip lists all
    return textwrap.shorten(said, _CAUSE_CHARS)
