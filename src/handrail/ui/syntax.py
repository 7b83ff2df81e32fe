"""Syntax colours for the lines of a diff."""

import posixpath
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from markupsafe import Markup, escape
from pygments import lexers, token  # type: ignore[import-untyped]

from handrail.system.patches import DiffLine
from handrail.system.text import printable

_LONGEST_LINE = 1_000  # a lexer may take quadratic time on a minified one
_CLASSES = (
    (token.Comment, "c"),
    (token.String, "s"),
    (token.Keyword, "k"),
    (token.Operator.Word, "k"),
    (token.Name.Tag, "k"),
    (token.Number, "n"),
    (token.Name.Function, "f"),
    (token.Name.Class, "f"),
)


def plain(lines: Sequence[DiffLine]) -> list[Markup]:
    return [escape(printable(line.text)) for line in lines]


def coloured(path: str, lines: Sequence[DiffLine]) -> list[Markup]:
    """Each side of each hunk is read as a whole, so that a string may span lines."""
    shown = plain(lines)
    lexer = _lexer(posixpath.basename(path))
    if not lexer or any(len(line.text) > _LONGEST_LINE for line in lines):
        return shown
    for _, group in groupby(range(len(lines)), key=lambda at: lines[at].style == "hunk"):
        hunk = list(group)
        for side in ("cut", "add"):
            if any(lines[at].style == side for at in hunk):
                own = [at for at in hunk if lines[at].style in (side, "same")]
                texts = [printable(lines[at].text[1:]) for at in own]
                opening = _unseen_opening(texts) if "python" in lexer.aliases else []
                lexed = _lexed(lexer, [*opening, *texts])[len(opening) :]
                for at, html in zip(own, lexed, strict=True):
                    shown[at] = Markup(lines[at].text[0] + html)
    return shown


def _unseen_opening(texts: list[str]) -> list[str]:
    """A hunk often starts within a docstring. Its end would then colour the code as a string."""
    first = next((at for at, text in enumerate(texts) if '"""' in text), None)
    if first is None or texts[first].strip() != '"""':
        return []
    opens = first > 0 and texts[first - 1].rstrip().endswith((":", "(", ","))
    return [] if opens else ['"""']


def _lexed(lexer: Any, texts: list[str]) -> list[str]:
    source = "\n".join(texts) + "\n"
    tokens = [(_class_of(kind), text) for _, kind, text in lexer.get_tokens_unprocessed(source)]
    if "".join(text for _, text in tokens) != source:  # a reviewer must see every character
        tokens = [(None, source)]
    pieces = []
    for name, alike in groupby(tokens, key=lambda each: each[0]):
        parts = str(escape("".join(text for _, text in alike))).split("\n")
        pieces.append("\n".join(f'<i class="{name}">{p}</i>' if name and p else p for p in parts))
    return "".join(pieces).split("\n")[:-1]


@lru_cache(256)
def _lexer(name: str) -> Any:
    found = lexers.find_lexer_class_for_filename(name)
    return found and found()


@lru_cache(256)
def _class_of(kind: Any) -> str | None:
    return next((name for family, name in _CLASSES if kind in family), None)
