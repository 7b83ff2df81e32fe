"""The `no-depr-api` policy: where a file uses something that a rule forbids."""

import posixpath
import re
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import product
from typing import TYPE_CHECKING

from handrail.records import globs
from handrail.records.facts import Hit
from handrail.records.specs import DeprecationRule
from handrail.system.text import file_text

if TYPE_CHECKING:
    from ast_grep_py import Config, SgNode

# Checked here, because ast-grep panics on a language that it does not know.
_SUFFIXES = {
    "bash": ".sh .bash",
    "c": ".c .h",
    "cpp": ".cc .cpp .cxx .h .hh .hpp",
    "csharp": ".cs",
    "elixir": ".ex .exs",
    "go": ".go",
    "java": ".java",
    "javascript": ".js .jsx .cjs .mjs",
    "kotlin": ".kt .kts",
    "lua": ".lua",
    "php": ".php",
    "python": ".py .pyi .pyw",
    "ruby": ".rb",
    "rust": ".rs",
    "scala": ".scala",
    "swift": ".swift",
    "typescript": ".ts .tsx .cts .mts",
    "yaml": ".yaml .yml",
}
_LANGUAGE_OF = {suffix: name for name, all_ in _SUFFIXES.items() for suffix in all_.split()}
# Places in a program where a pattern could stand.
_SETTINGS = (
    *("func f() { %s }", "void f() { %s; }", "%s", "%s;", "<?php %s;", "%s {}", "%s: pass"),
    *("%s\ndef f(): pass", "%s\nfn f() {}", "%s abstract class A {}"),
    *("class A { %s }", "class A { %s f() {} }"),
)
_CLOSURE = re.compile("function|lambda|closure|func_literal")


def rule_problem(rule: DeprecationRule) -> str | None:
    """Why the rule could never work. ast-grep lets a malformed pattern match nothing."""
    if (rule.pattern is None) == (rule.regex is None):
        return "give either pattern or regex"
    if rule.language is not None and rule.language not in _SUFFIXES:
        return f"unknown language {rule.language!r}; use one of {', '.join(_SUFFIXES)}"
    if rule.files is not None and not rule.files:
        return "files is empty, so the rule covers nothing"
    for glob in rule.files or ():
        if not globs.is_valid(glob):
            return f"{glob!r} in files is not a glob"
    if rule.regex is not None:
        try:
            return "the regex matches empty text" if re.search(rule.regex, "") else None
        except (re.error, OverflowError, RecursionError) as error:
            return f"bad regex: {error}"
    if rule.language is None:
        return "a pattern needs a language"
    if _matcher(rule.pattern, rule.language) is None:
        return (
            f"the pattern is not one whole piece of {rule.language} code; check its brackets,"
            " write $NAME for one node and $$$ for several, or use a regex"
        )
    return None


def applies_to(rule: DeprecationRule, path: str) -> bool:
    if rule.files is not None and not globs.matches(rule.files, path):
        return False
    suffix = posixpath.splitext(path)[1].lower()
    is_named_script = rule.files is not None and not suffix
    return not rule.language or is_named_script or suffix in _SUFFIXES[rule.language].split()


def find_deprecated(
    rules: Iterable[DeprecationRule], path: str, content: bytes, lines: Collection[int] | None
) -> list[Hit]:
    """Each use that has code on one of `lines` (None is the whole file), at the first such line."""
    if not (rules := [rule for rule in rules if applies_to(rule, path)]):
        return []
    text = file_text(content)
    suffix = posixpath.splitext(path)[1].lower()
    added = None if lines is None else set(lines)
    tree = cache(lambda grammar: _parse(text, grammar))
    code = cache(lambda grammar: _without_comments(text, tree(grammar), grammar))
    found = set()
    for rule in rules:
        grammar = rule.language or _LANGUAGE_OF.get(suffix)
        if grammar == "typescript" and suffix == ".tsx":
            grammar = "tsx"
        uses: Iterable[Iterable[int]]
        if rule.regex is not None:
            uses = _regex_lines(rule.regex, code(grammar) if grammar else text)
        else:
            matcher = _matcher(rule.pattern, rule.language)
            assert matcher, "rule_problem refuses this rule"
            uses = map(_node_lines, tree(grammar).find_all(matcher))
        for use in uses:
            if line := next((line for line in use if added is None or line in added), None):
                found.add((line, rule.use))
    return [Hit("no-depr-api", path, line, f"use {use}") for line, use in sorted(found)]


