"""The change that a review shows: what `handrail diff` prints, file by file."""

from dataclasses import replace

from handrail.records.settings import Settings
from handrail.report.model.review import Review
from handrail.report.model.view import RunView
from handrail.runs.results import files_of_run
from handrail.runs.selection import of_lane
from handrail.system.patches import FilePatch, files_of
from handrail.system.text import readable


def changed_files(settings: Settings, review: Review) -> list[FilePatch]:
    view = review.view
    if not (review.trees and view.start.snapshot):
        return []
    stacked_on = review.lane and of_lane(view, review.lane).base
    return files_between(settings, view, stacked_on or view.start.snapshot.tree, review.trees[1])


def files_between(settings: Settings, view: RunView, old: str, new: str) -> list[FilePatch]:
    """Redacted while it is whole, since a secret may span lines."""
    workspace = files_of_run(settings, view)
    patch = workspace.binary_patch(old, new, renames=True)
    files = files_of(view.redactor.redact(readable(patch)))
    if not (binaries := [file.path for file in files if file.is_binary]):
        return files
    sides = [workspace.read(tree, binaries) for tree in (old, new)]
    return [
        replace(file, sizes=tuple(len(side[file.path]) for side in sides if file.path in side))
        for file in files
    ]
