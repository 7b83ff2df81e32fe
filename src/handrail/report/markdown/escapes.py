"""Text from users and agents, made safe to stand in Markdown."""

import re

from handrail.records import limits
from handrail.system.text import printable

_PLAIN_CODE = r"(?<!`)`[^`<|\\]+`(?!`)"
_MARKUP = (
    r"[\\`*\[\]#|~$<>&]|(?<![^\W_])_|_(?![^\W_])"  # an underscore within a word is only text
    r"|^[-+=]|:(?=//)|(?<=www)\."
)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def literal(text: str) -> str:
    """On one line. Simple `code` stays so; all other markup, and bare links, are escaped."""

    def escaped(found: re.Match[str]) -> str:
        return found[1] or _ENTITIES.get(found[0], f"\\{found[0]}")

    text = re.sub(f"({_PLAIN_CODE})|{_MARKUP}", escaped, printable(" ".join(text.split())))
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)  # or it would start a numbered list


def fenced(text: str, language: str = "text", size: int = 6_000) -> str:
    """In a fence it keeps its lines, and can neither mention anybody nor close an issue."""
    text = printable(limits.trim(text.replace("\r\n", "\n").strip(), size))
    fence = "`" * max(3, *(len(ticks) + 1 for ticks in re.findall("`*", text)))
    return f"{fence}{language}\n{text}\n{fence}"


def code(text: str) -> str:
    """As code where it can be, and otherwise as plain text."""
    return literal(f"`{text}`" if re.fullmatch(_PLAIN_CODE, f"`{text}`") else text)
