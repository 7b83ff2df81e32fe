"""Taking a run's changes, and clearing old runs away."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from handrail.records.events import ENDED
from handrail.records.facts import Diff
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.records.specs import WorkspaceSpec
from handrail.report.view import RunView
from handrail.store.base import Store, StoreError
from handrail.system.process import end_orphans
from handrail.system.text import say
from handrail.workspace import Workspace, collect_garbage


def workspace_of(settings: Settings, run: str, repo: str | Path) -> Workspace:
    return Workspace(settings.home, Path(repo), run, WorkspaceSpec(), settings.remote)


def _files_of(settings: Settings, view: RunView, repo: str | Path) -> Workspace:
    if not settings.remote and view.store.find(view.id).engine == "temporal":
        raise HandrailError(f"the files of run {view.id} are on its remote; give --remote GIT_URL")
    return workspace_of(settings, view.id, repo)


def changes(settings: Settings, view: RunView) -> bytes:
    """From the snapshot to the last checkpoint, as a patch that git can apply."""
    start = view.start.snapshot
    if not start or not view.tree:
        return b""
    return _files_of(settings, view, view.start.repo).binary_patch(start.tree, view.tree)


def apply(
    settings: Settings,
    view: RunView,
    *,
    repo: Path | None = None,
    branch: str | None = None,
    partial: bool = False,
) -> Diff:
    if view.status != "succeeded" and not partial:
        raise HandrailError(
            f"run {view.id} has not succeeded ({view.status}); "
            f"to take its last checkpoint: handrail apply {view.id} --partial"
        )
    start, tree = view.start.snapshot, view.tree
    if not start or not tree or tree == start.tree:
        return Diff()
    workspace = _files_of(settings, view, repo or view.start.repo)
    diff = workspace.diff(start.tree, tree)[0]
    if branch:
        part = "" if view.status == "succeeded" else " (partial)"
        message = f"Apply {view.start.contract.name}{part}\n\nHandrail-Run: {view.id}"
        workspace.apply_to_branch(start, tree, branch, message)
    else:
        workspace.apply(start.tree, tree)
    return diff


def make_room(settings: Settings) -> None:
    """Remove idle checkouts without the store, which does not even open on a full disk."""
    with suppress(HandrailError, OSError):  # `collect` tries again, and reports
        collect_garbage(settings.home)


def collect(settings: Settings, store: Store, age: float, *, dry_run: bool = False) -> list[str]:
    """Remove the runs that ended more than `age` seconds ago, and idle checkouts."""
    removed, cutoff = [], time.time() - age
    for row in store.runs():
        if row.status not in ENDED or not row.settled or row.updated > cutoff:
            continue
        with store.hold(row.id) as held:
            if not held or store.runs(id=row.id) != [row]:
                continue
            try:
                if store.inbox(row.id):
                    continue
                had_files = store.start(row.id)[0].snapshot
            except StoreError as error:
                say(f"warning: {error}; it is kept")
                continue
            if had_files and row.engine == "temporal" and not settings.remote:
                say(f"warning: run {row.id} is kept; give --remote to remove its files too")
                continue
            removed.append(row.id)
            if not dry_run:  # the log goes last, so that the next gc finishes one that was cut off
                end_orphans(settings.scratch(row.id))
                shutil.rmtree(settings.folder(row.id), ignore_errors=True)
                if had_files:
                    workspace_of(settings, row.id, row.repo).forget()
                store.delete(row.id)
    if not dry_run:
        collect_garbage(settings.home)
    return removed
