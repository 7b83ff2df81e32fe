"""Tests that live inside a source file: doctests, and tests that stand beside their subject."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from ast_grep_py import SgNode

from handrail.system.syntax import Source, parse, span
from handrail.system.text import encode

_MAY_HOLD_TESTS = re.compile(r">>>|\bdef test|#\[.*test|//[/!].*```|import\.meta\.vitest")
_RUST_TEST = re.compile(r"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)")
_RUST_MARK = re.compile(r"(?s)\A(\s*//[/!]).*")
_RUST_PREAMBLE = ("attribute_item", "line_comment", "block_comment")
_RUST_CODE = ("source_file", "declaration_list", "block")
_RUST_LISTS = (*_RUST_CODE, "enum_variant_list", "field_declaration_list")
_PYTHON_DEFINITIONS = ("function_definition", "class_definition")
_PYTHON_ASSERTS = r"(?m)(?:^|[:;])\s*assert\b|\.(?:assert|raises)"
_DEFINES = re.compile(r"(?m)^\s*(?:(?:async )?(?:def|fn)|class|pub|mod|struct|impl|export)\b")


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
    if not _MAY_HOLD_TESTS.search(text):  # which spares parsing it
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
    had = _places(path, old)
    return [
        new[place.start : place.end]
        for key, place in _places(path, new).items()
        if place.has_tests and key.startswith("doc ") and key not in had
    ]


def holds_only_tests(path: str, text: str) -> bool:
    """Such a file is a test under any name, with the imports and tables that stand in it."""
    if not tests_in(path, text):
        return False
    rest = without_tests(path, text)
    has_functions = any(key.startswith("test ") for key in _places(path, text))
    return not rest.strip() or (has_functions and not _DEFINES.search(rest))


@lru_cache(maxsize=16)  # each version of a changed file is asked about many times
def _places(path: str, text: str) -> Mapping[str, _Place]:
    """By a key that is the same in two versions of the file."""
    if not (source := parse(path, encode(text))):
        return {}
    seen: Counter[str] = Counter()
    places = {}
    for name, place in {"rust": _rust, "python": _python}.get(source.grammar, _vitest)(source):
        seen[name] += 1
        places[f"{name} {seen[name]}"] = place
    return places


def _name(source: Source, node: SgNode) -> str:
    """With those of the definitions round it, since many classes have an `__init__`."""
    names = (each.field("name") or each.field("type") for each in (node, *node.ancestors()))
    return ".".join(source.of(name) for name in names if name)


def _line_start(source: Source, node: SgNode) -> int:
    """The node's own start, if other code stands before it on its line."""
    start = span(node)[0]
    indent = source.text[source.text.rfind("\n", 0, start) + 1 : start].removeprefix("\ufeff")
    return start if indent.strip() else start - len(indent)


def _vitest(source: Source) -> Iterator[tuple[str, _Place]]:
    for node in source.root.children():
        if source.of(node.field("condition")) == "(import.meta.vitest)":
            yield "test block", _Place(*span(node), True)


def _rust(source: Source) -> Iterator[tuple[str, _Place]]:
    def comments(nodes: list[SgNode], mark: str, otherwise: int) -> _Place:
        lines = [node for node in nodes if source.of(node).startswith(mark)]
        start = _line_start(source, lines[0]) if lines else otherwise
        end = span(lines[-1])[1] if lines else otherwise
        return _Place(start, end, "```" in source.text[start:end])

    tests: list[range] = []
    for body in source.find(*_RUST_LISTS):
        if any(span(body)[0] in test for test in tests):
            continue
        if body.kind() == "block" and not _RUST_TEST.search(body.text()):
            continue
        top = span(body)[0] + 1 if body.parent() else int(source.text.startswith("\ufeff"))
        yield f"doc !{_name(source, body)}", comments(body.children(), "//!", top)
        above = []
        for item in filter(SgNode.is_named, body.children()):
            above.append(item)
            if item.kind() in _RUST_PREAMBLE:
                continue
            first = next(node for node in above if not node.kind().endswith("comment"))
            start, name = _line_start(source, first), _name(source, item)
            yield f"doc {name}", comments(above, "///", start)
            is_marked = any(_RUST_TEST.match(node.text()) for node in above[:-1])
            # A macro such as `proptest!` holds its tests as tokens, which are not parsed.
            is_macro = item.kind().startswith("macro_") and "#[test]" in item.text()
            if (is_marked or is_macro) and body.kind() in _RUST_CODE:
                tests.append(range(start, span(item)[1]))
                yield f"test {name}", _Place(start, span(item)[1], True)
            above = []


def _python(source: Source) -> Iterator[tuple[str, _Place]]:
    for node in source.root.children():
        if _is_python_test(definition := node.field("definition") or node):
            yield f"test {_name(source, definition)}", _Place(*span(node), True)
    for node in (source.root, *source.find(*_PYTHON_DEFINITIONS)):
        key = f"doc {_name(source, node)}"
        statements = (node.field("body") or node).children()
        if not (first := next((each for each in statements if each.kind() != "comment"), None)):
            yield key, _Place(0, 0, False, "\n")
        elif [part.kind() for part in first.children()] in (["string"], ["concatenated_string"]):
            yield key, _Place(*span(first), ">>>" in first.text())
        else:
            start, line = span(first)[0], _line_start(source, first)
            is_inline = line == start and node.parent()
            yield (
                key,
                _Place(start, start, False, "; " if is_inline else f"\n{source.text[line:start]}"),
            )


def _is_python_test(node: SgNode) -> bool:
    """The name is not enough: a program may well have a `test_connection` of its own."""
    if node.kind() not in _PYTHON_DEFINITIONS or not (body := node.field("body")):
        return False
    if node.kind() == "class_definition":
        return any(_is_python_test(part.field("definition") or part) for part in body.children())
    is_named = re.match(r"(?:async\s+)?def\s+test", node.text())
    return bool(is_named and re.search(_PYTHON_ASSERTS, body.text()))
