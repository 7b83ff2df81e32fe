"""A file of code, parsed by ast-grep. An edit leaves every other byte as it was."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from handrail.system.text import decode, encode

GRAMMARS = {
    ".py": "python",
    **dict.fromkeys((".js", ".jsx", ".cjs", ".mjs"), "javascript"),
    **dict.fromkeys((".ts", ".cts", ".mts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
}
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class Edit(NamedTuple):
    """Text to put in place of a span, which may be empty."""

    start: int
    end: int
    text: str


class Source:
    """Offsets count the characters of `text`, where a byte that is no UTF-8 is one."""

    def __init__(self, data: bytes, grammar: str) -> None:
        self.grammar, self.text = grammar, decode(data)
        self.root = SgRoot(_STRAY_BYTE.sub("_", self.text), grammar).root()

    def find(self, *kinds: str, within: SgNode | None = None) -> list[SgNode]:
        """In the file's order, outer nodes first. `within` itself may be one of them."""
        return (within or self.root).find_all(any=[{"kind": k} for k in kinds]) if kinds else []

    def of(self, node: SgNode | None) -> str:
        return self.text[slice(*span(node))] if node else ""

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """The edits may not overlap. Those at one place keep their order."""
        pieces, done = [], 0
        for edit in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [self.text[done : edit.start], edit.text]
            done = edit.end
        return encode("".join([*pieces, self.text[done:]]))


def grammar_of(path: str) -> str | None:
    return GRAMMARS.get(posixpath.splitext(path)[1])


def parse(path: str, data: bytes) -> Source | None:
    """None for a file in any other language."""
    grammar = grammar_of(path)
    return Source(data, grammar) if grammar else None


def span(node: SgNode) -> tuple[int, int]:
    place = node.range()
    return place.start.index, place.end.index


def line(node: SgNode) -> int:
    return node.range().start.line + 1
