"""Colour for a terminal. It is added last, to text that is already safe to print."""

import os
import re
from typing import TextIO

_GREEN, _RED, _YELLOW, _BLUE, _BOLD, _DIM = "32", "31", "33", "34", "1", "2"
_TONES = {
    **dict.fromkeys(("succeeded", "accepted", "proved", "passed", "pass"), _GREEN),
    **dict.fromkeys(("failed", "rejected", "refused", "died", "expired", "FAIL"), _RED),
    **dict.fromkeys(("needs_input", "needs_tool_retry", "asks", "asked"), _YELLOW),
    **dict.fromkeys(("doubts", "doubtful", "paused", "interrupted"), _YELLOW),
    **dict.fromkeys(("doubted", "conflicted"), _YELLOW),
    "running": _BLUE,
}
# A status is a cell of a table, or ends a heading such as `Attempt 2: rejected after 3s`.
_STATUS = re.compile(rf"(?:(?<=  )|(?<=: ))({'|'.join(_TONES)})(?=$|  | \(|: | after )")
_LABEL = re.compile(r"^(Cause|Next|Proof|Running|Outputs|Dead letter|Attempt \d+)\b")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[mK]")
_QUOTED = re.compile(r"( *\|)(.*)")


def uncoloured(text: str) -> str:
    """Some runners colour their output even in a pipe. Spelled out, the codes would bury it."""
    return _COLOUR_CODE.sub("", text)


def painted(text: str, stream: TextIO) -> str:
    if not _wants_colour(stream):
        return text
    lines, in_diff = [], False
    for line in text.split("\n"):
        if quoted := _QUOTED.fullmatch(line):  # another program's words never get our colours
            tone = {" +": _GREEN, " -": _RED}.get(quoted[2][:2]) if in_diff else None
            lines.append(_in(_DIM, quoted[1]) + (_in(tone, quoted[2]) if tone else quoted[2]))
            continue
        in_diff = line.lstrip().startswith("Diff, ")
        line = _STATUS.sub(lambda found: _in(_TONES[found[0]], found[0]), line)
        lines.append(_LABEL.sub(lambda found: _in(_BOLD, found[0]), line))
    return "\n".join(lines)


def painted_patch(patch: str, stream: TextIO) -> str:
    if not _wants_colour(stream):
        return patch
    lines, in_header = [], False
    for line in patch.split("\n"):
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        tone = _BOLD if in_header else {"+": _GREEN, "-": _RED, "@": _BLUE}.get(line[:1])
        lines.append(_in(tone, line) if tone else line)
    return "\n".join(lines)


def _wants_colour(stream: TextIO) -> bool:
    """See no-color.org."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _in(tone: str, text: str) -> str:
    return f"\x1b[{tone}m{text}\x1b[0m"
