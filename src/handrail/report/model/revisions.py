"""A branch's story: the result that made it, and each run that went on with it."""

from typing import NamedTuple

from handrail.report.model.review import Review
from handrail.store.base import RunRow

_BRANCH = "the branch "  # as `apply` notes where it took a result


class Revision(NamedTuple):
    run: RunRow
    lane: str  # empty for the run's own result
    asked: str
    is_applied: bool


def branch_of(review: Review) -> str | None:
    """That this result is on, or that `apply` would add it to."""
    if review.applied and review.applied.startswith(_BRANCH):
        return review.applied.removeprefix(_BRANCH)
    return None if review.lane else review.view.updated_branch


def revisions_of(review: Review) -> list[Revision]:
    """Oldest first, with this one. There are none unless some run has revised the branch."""
    view, store = review.view, review.view.store
    if not (branch := branch_of(review)):
        return []
    applied, revisions, is_revised = store.applied_to(_BRANCH + branch), [], False
    for run, lane in {*applied, (view.id, review.address)}:
        for row in store.runs(id=run, repo=view.start.repo):
            start = store.start(run)[0]
            updates = bool(start.document.get("updates"))
            asked = revision_asked(start.inputs, branch) if updates else f"Make {branch}"
            revisions.append(Revision(row, lane, asked, (run, lane) in applied))
            is_revised |= updates
    return sorted(revisions, key=lambda each: each.run.created) if is_revised else []


def revision_asked(inputs: dict[str, object], branch: str) -> str:
    note, onto = inputs.get("note"), inputs.get("onto")
    return str(note or (f"Merge {onto} into {branch}" if onto else f"Mend {branch}")).strip()


def own_trees(review: Review) -> tuple[str, str] | None:
    """The branch before and after this revision. A merge would bury that in others' work."""
    start, branch = review.view.start, branch_of(review)
    if not (start.snapshot and review.trees) or review.lane or "onto" in start.inputs:
        return None
    tip = start.snapshot.revisions.get(branch or "") if start.document.get("updates") else None
    return (start.snapshot.history[tip].tree, review.trees[1]) if tip else None
