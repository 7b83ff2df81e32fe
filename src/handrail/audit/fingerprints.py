"""Names for findings that stay the same from one audit to the next."""

import re
from collections import Counter

from handrail.contract.building.values import digest

# The start of a function or class, up to the end of its name.
_DEFINITION = re.compile(
    r"\s*(?:[\w()]+ ){0,4}(?:def|class|fn|fun|func(?: \([^()]*\))?|function\*?|impl|struct)"
    r" +[\w$.]+"
    r"|\s*(?:export )?(?:const|let|var) [\w$]+(?=[^=]*= .*(?:\(\{?$|=> ?[{(]$))"
    r"|\s*(?!(?:if|else|for|while|switch|catch|try|return|match|with)\b)"
    r"(?:[\w<>\[\],*&:]+ +){0,8}[\w$:*#]+(?= ?\([^;]*\{$)"
)
_LONGEST_LINE = 300
_WINDOW, _BASE, _END_OF_FILE = 100, 37, "\uffff"  # of GitHub's line hash


class Fingerprints:
    """Each is a hash and a count, which tells apart findings that have the same hash."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def of_code(self, kind: str | None, path: str, lines: list[str], line: int | None) -> str:
        """By the code that is cited, so neither its line's number nor the agent's words count."""
        return self._counted("c" + digest([kind, path, _anchor(lines, line) if line else []])[:15])

    def of_words(self, folder: str, text: str) -> str:
        return self._counted("w" + digest([folder, words(text)])[:15])

    def _counted(self, name: str) -> str:
        self._seen[name] += 1
        return f"{name}:{self._seen[name]}"


def is_of_code(fingerprint: str) -> bool:
    return fingerprint.startswith("c")


def words(text: str) -> list[str]:
    """Without numbers, since lines and counts drift."""
    return [word for word in re.findall(r"\w+", text.casefold()) if not word.isdigit()]


def _anchor(lines: list[str], line: int) -> list[str]:
    """The line, and the names of the definitions around it. A definition is only its name."""
    cited = lines[line - 1][:_LONGEST_LINE].rstrip()
    own = _DEFINITION.match(cited)
    anchor, depth = [own[0] if own else cited], _indent(cited)
    for text in reversed(lines[: line - 1]):
        text = text[:_LONGEST_LINE].rstrip()
        # A line that starts with a bracket only ends a long signature.
        if _indent(text) < depth and re.match(r"\s*\w", text):
            depth = _indent(text)
            anchor += _DEFINITION.findall(text)[:1] if _DEFINITION.match(text) else []
    return ["".join(part.split()) for part in anchor]


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def github_line_hash(content: bytes, line: int) -> str:
    """`primaryLocationLineHash`, as GitHub's upload action computes it from the file.

    It is a polynomial of the 100 UTF-16 units from the line's start, less spaces and tabs, and a
    count of the lines so far that have the same ones.
    """
    text = re.sub(r"[ \t]", "", re.sub(r"\r\n?", "\n", content.decode("utf-8", "replace")))
    data = (text + _END_OF_FILE + "\0" * _WINDOW).encode("utf-16-le")
    windows, start = [], 0
    for each in text.split("\n")[:line]:
        windows.append(data[start : start + 2 * _WINDOW])
        start += len(each.encode("utf-16-le")) + 2
    value = 0
    for low, high in zip(windows[-1][::2], windows[-1][1::2], strict=True):
        value = (value * _BASE + low + 256 * high) % 2**64
    return f"{value:x}:{windows.count(windows[-1])}"
