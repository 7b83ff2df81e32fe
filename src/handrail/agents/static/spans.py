"""Where a function really starts and ends.

Lizard starts an arrow function at its `=>`, which a long signature puts far below its name, and
leaves the functions inside another out of its length.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

_SIGNATURE_LINES = 100


class FunctionSpan(NamedTuple):
    start: int
    body: int  # the first line after its signature
    end: int
    measured: Any  # by lizard


def span_of(function: Any, lines: list[str], tokens_at: Mapping[int, list[str]]) -> FunctionSpan:
    noticed = min(function.start_line, len(lines))
    start = _start(function.name, noticed, lines)
    end = min(function.end_line, len(lines))
    body = max(noticed, _end_of_parameters(start, end, tokens_at)) + 1
    # In JSX lizard can run past the brace that closes a function, which is as deep as its start.
    closing = re.compile(rf"{re.escape(_indent(lines[start - 1]))}\}};?\s*$")
    if lines[start - 1].lstrip().startswith(("const ", "export ", "function ")):
        end = next((n for n in range(body, end) if closing.match(lines[n - 1])), end)
    return FunctionSpan(start, body, end, function)


def _start(name: str, noticed: int, lines: list[str]) -> int:
    """The line with its name, or else the one that opens the bracket which `noticed` closes."""
    depth = len(_indent(lines[noticed - 1]))
    above = range(noticed, max(noticed - _SIGNATURE_LINES, 0), -1)
    outer = [n for n in above if lines[n - 1].strip() and len(_indent(lines[n - 1])) <= depth]
    opening = next((n for n in outer if lines[n - 1].lstrip()[0] not in ")]}>{"), noticed)
    own_name = re.compile(rf"(?<![\w$]){re.escape(name.rpartition(':')[2])}(?![\w$])")
    is_hanging = lines[opening - 1].count(")") > lines[opening - 1].count("(")
    if is_hanging and not own_name.search(lines[opening - 1]):
        return next((n for n in outer if own_name.search(lines[n - 1])), opening)
    return opening


def _end_of_parameters(start: int, end: int, tokens_at: Mapping[int, list[str]]) -> int:
    depth = 0
    for number in range(start, min(end, start + _SIGNATURE_LINES) + 1):
        tokens = tokens_at.get(number, [])
        depth += tokens.count("(") - tokens.count(")")
        # `useEffect(() => {` leaves a bracket open too, but its body has begun.
        if depth <= 0 or (tokens[-1:] == ["{"] and tokens[-2:-1] in (["=>"], [")"])):
            return number
    return start


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
