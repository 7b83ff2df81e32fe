"""Tests that live inside a source file: doctests, and tests that stand beside their subject."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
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
_RUST_MARK = re.compile(r"(?s)\A(\s*//[/!]).*")
_RUST_BEFORE_ITEM = re.compile(r"[ \t]*(?:pub(?:\([\w: ]+\))? )?(?:(?:async|unsafe) )*")
_DEFINES = re.compile(r"(?m)^\s*(?:(?:async )?(?:def|fn)|class|pub|mod|struct|impl|export)\b")

_Definition = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


class _Place(NamedTuple):
    """A stretch of a file that holds tests, or could."""

    start: int
    end: int
    has_tests: bool
    gap: str = ""  # what parts a docstring from the code, where there was none


def with_tests_of(path: str, source: str, donor: str, *, moved: Collection[str] = ()) -> str:
    """One version of a file, with the tests of another in place of its own.

    Doctests in `moved` came here with their function from another file, and so they stay.
    """
    ours, theirs = _places(path, source), _places(path, donor)
    pieces, done = [], 0
    for key, place in sorted(ours.items(), key=lambda item: item[1]):
        other = theirs.get(key)
        if place.start < done or not (place.has_tests or (other and other.has_tests)):
            continue
        replacement = donor[other.start : other.end] if other else ""
        if key.startswith("doc ") and not other and source[place.start : place.end] in moved:
            continue
        if key.startswith("doc ") and path.endswith(".py"):
            replacement = replacement or '""'  # which keeps a body that has nothing else valid
        elif key.startswith("doc ") and not replacement:  # a crate may deny missing docs
            replacement = _RUST_MARK.sub(r"\1 .\n", source[place.start : place.end])
        pieces += [source[done : place.start], replacement, place.gap]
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


def doctests_of_new_code(path: str, old: str, new: str) -> list[str]:
    """Those whose function or type the old version does not define."""

    def definitions(text: str, key: str) -> int:
        name = re.split("[ .]", key)[-2]
        keywords = "def|class|fn|struct|enum|trait|type|const|static|macro_rules!"
        return len(re.findall(rf"\b(?:{keywords}) {name}\b", text)) if name else 0

    had = _places(path, old)
    return [
        new[place.start : place.end]
        for key, place in _places(path, new).items()
        if place.has_tests and key.startswith("doc ") and key not in had
        if definitions(new, key) > definitions(old, key)
    ]


def holds_only_tests(path: str, text: str) -> bool:
    """Such a file is a test under any name, with the imports and tables that stand in it."""
    if not tests_in(path, text):
        return False
    rest = without_tests(path, text)
    has_functions = any(key.startswith("test ") for key in _places(path, text))
    return not rest.strip() or (has_functions and not _DEFINES.search(rest))


def _places(path: str, text: str) -> dict[str, _Place]:
    """By a key that is the same in two versions of the file."""
    text = re.sub(r"[\udc80-\udcff]", "_", text)  # no parser takes a byte that is not UTF-8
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
    # By where each item starts. One with no comment has an empty place, as the module's top has.
    docs = {-1: ("doc ", _Place(0, 0, False))}
    for each in _RUST_ITEM.finditer(text):
        line = text.rfind("\n", 0, each.start()) + 1
        if _RUST_BEFORE_ITEM.fullmatch(text, line, each.start()):
            docs[each.start()] = (f"doc {each[1]}", _Place(line, line, False))
    for doc in reversed(list(_RUST_DOC.finditer(text))):  # the nearest to an item is its own
        item = None if "//!" in doc[0] else _RUST_ITEM.search(text, doc.end(), doc.end() + 300)
        at = item.start() if item else -1 if "//!" in doc[0] else doc.start()
        if at in docs and docs[at][1].start < docs[at][1].end:
            at = doc.start()
        docs[at] = (f"doc {item[1] if item else ''}", _Place(*doc.span(), "```" in doc[0]))
    yield from sorted(docs.values(), key=lambda each: each[1])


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

    def span(node: ast.stmt) -> tuple[int, int]:
        line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        end = offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return offset(line, node.col_offset), end

    for test in module.body:
        if isinstance(test, _Definition) and _is_python_test(test):
            yield f"test {test.name}", _Place(*span(test), True)
    for name, node in _documentable(module, ""):
        start, end = span(node.body[0]) if node.body else (0, 0)
        if (docstring := ast.get_docstring(node)) is not None:
            yield f"doc {name}", _Place(start, end, ">>>" in docstring)
        else:
            indent = text[text.rfind("\n", 0, start) + 1 : start].removeprefix("\ufeff")
            gap = "; " if indent.strip() else f"\n{indent}"
            yield f"doc {name}", _Place(start, start, False, gap)


def _documentable(node: ast.AST, name: str) -> Iterator[tuple[str, ast.Module | _Definition]]:
    """Each by its whole name, since many classes have an `__init__`."""
    if isinstance(node, _Definition):
        name = f"{name}.{node.name}"
    if isinstance(node, ast.Module | _Definition):
        yield name, node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _documentable(child, name)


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
