"""Rust. An attribute is a node of its own, which stands before the one that it belongs to."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from handrail.proof.languages.base import Code, filled
from handrail.system.syntax import Edit

# It names `std` for itself, which a `no_std` crate does not.
_TOUCH = """{
    #[allow(unused_extern_crates)] extern crate std as handrail;
    static ONCE: handrail::sync::Once = handrail::sync::Once::new();
    ONCE.call_once(|| handrail::fs::write("$folder/$name", "").unwrap())
}"""
_FOR_TESTS = re.compile(r"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)")
_HAS_A_DEFAULT = re.compile(r"$|(?:bool|[iuf](?:\d+|size)|String|Vec<.*>|Option<.*>|&str)$")


class Rust(Code):
    FUNCTIONS = ("function_item",)
    SCOPES = ("impl_item", "trait_item", "mod_item")
    CONSTANTS = ("const_item", "static_item")
    BLOCKS = ("block",)
    COMMENTS = ("line_comment", "block_comment")
    STRINGS = ("string_literal", "raw_string_literal")
    NUMBERS = ("integer_literal", "float_literal")
    CALLS = ("call_expression", "macro_invocation")
    GROUPS = (
        *("array_expression", "tuple_expression", "parenthesized_expression", "unary_expression"),
        *("reference_expression", "match_pattern", "or_pattern", "tuple_pattern", "slice_pattern"),
        "negative_literal",
    )
    CASES = ("match_arm",)
    LINK = re.compile(r"(?:pub(?:\([\w: ]+\))? )?(?:use |mod \w+;|extern crate )")

    def statements(self, block: SgNode) -> list[SgNode]:
        found = super().statements(block)
        is_top = block.kind() != "block"
        return [n for n in found if is_top or not n.kind().endswith(("attribute_item", "label"))]

    def name(self, node: SgNode) -> str:
        return self.of(node.field("type")) if node.kind() == "impl_item" else super().name(node)

    def is_test_code(self, node: SgNode) -> bool:
        while node.kind() == "attribute_item" and (following := node.next()):
            node = following
        return any(_FOR_TESTS.match(each.text()) for each in self._attributes(node))

    def tests(self) -> Iterator[tuple[str, SgNode]]:
        for function in self.find("function_item"):
            if self.is_test_code(function):
                yield self.name(function), function

    def is_assertion(self, call: SgNode) -> bool:
        callee = self.of(call.child(0))
        return super().is_assertion(call) or callee.endswith(("panic", "unwrap", "unwrap_err"))

    def catch_alls(self) -> list[SgNode]:
        calls = self.find("call_expression")
        return [call for call in calls if self.of(call.child(0)).endswith("catch_unwind")]

    def is_called_from_outside(self, function: SgNode) -> bool:
        of_a_trait = any(n.field("trait") or n.kind() == "trait_item" for n in function.ancestors())
        return of_a_trait or function.text().startswith(("pub ", "fn main("))

    def probe(self, name: str) -> str:
        return filled(_TOUCH, name=name)

    def can_probe(self, function: SgNode) -> bool:
        return not function.matches(has={"kind": "function_modifiers", "regex": r"\bconst\b"})

    def early_return(self, function: SgNode) -> str:
        has_a_default = _HAS_A_DEFAULT.match(self.of(function.field("return_type")))
        return f"if true {{ {'return Default::default()' if has_a_default else 'panic!()'}; }} ()"

    def before(self, statement: SgNode, text: str) -> Edit:
        return super().before([statement, *self._attributes(statement)][-1], text)

    def _attributes(self, node: SgNode) -> list[SgNode]:
        """The nearest first."""
        found, earlier = [], node.prev()
        while earlier and earlier.kind() in ("attribute_item", *self.COMMENTS):
            found.append(earlier)
            earlier = earlier.prev()
        return found
