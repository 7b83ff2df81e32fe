"""A change as a page shows it: each file whole or left out, with doubts and marks in place."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from handrail.records import limits
from handrail.records.failures import HandrailError
from handrail.records.proof import Doubt, Mark
from handrail.records.settings import Settings
from handrail.report.model.review import Review
from handrail.report.model.revisions import own_trees
from handrail.runs.review_diff import changed_files, files_between
from handrail.system.patches import DiffLine, FilePatch, fitting
from handrail.ui import syntax

ROOM = limits.MIB  # of patch, for one change
_COLOURED_CHARS = 300_000  # of one change; the files after that are plain


@dataclass(slots=True)
class ShownFile:
    path: str
    added: int
    removed: int
    notes: list[str]
    lines: list[tuple[DiffLine, Markup]] | None = None  # None if it is left out
    # By the line that they concern, or under None for the file as a whole.
    remarks: dict[int | None, list[Doubt | Mark]] = field(default_factory=dict)

    def has(self, kind: str, *lines: int | None) -> bool:
        """Whether it has a "doubt" or a "mark": at these lines, or else anywhere."""
        found = (each for line in lines or self.remarks for each in self.remarks.get(line, ()))
        return kind in map(kind_of, found)


@dataclass(slots=True)
class ShownChange:
    files: list[ShownFile] = field(default_factory=list)
    problem: str | None = None  # why it could not be read
    revision: "ShownChange | None" = None  # the part of it that this run added to a branch

    def has_file_of(self, remark: Doubt | Mark) -> bool:
        return any(file.path == remark.file for file in self.files)


def kind_of(remark: Doubt | Mark) -> str:
    return "mark" if isinstance(remark, Mark) else "doubt"


def change_of(settings: Settings, review: Review, room: int = ROOM) -> ShownChange:
    try:
        change = shown_change(changed_files(settings, review), room, review.doubts + review.marks)
        if trees := own_trees(review):
            change.revision = shown_change(files_between(settings, review.view, *trees), room)
        return change
    except HandrailError as error:  # the rest of the page is in the log, and still worth seeing
        return ShownChange(problem=str(error))


def shown_change(
    files: list[FilePatch], room: int, remarks: Sequence[Doubt | Mark] = ()
) -> ShownChange:
    fits = fitting(files, room, first={each.file for each in remarks if each.file})
    change, colours_left = ShownChange(), _COLOURED_CHARS
    for position, file in enumerate(files):
        shown = ShownFile(path=file.path, added=file.added, removed=file.removed, notes=file.notes)
        lines = list(file.lines()) if position in fits else []
        if position in fits:
            colours_left -= file.size
            html = syntax.coloured(file.path, lines) if colours_left >= 0 else syntax.plain(lines)
            shown.lines = list(zip(lines, html, strict=True))
        for remark in (each for each in remarks if each.file == file.path):
            is_shown = any(line.new == remark.line for line in lines)
            shown.remarks.setdefault(remark.line if is_shown else None, []).append(remark)
        change.files.append(shown)
    return change
