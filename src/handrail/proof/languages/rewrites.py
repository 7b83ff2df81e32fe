"""Scratch versions of a file. They are run to learn about the tests, and never delivered."""

from collections.abc import Iterable, Mapping

from ast_grep_py import SgNode

from handrail.proof.languages.base import Code
from handrail.proof.languages.comparison import ChangedFile, ChangedFunction
from handrail.proof.languages.outline import Function, TopStatement
from handrail.system.syntax import Edit, span


def with_probes(
    code: Code, loaded: str, entries: Mapping[str, Function], statements: Mapping[str, SgNode]
) -> bytes:
    """Entering one of these functions, or reaching one of these statements, touches its key."""
    edits = code.probe_support(loaded)
    for name, function in entries.items():
        edits += code.on_entry(function.body, code.probe(name))
    edits += [code.before(statement, code.probe(name)) for name, statement in statements.items()]
    return code.edited(edits)


def emptied(code: Code, functions: Iterable[Function]) -> bytes:
    return code.edited(edit for function in functions for edit in _emptying(function))


def with_old_bodies(file: ChangedFile) -> bytes:
    """The new names and signatures stay. A function that had no body before is emptied."""
    edits = []
    for old, new in file.functions:
        edits += [_old_body(old, new)] if old else _emptying(new)
    return file.new.code.edited(edits)


def with_old_function(change: ChangedFunction) -> bytes:
    old, new = change
    assert old
    whole = Edit(*span(new.whole), old.code.of(old.whole))
    return new.code.edited([_old_body(old, new) if old.head == new.head else whole])


def with_old_statement(file: ChangedFile, old: TopStatement, new: TopStatement) -> bytes:
    return file.new.code.edited([Edit(*span(new.node), file.old.code.of(old.node))])


def _emptying(function: Function) -> list[Edit]:
    code = function.code
    return code.on_entry(function.body, code.early_return(function.node))


def _old_body(old: Function, new: Function) -> Edit:
    return new.code.with_body(new.node, new.body, old.code.of(old.body))
