"""The strings and numbers in code, and those of them that it compares with or looks up."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from ast_grep_py import SgNode

from handrail.proof.languages.base import Code, Tokens
from handrail.system.syntax import span

_QUOTED = re.compile(r"""(?s)\w*#*("{3}|'{3}|["'`])(.*)\1#*""")
_EQUALITY = {"==", "!=", "===", "!==", "in", "not in"}
_LOOKUP = r"\s*(?:\[|\.(?:get|has|includes|indexOf|contains|contains_key)\()"


def value(code: Code, literal: SgNode) -> str:
    """As it is written, without its quotes."""
    quoted = _QUOTED.fullmatch(code.of(literal))
    return quoted[2] if quoted else code.of(literal).replace("_", "")


def plain(tokens: Tokens) -> Tokens:
    """Without what a formatter chooses: the kind of quotes, a last comma, and `_` in a number."""
    found = []
    for token, after in pairwise((*tokens, "")):
        if quoted := _QUOTED.fullmatch(token):
            found.append(f'"{quoted[2]}"')
        elif token != "," or after not in (")", "]", "}"):
            found.append(token.replace("_", "") if token[0].isdigit() else token)
    return tuple(found)


def within(code: Code, node: SgNode | None = None) -> list[SgNode]:
    return code.find(*code.STRINGS, *code.NUMBERS, within=node)


def values(code: Code, node: SgNode | None = None) -> set[str]:
    return {value(code, literal) for literal in within(code, node)}


def compared(code: Code, nodes: Iterable[SgNode]) -> list[list[SgNode]]:
    """Literals that a value is tested against. A list's, or a table's keys, go together."""
    groups = defaultdict(list)
    for literal in dict.fromkeys(each for node in nodes for each in within(code, node)):
        group = _group(code, literal)
        if group and _is_tested_against(code, group):
            groups[group].append(literal)
    return list(groups.values())


def _group(code: Code, node: SgNode) -> SgNode | None:
    """The outermost list or table that holds it. None if it is a table's value, and no key."""
    while (parent := node.parent()) and parent.kind() in code.GROUPS:
        if parent.field("key") and parent.field("key") != node:
            return None
        node = parent
    return node


def _is_tested_against(code: Code, group: SgNode) -> bool:
    parent = group.parent()
    assert parent
    if parent.kind() in code.CASES:
        return parent.named_children()[0] == group
    if any(part and part.text() in _EQUALITY for part in (group.prev(), group.next())):
        return not parent.kind().startswith("for_")
    if group.kind() in (*code.STRINGS, *code.NUMBERS):
        name = code.name(parent) if parent.kind() in code.CONSTANTS else ""
        return bool(name and re.search(rf"[=!]=\s*{re.escape(name)}\b", code.text))
    if re.compile(_LOOKUP).match(code.text, span(group)[1]):
        return True
    name = re.escape(code.name(parent))
    return bool(name and re.search(rf"\b{name}{_LOOKUP}|\bif\b.* in {name}\b", code.text))
