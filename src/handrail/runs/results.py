"""Taking a run's changes."""

from pathlib import Path

from handrail.records.checkouts import WorkspaceSpec
from handrail.records.facts import Diff
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.view import RunView
from handrail.workspace import Workspace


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
