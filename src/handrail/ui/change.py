"""A change as a page shows it: each file whole or left out, with doubts beside their lines."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from handrail.records import limits
from handrail.records.failures import HandrailError
from handrail.records.proof import Doubt
from handrail.records.settings import Settings
from handrail.report.model.review import Review
from handrail.runs.review_diff import changed_files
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
    doubts: dict[int | None, list[Doubt]] = field(default_factory=dict)


@dataclass(slots=True)
class ShownChange:
    files: list[ShownFile] = field(default_factory=list)
    problem: str | None = None  # why it could not be read

    @property
    def left_out(self) -> list[ShownFile]:
        return [file for file in self.files if file.lines is None]

    def has_file_of(self, doubt: Doubt) -> bool:
        return any(file.path == doubt.file for file in self.files)


def change_of(settings: Settings, review: Review, room: int = ROOM) -> ShownChange:
    try:
        return shown_change(changed_files(settings, review), room, review.doubts)
    except HandrailError as error:  # the rest of the page is in the log, and still worth seeing
        return ShownChange(problem=str(error))


def shown_change(files: list[FilePatch], room: int, doubts: Sequence[Doubt] = ()) -> ShownChange:
    fits = fitting(files, room, first={doubt.file for doubt in doubts if doubt.file})
    change, colours_left = ShownChange(), _COLOURED_CHARS
    for position, file in enumerate(files):
        shown = ShownFile(path=file.path, added=file.added, removed=file.removed, notes=file.notes)
        lines = list(file.lines()) if position in fits else []
        if position in fits:
            colours_left -= file.size
            html = syntax.coloured(file.path, lines) if colours_left >= 0 else syntax.plain(lines)
            shown.lines = list(zip(lines, html, strict=True))
        for doubt in (doubt for doubt in doubts if doubt.file == file.path):
            is_shown = any(line.new == doubt.line for line in lines)
            shown.doubts.setdefault(doubt.line if is_shown else None, []).append(doubt)
        change.files.append(shown)
    return change
