"""Taking a run's changes: as a patch, into the working tree, or onto branches. Nothing prints."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path

from handrail.contract.building.build import workflow_of
from handrail.effects.changes import deprecated, secrets
from handrail.effects.context import RunContext
from handrail.records.checkouts import Snapshot, WorkspaceSpec
from handrail.records.facts import Diff
from handrail.records.failures import Failed, HandrailError
from handrail.records.settings import Settings
from handrail.report.model.view import RunView, only_judges
from handrail.runs.brought_work import commits_in
from handrail.runs.commit_message import commit_message, trailers
from handrail.runs.result_commits import ResultCommits
from handrail.runs.selection import Work, choose, of_lane
from handrail.system.text import one_line, readable
from handrail.workspace import Workspace
from handrail.workspace.apply.branch import Branches
from handrail.workspace.apply.merge_commits import MergeCommits


@dataclass(frozen=True)
class Applied:
    """What became of one result."""

    diff: Diff = field(default_factory=Diff)  # empty if it changed no file; then nothing was made
    lane: str | None = None  # its address
    branch: str | None = None  # None is the working tree
    commit: str | None = None
    left_out: tuple[str, ...] = ()  # uncommitted files that it was tested with, and that it lacks
    taken_along: tuple[str, ...] = ()  # uncommitted files that its commit holds
    stacked_on: tuple[str, ...] = ()  # branches
    existed: bool = False  # an earlier `apply_branches` made it
    differs: bool = False  # that branch holds another result of the same ticket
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
    rejected: bool = False,
) -> bytes:
    """As a patch that git can apply, or as git's `--stat`.

    It is against the snapshot, unless it is an attempt's or a stacked lane's.
    """
    start, work = view.start.snapshot, choose(view, lane=lane, step=step, attempt=attempt)
    if rejected:
        if work.place not in view.rejected:
            raise HandrailError(f"{work.name} has no work that a person rejected")
        work = work._replace(tree=view.rejected[work.place])
    if not start or not work.tree:
        return b""
    workspace, old = files_of_run(settings, view), work.base or start.tree
    return (
        workspace.stat(old, work.tree)
        if stat
        else workspace.binary_patch(old, work.tree, renames=True)
    )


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
    if only_judges(view.start) and view.start.contract.name == "prove":
        raise HandrailError(f"run {view.id} only proved your own change, so has nothing to apply")
    updated = view.updated_branch if branch is None else None
    if branch is None and not updated and (message is not None or include_uncommitted):
        raise HandrailError("--message and --include-uncommitted need --branch or --branches")
    work = choose(view, lane=lane, step=step, attempt=attempt)
    if not (work.passed or partial or step is not None):
        raise HandrailError(_not_succeeded(view, work))
    if not (start := view.start.snapshot):
        return Applied()
    taking = _Taking(settings, view, start, repo=repo, include_uncommitted=include_uncommitted)
    if updated:
        return taking.onto_branch(work, updated, message)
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
    """Those that succeeded, each after those it needs, and with a name that will not change."""
    taken: set[str] = set()
    for step in view.steps.values():
        lanes = step.lanes if step.separate and step.lanes else {}
        order = TopologicalSorter[str](dict.fromkeys(lanes, ()))
        for lane in lanes.values():
            order.add(lane.key, *(key for key in lane.needs if key in lanes))
        for lane in (lanes[key] for key in order.static_order()):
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


def files_of_run(settings: Settings, view: RunView) -> Workspace:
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
        self._view, self._start, self._workspace = view, start, files_of_run(settings, view)
        self._settings, self._repo, self._include_uncommitted = settings, repo, include_uncommitted
        self._commits = ResultCommits(
            view, self._workspace, start, repo, with_uncommitted=include_uncommitted
        )

    def check_name(self, branch: str) -> None:
        with self._workspace.branches(self._start, into=self._repo) as branches:
            branches.check_name(branch)

    def to_tree(self, work: Work) -> Applied:
        if (diff := self._diff(work)).paths and work.tree:
            self._workspace.apply(self._start.tree, work.tree, into=self._repo)
            self._note(work, "the working tree")
        return Applied(diff, _lane_of(work))

    def onto_branch(self, work: Work, branch: str, message: str | None) -> Applied:
        """One more commit on the branch that the run went on with."""
        tip = self._start.revisions[branch]
        result = work.tree if branch in commits_in(self._view, work) else None
        if not result:
            return Applied()
        diff = self._workspace.changed(self._start.history[tip].tree, result)
        with self._workspace.merge_commits(self._start, result, into=self._repo) as merges:
            if commit := merges.branches.find(branch, trailers(self._view, work)):
                return Applied(diff, None, branch, commit, existed=True)
            commit = self._merge(merges, work, message)
            if commit != tip:
                merges.move_forward(branch, tip, commit)
        self._note(work, f"the branch {branch}")
        return Applied(diff, None, branch, commit if commit != tip else None)

    def _merge(self, merges: MergeCommits, work: Work, message: str | None) -> str:
        """Its first parent is the branch that it goes on with, or else the base."""
        assert self._start.head
        first, others = self._start.head, commits_in(self._view, work)
        if (updated := self._view.updated_branch) in others:
            first, others = others.pop(updated), {self._start.head[:12]: first, **others}
        text = commit_message(self._view, work, message)
        return merges.commit(first, others, work.tree or self._start.tree, text)

    def _to_merged_branch(self, work: Work, branch: str, message: str | None) -> Applied:
        result = work.tree or self._start.tree
        with self._workspace.merge_commits(self._start, result, into=self._repo) as merges:
            merges.branches.refuse_as_new(branch)
            merges.branches.name(commit := self._merge(merges, work, message), branch)
        self._note(work, f"the branch {branch}")
        return Applied(self._diff(work), _lane_of(work), branch, commit)

    def to_branch(self, work: Work, branch: str, message: str | None) -> Applied:
        if commits_in(self._view, work):
            return self._to_merged_branch(work, branch, message)
        if not (diff := self._own_diff(work)).paths:
            return Applied(diff, _lane_of(work))
        left_out, taken = self._uncommitted, tuple[str, ...]()
        if self._include_uncommitted:
            left_out, taken = taken, left_out
        commit, below = self._commits.make(work, branch, message, left_out)
        self._note(work, f"the branch {branch}")
        return Applied(diff, _lane_of(work), branch, commit, left_out, taken, tuple(below))

    def to_branch_once(self, work: Work, branch: str, message: str | None) -> Applied:
        try:
            if not (held := self._commits.existing(work, branch)):
                return self.to_branch(work, branch, message)
        except HandrailError as error:
            return Applied(lane=_lane_of(work), branch=branch, error=str(error))
        if not held.differs:
            self._note(work, f"the branch {held.branch}")
        found = Applied(self._own_diff(work), _lane_of(work), held.branch, held.commit)
        return replace(found, existed=True, differs=held.differs)

    def _own_diff(self, work: Work) -> Diff:
        """Without the work that it is stacked on."""
        if work.attempt is None and work.base and work.tree:
            return self._workspace.changed(work.base, work.tree)
        return self._diff(work)

    @cached_property
    def _uncommitted(self) -> tuple[str, ...]:
        with self._workspace.branches(self._start, into=self._repo) as branches:
            paths = tuple(map(readable, branches.uncommitted()))
            if paths and self._include_uncommitted:
                self._hold_to_policy(paths, branches)
        return paths

    def _hold_to_policy(self, paths: tuple[str, ...], branches: Branches) -> None:
        """No gate has judged the user's own edits, and they are about to be committed."""
        view = self._view
        try:
            added = branches.uncommitted_lines()
        except Failed as failed:
            raise HandrailError(f"no branch was made: {failed.failure.message}") from None
        context = RunContext(
            self._settings, view.store, view.id, view.start, workflow_of(view.start)
        )
        numbers = {path: [number for number, _ in lines] for path, lines in added.items()}
        hits = secrets(context, None, added, paths, context.redactor)
        if hits := hits or deprecated(context, self._start.tree, numbers, step=None):
            places = "".join(f"\n  {one_line(hit.file)}:{hit.line}: {hit.hint}" for hit in hits)
            raise HandrailError(
                f"no branch was made: your uncommitted changes break {hits[0].policy}{places}\n"
                "Apply without --include-uncommitted, and commit what you want of them yourself."
            )

    def _diff(self, work: Work) -> Diff:
        return self._workspace.changed(self._start.tree, work.tree) if work.tree else Diff()

    def _note(self, work: Work, place: str) -> None:
        """An attempt stands for its lane or its run: whoever takes it has dealt with that."""
        self._view.store.note_applied(self._view.id, str(work.place.lane), place)


def _lane_of(work: Work) -> str | None:
    return str(work.place.lane) or None