def _parse(text: str, grammar: str) -> "SgNode":
    from ast_grep_py import SgRoot

    return SgRoot(text, grammar).root()


@lru_cache(maxsize=1024)
def _matcher(pattern: str, language: str) -> "Config | None":
    """A matcher that was seen to find its own pattern, filled in, in a valid program."""
    pattern = pattern.strip()
    # `$$$` may stand for a name or for nothing.
    for setting, several in product(_SETTINGS, ("x", "")):
        sample = re.sub(r"\$\$\$[A-Z_0-9]*", several, pattern)
        sample = re.sub(r"\$\$?[A-Z_][A-Z_0-9]*", "x", sample)
        with suppress(RuntimeError, UnicodeError):  # ast-grep refuses the pattern
            program = _parse(setting % sample + "\n", language)
            nodes = list(_walk(program))
            if any(n.kind() == "ERROR" or not n.text() for n in nodes):
                continue
            end = setting.index("%s") + len(sample)
            if not any(node.is_named() and node.range().end.index == end for node in nodes):
                continue  # the setting finished it
            # Outside a function, Go and C read the call `f(x)` as a cast or a declaration.
            in_setting = [
                {"context": setting % pattern, "selector": node.kind()}
                for node in nodes
                if language in ("go", "c") and node.text() == sample and "_expr" in node.kind()
            ]
            matcher: Config = {"rule": {"pattern": in_setting[-1] if in_setting else pattern}}  # type: ignore[typeddict-item]
            if program.find(matcher):
                return matcher
    return None


def _walk(root: "SgNode", *, own_code: bool = False) -> Iterator["SgNode"]:
    """Nodes in source order. Comments and the bodies of callbacks are not a use's `own_code`."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        children = node.children()
        if own_code:
            is_callback = node is not root and _CLOSURE.search(node.kind())
            skipped = ("comment", "block") if is_callback else ("comment",)
            children = [child for child in children if not child.kind().endswith(skipped)]
        stack += reversed(children)


def _node_lines(use: "SgNode") -> Iterator[int]:
    for node in _walk(use, own_code=True):
        span = node.range()
        yield from range(span.start.line + 1, (span.end if node.is_leaf() else span.start).line + 2)


def _regex_lines(regex: str, code: str) -> Iterator[list[int]]:
    starts: list[int] = []
    for match in re.finditer(regex, code, re.MULTILINE):
        starts = starts or [0, *(newline.end() for newline in re.finditer("\n", code))]
        first = bisect(starts, match.start())
        parts = list(enumerate(match[0].split("\n"), first))
        yield [line for line, part in parts if part.strip()] or [first]


def _without_comments(text: str, tree: "SgNode", grammar: str) -> str:
    """The text with its comments and docstrings blanked, so that every line keeps its number."""
    comments = [node for kind in _comment_kinds(grammar) for node in tree.find_all(kind=kind)]
    if grammar == "python":
        comments += tree.find_all(kind="string", inside={"kind": "expression_statement"})
    parts, at = [], 0
    for start, end in sorted((n.range().start.index, n.range().end.index) for n in comments):
        if start >= at:
            parts += [text[at:start], re.sub(".", " ", text[start:end])]
            at = end
    return "".join(parts) + text[at:]


def _comment_kinds(grammar: str) -> tuple[str, ...]:
    return {
        "java": ("line_comment", "block_comment"),
        "kotlin": ("line_comment", "multiline_comment"),
        "rust": ("line_comment", "block_comment"),
        "scala": ("comment", "block_comment"),
        "swift": ("comment", "multiline_comment"),
    }.get(grammar, ("comment",))
