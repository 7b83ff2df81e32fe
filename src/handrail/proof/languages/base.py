"""What a language's module provides. The defaults suit a language with braces."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from string import Template
from typing import ClassVar

from ast_grep_py import SgNode

from handrail.proof.lab import PROBES
from handrail.system.syntax import Edit, Source, grammar_of, span

Kinds = tuple[str, ...]
Tokens = tuple[str, ...]


def filled(template: str, **values: str) -> str:
    """`$folder` is where probes touch their files."""
    return Template(template).substitute(values, folder=PROBES.decode())


class Code(Source, ABC):
    """One version of one file."""

    FUNCTIONS: ClassVar[Kinds]
    SCOPES: ClassVar[Kinds] = ()  # classes and the like, whose `body` holds more of the top level
    WRAPPERS: ClassVar[Kinds] = ()  # what decorates, exports or names the node that it ends with
    CONSTANTS: ClassVar[Kinds]  # what gives a name a value
    BLOCKS: ClassVar[Kinds]  # whose children are statements
    COMMENTS: ClassVar[Kinds] = ("comment",)
    STRINGS: ClassVar[Kinds]
    NUMBERS: ClassVar[Kinds]
    CALLS: ClassVar[Kinds] = ("call_expression",)
    GROUPS: ClassVar[Kinds]  # lists, tables and brackets, through which a literal is compared
    CASES: ClassVar[Kinds]  # the arms of a switch
    LINK: ClassVar[re.Pattern[str]]  # how a statement starts that only imports or exports
    DIRECTIVE: ClassVar[re.Pattern[str]] = re.compile(r"#!/")  # a comment that does something

    def __init__(self, path: str, data: bytes) -> None:
        super().__init__(data, grammar_of(path) or "")
        self.path = path

    # Reading

    def is_readable(self) -> bool:
        return not self.find("ERROR")

    def tokens(self, node: SgNode, without: Collection[SgNode] = ()) -> Tokens:
        """What it says, whatever its layout, comments and docstrings."""
        found, left_out = [], set(without)
        waiting: list[SgNode | None] = [node]
        while waiting:
            part = waiting.pop()
            if part is None:  # the end of a block, which in Python only the layout shows
                found.append("\n")
            elif part in left_out or self.is_prose(part):
                continue
            elif part.kind() in self.BLOCKS:
                waiting += [None, *reversed(part.children())]
            elif part.kind() in self.STRINGS or part.is_leaf():
                found.append(self.of(part).strip())
            else:
                waiting += reversed(part.children())
        return tuple(filter(None, found))

    def is_prose(self, node: SgNode) -> bool:
        """A comment or a docstring."""
        return node.kind() in self.COMMENTS and not self.DIRECTIVE.match(node.text())

    def statements(self, block: SgNode) -> list[SgNode]:
        inside = block.named_children()
        return [n for n in inside if n.kind() not in self.COMMENTS and not self.is_prose(n)]

    def name(self, node: SgNode) -> str:
        """Of a function, a scope or a constant, or of what wraps one. It may have none."""
        return self.of(node.field("name") or node.field("left"))

    def owner(self, function: SgNode) -> str:
        """The type of a method that stands in no scope."""
        return ""

    def is_test_code(self, node: SgNode) -> bool:
        """Whether this part of the top level is built only for the tests."""
        return False

    @abstractmethod
    def tests(self) -> Iterator[tuple[str, SgNode]]:
        """Each with the last part of the name that its runner gives it."""

    def titles(self) -> list[SgNode]:
        """The expressions that name its tests, where a name can be computed."""
        return []

    def is_assertion(self, call: SgNode) -> bool:
        callee = self.of(call.child(0))
        return bool(re.search(r"(?i)assert|expect|raises|warns|should|verify|check|fail", callee))

    @cached_property
    def checking_helpers(self) -> frozenset[str]:
        """The functions that assert, of those that the file names a second time."""
        times = Counter(re.findall(r"[\w$]+", self.text))
        return frozenset(
            self.name(function)
            for function in self.find(*self.FUNCTIONS)
            if times[self.name(function)] > 1
            and any(map(self.is_assertion, self.find(*self.CALLS, within=function)))
        )

    @abstractmethod
    def catch_alls(self) -> list[SgNode]:
        """What catches every error, and passes none on."""

    @abstractmethod
    def is_called_from_outside(self, function: SgNode) -> bool:
        """It is exported, or else the language or a framework may call it without its name."""

    def is_public(self, function: SgNode) -> bool:
        return self.is_called_from_outside(function)

    # Writing

    @abstractmethod
    def probe(self, name: str) -> str:
        """A statement that touches the file of this name, once.

        Where it cannot, it raises. A test that then fails shows that the control could not run,
        where silence would look like code that never ran.
        """

    def probe_support(self, loaded: str) -> list[Edit]:
        """What a file needs to hold probes. If it runs as it loads, it then touches `loaded`."""
        return []

    def can_probe(self, function: SgNode) -> bool:
        return True

    @abstractmethod
    def early_return(self, function: SgNode) -> str:
        """A statement that returns nothing, or a zero, and after which code still compiles."""

    def before(self, statement: SgNode, text: str) -> Edit:
        start = span(statement)[0]
        return Edit(start, start, f"{text}; ")

    def on_entry(self, body: SgNode, text: str) -> list[Edit]:
        start = span(body)[0] + len("{")
        return [Edit(start, start, f" {text}; ")]

    def with_body(self, function: SgNode, body: SgNode, text: str) -> Edit:
        return Edit(*span(body), text)

    def appended(self, text: str) -> Edit:
        return Edit(len(self.text), len(self.text), f"\n{text}\n")
