"""JavaScript."""

import re
from collections.abc import Iterator
from typing import ClassVar

from ast_grep_py import SgNode

from handrail.proof.languages.base import Code, Kinds, filled
from handrail.system.syntax import Edit, span

# `getBuiltinModule` works in both kinds of module, and passes by a runner's mock of `fs`.
_TOUCH = """\
function _handrailTouch(name$any) {
  var seen$any = _handrailTouch;
  if (seen[name]) return;
  var fs = Function("return process")().getBuiltinModule("fs");
  fs.closeSync(fs.openSync("$folder/" + name, "a"));
  seen[name] = true;
}"""
_DECLARES_A_TEST = re.compile(r"(?:\w+\.)?(?:test|it|specify)\b")
_OF_TAPE_OR_AVA = re.compile(r"\w*t\.(?!(?:test|end|plan|mock|teardown|after|before|comment)\b)\w+")
_PASSES_IT_ON = re.compile(r"\bthrow\b|\b(?:reject|next|callback|cb|done)\(\s*\w")


class JavaScript(Code):
    FUNCTIONS = (
        *("function_declaration", "function_expression", "arrow_function", "method_definition"),
        *("generator_function_declaration", "generator_function"),
    )
    SCOPES: ClassVar[Kinds] = ("class_declaration",)
    WRAPPERS: ClassVar[Kinds] = (
        *("export_statement", "expression_statement", "assignment_expression", "pair"),
        *("lexical_declaration", "variable_declaration", "variable_declarator", "field_definition"),
    )
    CONSTANTS = ("variable_declarator",)
    BLOCKS = ("statement_block", "switch_case", "switch_default")
    STRINGS = ("string", "template_string")
    NUMBERS = ("number",)
    GROUPS = ("array", "object", "pair", "parenthesized_expression", "unary_expression")
    CASES = ("switch_case",)
    LINK = re.compile(
        r"import\b|export\s*(?:type\s*)?[{*]|(?:module\.)?exports\b[\w.]*\s*=[\s\w{},:;]*$"
        r"|(?:const|let|var)\b[^=]*=\s*require\(|['\"]use strict"
    )
    ANY: ClassVar[str] = ""  # the annotation that lets a value be anything

    def statements(self, block: SgNode) -> list[SgNode]:
        label = block.field("value") if block.kind() == "switch_case" else None
        found = [node for node in super().statements(block) if not label or node != label]
        return [node for node in found if block == self.root or not _is_directive(node)]

    def name(self, node: SgNode) -> str:
        return super().name(node) or self.of(node.field("key") or node.field("property"))

    def tests(self) -> Iterator[tuple[str, SgNode]]:
        for title, call in self._declarations():
            if title.kind() in self.STRINGS:
                yield self.of(title)[1:-1], call

    def titles(self) -> list[SgNode]:
        """`test.each(rows)` has no second argument, and its first is no title."""
        return [
            title
            for title, _ in self._declarations()
            if any(n.is_named() for n in title.next_all())
        ]

    def _declarations(self) -> Iterator[tuple[SgNode, SgNode]]:
        for call in self.find("call_expression"):
            arguments = call.field("arguments")
            title = arguments and next(iter(arguments.named_children()), None)
            if title and _DECLARES_A_TEST.match(call.text()):
                yield title, call

    def is_assertion(self, call: SgNode) -> bool:
        return super().is_assertion(call) or bool(_OF_TAPE_OR_AVA.fullmatch(self.of(call.child(0))))

    def catch_alls(self) -> list[SgNode]:
        return [node for node in self.find("catch_clause") if not _PASSES_IT_ON.search(node.text())]

    def is_called_from_outside(self, function: SgNode) -> bool:
        if function.kind() == "method_definition":
            return not self.name(function).startswith(("_", "#"))
        giving_away = ("export_statement", "assignment_expression", "pair", "arguments")
        return any(node.kind() in (*giving_away, "class_body") for node in function.ancestors())

    def probe(self, name: str) -> str:
        return f'_handrailTouch("{name}")'

    def probe_support(self, loaded: str) -> list[Edit]:
        start = span(self.statements(self.root)[0])[0]
        support = f"{filled(_TOUCH, any=self.ANY)}\n{self.probe(loaded)};"
        return [Edit(start, start, "/* eslint-disable */ "), self.appended(support)]

    def early_return(self, function: SgNode) -> str:
        return "return"

    def on_entry(self, body: SgNode, text: str) -> list[Edit]:
        start, end = span(body)
        if body.kind() != "statement_block":  # an arrow's expression
            return [Edit(start, start, f"{{ {text}; return ("), Edit(end, end, "); }")]
        if directives := list(filter(_is_directive, body.named_children())):
            end = span(directives[-1])[1]
            return [Edit(end, end, f"; {text}; ")]
        return super().on_entry(body, text)


def _is_directive(statement: SgNode) -> bool:
    """Such as "use strict", which counts only before any other statement."""
    return statement.matches(kind="expression_statement", has={"kind": "string"})
