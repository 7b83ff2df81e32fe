"""Where a function really starts and ends.

Lizard starts an arrow function at its `=>`, which a long signature puts far below its name, and
in JSX it can run past a function's end. So a script's functions are placed by its syntax.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ast_grep_py import SgNode

from handrail.system.syntax import Source, grammar_of, line
from handrail.system.text import encode

_SCRIPTS = ("javascript", "typescript", "tsx")
_FUNCTIONS = ("arrow_function", "function_declaration", "function_expression", "method_definition")


class FunctionSpan(NamedTuple):
    start: int
    body: int  # the first line after its signature
    end: int
    measured: Any  # by lizard


def spans_of(
    path: str, text: str, functions: list[Any], tokens_at: Mapping[int, list[str]]
) -> Iterator[FunctionSpan]:
    grammar = grammar_of(path)
    nodes = Source(encode(text), grammar).find(*_FUNCTIONS) if grammar in _SCRIPTS else []
    parsed = list(map(_lines_of, nodes))
    for function in functions:
        start, end = function.start_line, function.end_line
        same = [place for place in parsed if place[0] <= start < place[1]]
        measured = (start, _end_of_parameters(start, end, tokens_at) + 1, end)
        yield FunctionSpan(*min(same or [measured], key=lambda p: abs(p[2] - end)), function)


def _lines_of(function: SgNode) -> tuple[int, int, int]:
    parent = function.parent()
    named = parent if parent and parent.kind() == "variable_declarator" else function
    return line(named), line(function.field("body") or function) + 1, function.range().end.line + 1


def _end_of_parameters(start: int, end: int, tokens_at: Mapping[int, list[str]]) -> int:
    depth = 0
    for number in range(start, end + 1):
        tokens = tokens_at.get(number, [])
        depth += tokens.count("(") - tokens.count(")")
        if depth <= 0:
            return number
    return start
