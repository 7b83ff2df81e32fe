"""A file's functions, and the statements at its top level. A class's body is top level too."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ast_grep_py import SgNode

from handrail.proof.languages.base import Code, Tokens
from handrail.system.syntax import line, span


@dataclass(frozen=True, eq=False)
class Function:
    """One that stands in no other. A closure is part of the function that makes it."""

    code: Code
    scope: tuple[str, ...]
    name: str  # empty for a callback
    node: SgNode
    body: SgNode
    whole: SgNode  # with what decorates, exports or names it

    @cached_property
    def title(self) -> str:
        return ".".join((*self.scope, self.name or "a callback"))

    @property
    def line(self) -> int:
        return line(self.node)

    @property
    def text(self) -> str:
        return self.code.of(self.whole)

    @cached_property
    def head(self) -> Tokens:
        return self.code.tokens(self.whole, without=[self.body])

    @cached_property
    def tokens(self) -> Tokens:
        return self.code.tokens(self.whole)

    @cached_property
    def parameters(self) -> list[Tokens]:
        listed = self.node.field("parameters")
        return [self.code.tokens(each) for each in self.code.statements(listed)] if listed else []

    @cached_property
    def statements(self) -> dict[SgNode, Tokens]:
        """At any depth, each with what it says outside the statements within it."""
        code = self.code
        blocks = code.find(*code.BLOCKS, within=self.body)
        found = sorted((each for block in blocks for each in code.statements(block)), key=span)
        return {each: code.tokens(each, without=_inner(each, code)) for each in found}


@dataclass(frozen=True)
class TopStatement:
    role: Literal["link", "constant", "scope", "other"]  # a link only imports or exports
    scope: tuple[str, ...]
    name: str
    node: SgNode
    tokens: Tokens  # without its functions


class Outline:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.functions: list[Function] = []
        self.top_level: list[TopStatement] = []
        self._read(code.root, ())

    def by_title(self) -> dict[tuple[str, int], Function]:
        """Overloads, setters and callbacks share a title, so each also has its turn."""
        turns: Counter[str] = Counter()
        found = {}
        for function in self.functions:
            turns[function.title] += 1
            found[function.title, turns[function.title]] = function
        return found

    def _read(self, block: SgNode, scope: tuple[str, ...]) -> None:
        code = self.code
        for statement in block.named_children():
            if code.is_prose(statement) or code.is_test_code(statement):
                continue
            core = _unwrapped(statement, code)
            if core.kind() in code.SCOPES and (body := core.field("body")):
                tokens = code.tokens(statement, without=[body])
                self.top_level.append(
                    TopStatement("scope", scope, code.name(core), statement, tokens)
                )
                self._read(body, (*scope, code.name(core)))
                continue
            functions = list(self._functions_in(statement, scope))
            self.functions += functions
            tokens = code.tokens(statement, without=[each.whole for each in functions])
            if functions:  # an object gains a comma with each method
                tokens = tuple(token for token in tokens if token != ",")
            if tokens:
                self.top_level.append(self._top_statement(statement, scope, tokens))

    def _functions_in(self, statement: SgNode, scope: tuple[str, ...]) -> Iterator[Function]:
        code, done = self.code, 0
        for node in code.find(*code.FUNCTIONS, within=statement):
            if span(node)[0] < done or not (body := node.field("body")) or not body.text():
                continue
            done, layers = span(node)[1], [node]
            while (parent := layers[-1].parent()) and _wrapped_by(parent, code) == layers[-1]:
                layers.append(parent)
            name = next(filter(None, map(code.name, layers)), "")
            owner = (*scope, code.owner(node)) if code.owner(node) else scope
            yield Function(code, owner, name, node, body, layers[-1])

    def _top_statement(self, node: SgNode, scope: tuple[str, ...], tokens: Tokens) -> TopStatement:
        code = self.code
        if code.LINK.match(node.text()):
            return TopStatement("link", scope, "", node, tokens)
        core = _unwrapped(node, code, until=code.CONSTANTS)
        if core.kind() in code.CONSTANTS and re.fullmatch(r"[\w$]+", code.name(core)):
            return TopStatement("constant", scope, code.name(core), node, tokens)
        return TopStatement("other", scope, "", node, tokens)


def _wrapped_by(node: SgNode, code: Code) -> SgNode | None:
    """What it ends with, unless that is one of several, as in `let a = 1, b = 2`."""
    if node.kind() not in code.WRAPPERS or not (parts := code.statements(node)):
        return None
    return parts[-1] if [part.kind() for part in parts].count(parts[-1].kind()) == 1 else None


def _unwrapped(node: SgNode, code: Code, until: tuple[str, ...] = ()) -> SgNode:
    while node.kind() not in until and (inner := _wrapped_by(node, code)):
        node = inner
    return node


def _inner(statement: SgNode, code: Code) -> list[SgNode]:
    blocks = code.find(*code.BLOCKS, within=statement)
    return [each for block in blocks for each in code.statements(block)]
