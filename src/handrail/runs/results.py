"""Taking a run's changes: as a patch, into the working tree, or onto branches. Nothing prints."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from handrail.records.checkouts import Snapshot, WorkspaceSpec
from handrail.records.facts import Diff
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.model.view import RunView
from handrail.runs.commit_message import commit_message, trailers
from handrail.runs.selection import Work, choose, of_lane
from handrail.system.text import readable
from handrail.workspace import Workspace


@dataclass(frozen=True)
class Applied:
    """What became of one result."""

    diff: Diff = field(default_factory=Diff)  # empty if it changed no file; then nothing was made
    lane: str | None = None  # its address
    branch: str | None = None  # None is the working tree
    commit: str | None = None
    left_out: tuple[str, ...] = ()  # uncommitted files that it was tested with, and that it lacks
    existed: bool = False  # an earlier `apply_branches` made it
    error: str | None = None  # why `apply_branches` could not make it


def workspace_of(settings: Settings, run: str, repo: str | Path) -> Workspace:
    return Workspace(settings.home, Path(repo), run, WorkspaceSpec(), settings.remote)


def changes(
    settings: Settings,
    view: RunView,
    *,
    lane: str | None = None,
    step: str | None = None,
    attempt: int | None = None,
    stat: bool = False,
) -> bytes:
    """As a patch that git can apply, or as git's `--stat`.

    A run's or a lane's is against the snapshot. An attempt's is against its step's checkpoint.
    """
    start, work = view.start.snapshot, choose(view, lane=lane, step=step, attempt=attempt)
    if not start or not work.tree:
        return b""
    workspace, old = _files_of(settings, view), work.base or start.tree
    return workspace.stat(old, work.tree) if stat else workspace.binary_patch(old, work.tree)


def apply(
    settings: Settings,
    view: RunView,
    *,
    repo: Path | None = None,
    branch: str | None = None,
    partial: bool = False,
    lane: str | None = None,
    step: str | None = None,
    attempt: int | None = None,
    message: str | None = None,
    include_uncommitted: bool = False,
) -> Applied:
    """The files as they were gated, so with the work of the steps before a lane or an attempt."""
    if branch is None and (message is not None or include_uncommitted):
        raise HandrailError("--message and --include-uncommitted need --branch or --branches")
    work = choose(view, lane=lane, step=step, attempt=attempt)
    if not (work.passed or partial or step is not None):
        raise HandrailError(_not_succeeded(view, work))
    if not (start := view.start.snapshot):
        return Applied()
    taking = _Taking(settings, view, start, repo=repo, include_uncommitted=include_uncommitted)
    return taking.to_tree(work) if branch is None else taking.to_branch(work, branch, message)


def apply_branches(
    settings: Settings,
    view: RunView,
    prefix: str,
    *,
    repo: Path | None = None,
    message: str | None = None,
    include_uncommitted: bool = False,
) -> list[Applied]:
    """`PREFIX/KEY` for each unmerged lane that has succeeded. One that fails holds up no other."""
    if not (start := view.start.snapshot) or not has_unmerged_lanes(view):
        raise HandrailError(
            f"run {view.id} has no unmerged lanes; for its one result: "
            f"handrail apply {view.id} --branch NAME"
        )
    taking = _Taking(settings, view, start, repo=repo, include_uncommitted=include_uncommitted)
    taking.check_name(prefix := prefix.removesuffix("/"))
    return [
        taking.to_branch_once(work, f"{prefix}/{name}", message)
        for name, work in _unmerged_lanes(view)
    ]


def has_unmerged_lanes(view: RunView) -> bool:
    return any(step.separate for step in view.steps.values())


def _unmerged_lanes(view: RunView) -> Iterator[tuple[str, Work]]:
    """Those that succeeded, each with a name that later lanes will not change."""
    taken: set[str] = set()
    for lane in view.lanes():
        if view.steps[lane.step].separate:
            name = "/".join(part.key for part in lane.address.parts if part.key is not None)
            if name in taken:  # by a lane of an earlier fan-out
                name = f"{name}-{lane.address.name}"
            taken.add(name)
            if lane.status == "succeeded":
                yield name, of_lane(view, lane)


def _not_succeeded(view: RunView, work: Work) -> str:
    said = f"{work.name} has not succeeded ({work.status})"
    if work.place.parts:
        return f"{said}; add --partial for its last checkpoint, or --step for a rejected attempt"
    if has_unmerged_lanes(view):
        return f"{said}; to take the lanes that have: handrail apply {view.id} --branches PREFIX"
    return f"{said}; to take its last checkpoint: handrail apply {view.id} --partial"


def _files_of(settings: Settings, view: RunView) -> Workspace:
    if not settings.remote and view.store.find(view.id).engine == "temporal":
        raise HandrailError(f"the files of run {view.id} are on its remote; give --remote GIT_URL")
    return workspace_of(settings, view.id, view.start.repo)


class _Taking:
    """From one run to one repository."""

    def __init__(
        self,
        settings: Settings,
        view: RunView,
        start: Snapshot,
        *,
        repo: Path | None,
        include_uncommitted: bool,
    ) -> None:
        self._view, self._start, self._workspace = view, start, _files_of(settings, view)
        self._repo, self._include_uncommitted = repo, include_uncommitted
        self._left_out: tuple[str, ...] | None = () if include_uncommitted else None

    def check_name(self, branch: str) -> None:
        with self._workspace.branches(self._start, into=self._repo) as branches:
            branches.check_name(branch)

    def to_tree(self, work: Work) -> Applied:
        if (diff := self._diff(work)).paths and work.tree:
            self._workspace.apply(self._start.tree, work.tree, into=self._repo)
            self._note(work, "the working tree")
        return Applied(diff, _lane_of(work))

    def to_branch(self, work: Work, branch: str, message: str | None) -> Applied:
        if not (diff := self._diff(work)).paths or not work.tree:
            return Applied(diff, _lane_of(work))
        if self._left_out is None:
            with self._workspace.branches(self._start, into=self._repo) as branches:
                self._left_out = tuple(map(readable, branches.uncommitted()))
        commit = self._workspace.apply_to_branch(
            self._start,
            work.tree,
            branch=branch,
            message=commit_message(self._view, work, message),
            into=self._repo,
            with_uncommitted=self._include_uncommitted,
        )
        self._note(work, f"the branch {branch}")
        return Applied(diff, _lane_of(work), branch, commit, self._left_out)

    def to_branch_once(self, work: Work, branch: str, message: str | None) -> Applied:
        try:
            with self._workspace.branches(self._start, into=self._repo) as branches:
                commit = branches.find(branch, trailers(self._view, work))
            if not commit:
                return self.to_branch(work, branch, message)
        except HandrailError as error:
            return Applied(lane=_lane_of(work), branch=branch, error=str(error))
        self._note(work, f"the branch {branch}")
        return Applied(self._diff(work), _lane_of(work), branch, commit, existed=True)

    def _diff(self, work: Work) -> Diff:
        return self._workspace.changed(self._start.tree, work.tree) if work.tree else Diff()

    def _note(self, work: Work, place: str) -> None:
        """An attempt stands for its lane or its run: whoever takes it has dealt with that."""
        self._view.store.note_applied(self._view.id, str(work.place.lane), place)


def _lane_of(work: Work) -> str | None:
    return str(work.place.lane) or None
