"""The one reader of git's patches: their files, and the lines of each."""

import codecs
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from handrail.system.text import encode, one_line, readable

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_DELETED_BLOB = re.compile(r"(?m)^index (\w+)\.\.0+$")
_ADDED_BLOB = re.compile(r"(?m)^index 0+\.\.(\w+)$")
_STYLES: dict[str, "Style"] = {"+": "add", "-": "cut", " ": "same"}

Style = Literal["add", "cut", "same", "hunk", "note"]


class DiffLine(NamedTuple):
    style: Style
    text: str  # as the patch has it, sign and all
    old: int | None = None  # its number in each file that has it
    new: int | None = None


@dataclass(frozen=True, slots=True)
class FilePatch:
    path: str
    header: str  # git's own lines above the first hunk
    hunks: str  # empty for a binary file, an empty one, a pure rename or a change of mode
    text: str  # its whole part of the patch
    sizes: tuple[int, ...] = ()  # of a binary file in bytes, before and after, where they are known

    @property
    def size(self) -> int:
        return len(self.header) + len(self.hunks)

    @property
    def added(self) -> int:
        return self.hunks.count("\n+")

    @property
    def removed(self) -> int:
        return self.hunks.count("\n-")

    @property
    def is_binary(self) -> bool:
        return bool(re.search("(?m)^(GIT binary patch|Binary files)", self.header))

    @property
    def notes(self) -> list[str]:
        """What the lines do not show."""
        source = _renamed("from", self.header)
        found: dict[str, object] = {
            "added": re.search("(?m)^new file mode", self.header),
            "deleted": re.search("(?m)^deleted file mode", self.header),
            f"renamed from {source}": source,
            "binary": self.is_binary,
            " to ".join(f"{size:,}" for size in self.sizes) + " bytes": self.sizes,
            "link": re.search("(?m)^(new|deleted|index) .* 120000$", self.header),
        }
        modes = re.findall(r"(?m)^(?:old|new) mode (\d+)", self.header)
        found[f"mode {' to '.join(modes)}"] = modes
        return [note for note in found if found[note]]

    def lines(self) -> Iterator[DiffLine]:
        old = new = 0
        for text in self.hunks.split("\n") if self.hunks else ():
            if hunk := _HUNK.match(text):
                old, new = int(hunk[1]), int(hunk[2])
                yield DiffLine("hunk", text)
                continue
            style = _STYLES.get(text[:1], "note")
            in_old, in_new = style in ("cut", "same"), style in ("add", "same")
            yield DiffLine(style, text, old=old if in_old else None, new=new if in_new else None)
            old, new = old + in_old, new + in_new


def files_of(patch: str) -> list[FilePatch]:
    """A line of a file always starts with a sign, so none can pass for a header."""
    files = []
    for section in re.split(r"(?m)^(?=diff --git )", patch)[1:]:
        header, at, hunks = section.removesuffix("\n").partition("\n@@")
        header = re.sub(r"(?s)(\nGIT binary patch)\n.*", r"\1", header)
        files.append(FilePatch(_path(header), header, at[1:] + hunks, section))
    return files


def with_pure_renames(files: list[FilePatch]) -> list[FilePatch]:
    """For an attempt's patch, which has each as a deletion and an addition of the same blob."""
    gone = {blob: file for file in files for blob in _DELETED_BLOB.findall(file.header)}
    shown = dict(zip(files, files, strict=True))
    for file in files:
        for blob in _ADDED_BLOB.findall(file.header):
            if file.hunks and (source := gone.pop(blob, None)):
                del shown[source]
                header = f"rename from {one_line(source.path)}\nrename to {one_line(file.path)}"
                shown[file] = FilePatch(file.path, header, "", header)
    return list(shown.values())


def fitting(files: list[FilePatch], room: int, first: Container[str] = ()) -> set[int]:
    """The positions of those to show: `first`, then the smallest, so a lockfile hides no source."""
    shown = set()
    order = sorted(enumerate(files), key=lambda each: (each[1].path not in first, each[1].size))
    for position, file in order:
        if file.size <= room:
            room -= file.size
            shown.add(position)
    return shown


def _path(header: str) -> str:
    """Unless it was renamed, the first line names it twice."""
    names = header.partition("\n")[0].removeprefix("diff --git ")
    return _renamed("to", header) or _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")


def _renamed(side: str, header: str) -> str | None:
    found = re.search(f"(?m)^rename {side} (.*)", header)
    return _unquoted(found[1]) if found else None


def _unquoted(name: str) -> str:
    """Git quotes as C does."""
    return readable(codecs.escape_decode(encode(name[1:-1]))[0]) if name[:1] == '"' else name
