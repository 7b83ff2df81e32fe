"""Go. An unused import does not compile, so code that we replace stays, where it cannot run."""

import re
import zlib
from collections.abc import Iterator

from ast_grep_py import SgNode

from handrail.proof.languages.base import Code, filled
from handrail.system.syntax import Edit, span

_IMPORTS = '; import handrailOS "os"; import handrailSync "sync"'
_TOUCH = """\
var ${touch}Seen handrailSync.Map

func $touch(name string) {
    if _, seen := ${touch}Seen.LoadOrStore(name, true); seen {
        return
    }
    if err := handrailOS.WriteFile("$folder/"+name, nil, 0644); err != nil {
        panic(err)
    }
}"""


class Go(Code):
    FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
    WRAPPERS = ("const_declaration", "var_declaration")
    CONSTANTS = ("const_spec", "var_spec")
    BLOCKS = ("statement_list",)
    STRINGS = ("interpreted_string_literal", "raw_string_literal")
    NUMBERS = ("int_literal", "float_literal")
    GROUPS = (
        *("expression_list", "parenthesized_expression", "unary_expression", "composite_literal"),
        *("literal_value", "literal_element", "keyed_element"),
    )
    CASES = ("expression_case",)
    LINK = re.compile(r"(?:import|package)\b")
    DIRECTIVE = re.compile(r"//go:|// ?\+build|//export ")

    def is_readable(self) -> bool:
        return super().is_readable() and bool(self.find("package_clause") or not self.text)

    def owner(self, function: SgNode) -> str:
        receiver = function.field("receiver")
        return self.of(receiver and receiver.find(kind="type_identifier"))

    def tests(self) -> Iterator[tuple[str, SgNode]]:
        for function in self.find("function_declaration"):
            if self.name(function).startswith(("Test", "Example", "Fuzz")):
                yield self.name(function), function

    def is_assertion(self, call: SgNode) -> bool:
        reports = re.match(r"(?:t|tb)\.(?:Error|Fatal)|require\.", self.of(call.child(0)))
        hands_over = "t" in (each.text() for each in call.children()[-1].named_children())
        return bool(reports) or hands_over or super().is_assertion(call)

    def catch_alls(self) -> list[SgNode]:
        deferred = self.find("defer_statement")
        return [n for n in deferred if "recover()" in n.text() and "panic(" not in n.text()]

    def is_called_from_outside(self, function: SgNode) -> bool:
        name = self.name(function)
        return name[:1].isupper() or name in ("init", "main")

    def probe(self, name: str) -> str:
        return f'{self._touch()}("{name}")'

    def probe_support(self, loaded: str) -> list[Edit]:
        end = span(self.find("package_clause")[0])[1]
        return [Edit(end, end, _IMPORTS), self.appended(filled(_TOUCH, touch=self._touch()))]

    def early_return(self, function: SgNode) -> str:
        result = function.field("result")
        types = [self.of(result)] if result else []
        if result and result.kind() == "parameter_list":
            types = [
                self.of(each.field("type"))
                for each in self.statements(result)
                for _ in each.field_children("name") or [each]
            ]
        return f"if true {{ return {', '.join(f'*new({each})' for each in types)} }}"

    def with_body(self, function: SgNode, body: SgNode, text: str) -> Edit:
        return self.on_entry(body, f"if true {text}; {self.early_return(function)}")[0]

    def _touch(self) -> str:
        """The files of a package share their names."""
        return f"handrailTouch{zlib.crc32(ascii(self.path).encode())}"
