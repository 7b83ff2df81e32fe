"""Python."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from handrail.proof.languages.base import Code, filled
from handrail.system.syntax import Edit, span

# It takes what it needs as the module loads, since tests patch `os`.
_TOUCH = """\
# ruff: noqa
# mypy: ignore-errors
def _handrail_touch(name, seen=set(), create=__import__("posix").open,
                    close=__import__("posix").close, flags=__import__("posix").O_CREAT):
    if name not in seen:
        close(create("$folder/" + name, flags))
        seen.add(name)
_handrail_touch("$loaded")
"""
_NOTE_MODULES = """\
def _handrail_note(os=__import__("os"), modules=__import__("sys").modules):
    checkout = os.path.realpath("$folder").rpartition("/.git/")[0] + "/"
    for name in $modules:
        file = os.path.realpath(getattr(modules.get(name), "__file__", None) or checkout + name)
        if file.endswith(".py") and not file.startswith(checkout):
            with open(file, "rb") as source, open("$folder/" + name, "wb") as note:
                note.write(os.fsencode(file) + b"\\n" + source.read())
__import__("atexit").register(_handrail_note)
"""
_ANY_ERROR = re.compile(r"\b(?:Base)?Exception\b|^except\s*:")


class Python(Code):
    FUNCTIONS = ("function_definition",)
    SCOPES = ("class_definition",)
    WRAPPERS = ("decorated_definition", "expression_statement")
    CONSTANTS = ("assignment",)
    BLOCKS = ("block",)
    STRINGS = ("string",)
    NUMBERS = ("integer", "float")
    CALLS = ("call", "assert_statement")
    GROUPS = (
        *("tuple", "list", "set", "dictionary", "pair", "parenthesized_expression"),
        *("unary_operator", "case_pattern", "union_pattern", "tuple_pattern"),
    )
    CASES = ("case_clause",)
    LINK = re.compile(r"(?:import|from|__all__)\b")
    DIRECTIVE = re.compile(r"#!/|#.*\bcoding[:=]")

    def is_prose(self, node: SgNode) -> bool:
        if node.kind() != "expression_statement":
            return super().is_prose(node)
        parts = node.children()
        is_text = all(part.kind() in ("string", "concatenated_string") for part in parts)
        return is_text and not node.find(kind="interpolation")

    def statements(self, block: SgNode) -> list[SgNode]:
        return [node for node in super().statements(block) if node.kind() != "case_clause"]

    def tests(self) -> Iterator[tuple[str, SgNode]]:
        for function in self.find("function_definition"):
            if self.name(function).startswith("test"):
                yield self.name(function), _with_decorators(function)

    def catch_alls(self) -> list[SgNode]:
        return [
            *(
                clause
                for clause in self.find("except_clause")
                if _ANY_ERROR.search(self.text[span(clause)[0] : span(clause.children()[-1])[0]])
                and not clause.find(kind="raise_statement")
            ),
            *(
                item
                for item in self.find("with_item")
                if "suppress(" in item.text() and _ANY_ERROR.search(item.text())
            ),
        ]

    def is_called_from_outside(self, function: SgNode) -> bool:
        name = self.name(function)
        is_method = any(node.kind() == "class_definition" for node in function.ancestors())
        is_public_method = is_method and not name.startswith("_")
        return is_public_method or name.endswith("__") or _with_decorators(function) != function

    def is_public(self, function: SgNode) -> bool:
        return not re.match(r"_(?!_\w+__$)", self.name(function))

    def probe(self, name: str) -> str:
        return f'_handrail_touch("{name}")'

    def probe_support(self, loaded: str) -> list[Edit]:
        return [self._on_load(filled(_TOUCH, loaded=loaded))]

    def noting_outside_modules(self, modules: list[str]) -> Edit:
        """As the process ends, it notes each of these modules that came from outside the checkout.

        The note has the module's name. It holds the path of its file, and then its text.
        """
        return self._on_load(filled(_NOTE_MODULES, modules=ascii(modules)))

    def early_return(self, function: SgNode) -> str:
        return "return"

    def before(self, statement: SgNode, text: str) -> Edit:
        start = span(statement)[0]
        indent = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        return Edit(start, start, f"{text}; " if indent.strip() else f"{text}\n{indent}")

    def on_entry(self, body: SgNode, text: str) -> list[Edit]:
        if statements := self.statements(body):
            return [self.before(statements[0], text)]
        end = span(self.find("expression_statement", within=body)[-1])[1]  # of its docstring
        return [Edit(end, end, f"; {text}")]

    def _on_load(self, text: str) -> Edit:
        code = (n for n in self.statements(self.root) if n.kind() != "future_import_statement")
        first = next(code, None)
        return Edit(span(first)[0], span(first)[0], text) if first else self.appended(text)


def _with_decorators(function: SgNode) -> SgNode:
    parent = function.parent()
    return parent if parent and parent.kind() == "decorated_definition" else function
