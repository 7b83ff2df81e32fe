"""The tests that a file declares."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from ast_grep_py import SgNode

from handrail.proof.languages.base import Code, Tokens
from handrail.system.syntax import span

OPERAND = re.compile(r"""(?!assert|expect|to[A-Z])[\w"'`]""")  # a name or a value in an assertion
_CANNOT_FAIL = re.compile(
    r"""(?x) (?: assert | [\w.]*(?:assert|expect)[\w.!]*\( ) (?:t,)?
    (?: [Tt]rue | 1 | (.+?) (?: , | ===? | \)\.to(?:Be|Equal)\( ) \1 )
    (?: ,["'].* | \)\.toBeTruthy\( )? \)?"""
)


@dataclass(frozen=True)
class Case:
    code: Code
    name: str  # the last part of the name that its runner gives it
    node: SgNode

    @property
    def text(self) -> str:
        return self.code.of(self.node)

    def uses(self, words: Collection[str]) -> bool:
        in_text = [word for word in words if word in self.text]
        return bool(in_text) and not set(self.code.tokens(self.node)).isdisjoint(in_text)

    def is_named_in(self, test: str) -> bool:
        """Whether a runner's name for a test is for this one, or for one of its rows or parts."""
        own = rf"(?:^|::|\.| > ){re.escape(self.name)}(?:$|[\[/]| > | #)"
        return self.name in test and bool(re.search(own, test))

    def assertions(self) -> Counter[Tokens]:
        """Those that could fail, which `assert True` cannot. A call to a checking helper is one."""
        code, found, done = self.code, Counter[Tokens](), 0
        for call in self._calls():
            callee = code.of(call.child(0)).rpartition(".")[2]
            checks = code.is_assertion(call) or callee in code.checking_helpers
            if checks and span(call)[0] >= done and call != self.node:
                done, tokens = span(call)[1], code.tokens(call)
                if not _CANNOT_FAIL.fullmatch("".join(tokens)):
                    found[tokens] += 1
        return found

    def _calls(self) -> list[SgNode]:
        """Up to a `return` in the test's own block."""
        code = self.code
        block = next(iter(code.find(*code.BLOCKS, within=self.node)), None)
        ends = (span(n)[1] for n in code.statements(block or self.node) if _is_return(code, n))
        end = next(ends, span(self.node)[1])
        return [call for call in code.find(*code.CALLS, within=self.node) if span(call)[0] < end]


def cases(code: Code) -> list[Case]:
    return [Case(code, name, node) for name, node in code.tests()]


def _is_return(code: Code, statement: SgNode) -> bool:
    return code.of(statement).startswith("return") and code.tokens(statement)[0] == "return"
