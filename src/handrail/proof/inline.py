"""Tests that live inside a source file: doctests, and tests that stand beside their subject."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_RUST_TEST = re.compile(
    r"(?m)^(?:[ \t]*#\[[^\n]*\]\s*\n)*?[ \t]*#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)"
)
_VITEST_BLOCK = re.compile(r"(?ms)^if \(import\.meta\.vitest\) \{.*?^\}")
_MAY_HOLD_PYTHON_TESTS = re.compile(r">>>|\bdef test")
_RUST_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bb?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'|[][(){};]""",
    re.DOTALL,
)
_RUST_DOC = re.compile(r"(?m)(?:^[ \t]*//[/!][^\n]*\n)+")
_RUST_ITEM = re.compile(r"\b(?:fn|struct|enum|trait|mod|type|const|static|macro_rules!)\s+(\w+)")

_Definition = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


class _Place(NamedTuple):
    """A stretch of a file that holds tests, or could."""

    start: int
    end: int
    has_tests: bool


def with_tests_of(path: str, source: str, donor: str) -> str:
    """One version of a file, with the tests of another in place of its own."""
    ours, theirs = _places(path, source), _places(path, donor)
    pieces, done = [], 0
    for key, place in sorted(ours.items(), key=lambda item: item[1].start):
        other = theirs.get(key)
        if place.start < done or not (place.has_tests or (other and other.has_tests)):
            continue
        if other:
            replacement = donor[other.start : other.end]
        else:  # an empty docstring keeps a body that has nothing else valid
            replacement = '""' if path.endswith(".py") and key.startswith("doc ") else ""
        pieces += [source[done : place.start], replacement]
        done = place.end
    rest, main, guarded = source[done:].partition("\nif __name__ ==")  # which may run the tests
    pieces.append(rest)
    # A test can stand anywhere at the top level. A doctest goes with its function.
    for key, other in theirs.items():
        if key not in ours and key.startswith("test ") and not donor[other.start].isspace():
            pieces.append(f"\n{donor[other.start : other.end]}\n")
    return "".join([*pieces, main, guarded])


def tests_in(path: str, text: str) -> list[str]:
    if path.endswith(".py") and not _MAY_HOLD_PYTHON_TESTS.search(text):  # which spares parsing it
        return []
    places = _places(path, text).values()
    return [text[place.start : place.end] for place in places if place.has_tests]


def without_tests(path: str, text: str) -> str:
    """With blank lines where they stood, so that line numbers hold."""
    for tests in tests_in(path, text):
        text = text.replace(tests, "\n" * tests.count("\n"), 1)
    return text


def _places(path: str, text: str) -> dict[str, _Place]:
    """By a key that is the same in two versions of the file."""
    find = _rust if path.endswith(".rs") else _python if path.endswith(".py") else _vitest
    seen: Counter[str] = Counter()
    places = {}
    for name, place in find(text):
        seen[name] += 1
        places[f"{name} {seen[name]}"] = place
    return places


def _rust(text: str) -> Iterator[tuple[str, _Place]]:
    position = 0
    while found := _RUST_TEST.search(text, position):
        position = _end_of_item(text, found.start())
        item = _RUST_ITEM.search(text, found.end(), position)
        yield f"test {item[1] if item else ''}", _Place(found.start(), position, True)
    for doc in _RUST_DOC.finditer(text):
        item = None if "//!" in doc[0] else _RUST_ITEM.search(text, doc.end(), doc.end() + 300)
        yield f"doc {item[1] if item else ''}", _Place(doc.start(), doc.end(), "```" in doc[0])


def _end_of_item(text: str, start: int) -> int:
    depth = 0
    for token in _RUST_TOKEN.finditer(text, start):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth <= 0 and token[0] in (";", "}"):
            return token.end()
    return len(text)


def _vitest(text: str) -> Iterator[tuple[str, _Place]]:
    for block in _VITEST_BLOCK.finditer(text):
        yield "test block", _Place(block.start(), block.end(), True)


def _python(text: str) -> Iterator[tuple[str, _Place]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError):
        return
    starts = [int(text.startswith("\ufeff")), *(m.end() for m in re.finditer(r"\r\n?|\n", text))]

    def offset(line: int, column: int) -> int:
        start = starts[line - 1]  # the column counts bytes
        return start + len(text[start : start + column].encode()[:column].decode())

    for test in module.body:
        if isinstance(test, _Definition) and _is_python_test(test):
            start = offset(min(part.lineno for part in (test, *test.decorator_list)), 0)
            end = offset(test.end_lineno or test.lineno, test.end_col_offset or 0)
            yield f"test {test.name}", _Place(start, end, True)
    for node in ast.walk(module):
        if not isinstance(node, ast.Module | _Definition):
            continue
        if (docstring := ast.get_docstring(node)) is not None:
            first = node.body[0]
            start = offset(first.lineno, first.col_offset)
            end = offset(first.end_lineno or first.lineno, first.end_col_offset or 0)
            yield f"doc {getattr(node, 'name', '')}", _Place(start, end, ">>>" in docstring)


def _is_python_test(node: _Definition) -> bool:
    """The name is not enough: a program may well have a `test_connection` of its own."""
    if isinstance(node, ast.ClassDef):
        methods = (part for part in node.body if isinstance(part, _Definition))
        return any(map(_is_python_test, methods))
    return node.name.startswith("test") and any(
        isinstance(part, ast.Assert)
        or (isinstance(part, ast.Attribute) and part.attr.startswith(("assert", "raises")))
        for part in ast.walk(node)
    )
