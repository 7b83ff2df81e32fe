"""Expressions and templates: sandboxed Jinja, loaded only by a contract that needs it."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from handrail.contract.problems import Where
from handrail.records import globs
from handrail.records.failures import Failed, HandrailError, failure

if TYPE_CHECKING:
    from jinja2 import nodes

Scope = Mapping[str, Any]


class _Compiled:
    source: str
    where: Where
    tree: "nodes.Template | None" = None

    @cached_property
    def names(self) -> frozenset[str]:
        if self.tree is None:
            return frozenset()
        from jinja2 import nodes

        return frozenset(n.name for n in self.tree.find_all(nodes.Name) if n.ctx == "load")

    def uses(self, name: str) -> bool:
        return name in self.names


class Expression(_Compiled):
    """A bare expression, whose value is plain JSON data. ValueError if it does not compile."""

    def __init__(self, source: str, where: Where) -> None:
        from handrail.contract.templates import jinja

        self.source, self.where = source, where
        self.tree, self._evaluate = jinja.compile_expression(source)

    def value(self, scope: Scope) -> Any:
        return _guarded(self._evaluate, scope, self.source)

    def is_true(self, scope: Scope) -> bool:
        value = self.value(scope)
        if not isinstance(value, bool):
            raise bad_expression(self.source, f"it gave {type(value).__name__}, not true or false")
        return value


class Template(_Compiled):
    def __init__(self, source: str, where: Where, *, glob: bool = False) -> None:
        self.source, self.where = source, where
        if "{{" in source or "{%" in source:
            from handrail.contract.templates import jinja

            self.tree, self._render = jinja.compile_template(source, glob=glob)

    @classmethod
    def literal(cls, text: str) -> "Template":
        template = cls("", ())
        template.source = text
        return template

    def text(self, scope: Scope) -> str:
        return self.source if self.tree is None else _guarded(self._render, scope, self.source)


class Globs:
    """A value inside a glob is a literal path. A value that is the whole entry gives globs."""

    def __init__(self, entries: list[Template | Expression]) -> None:
        self.entries = entries

    @staticmethod
    def whole_expression(source: str) -> str | None:
        match = re.fullmatch(r"\{\{((?:(?!\}\}).)*)\}\}", source)
        return match[1] if match else None

    def are_left_out(self, scope: Scope) -> bool:
        """By an `{% if %}` of theirs, and not by a value that happens to be empty."""
        own = [each for each in self.entries if isinstance(each, Template) and "{%" in each.source]
        return bool(own) and own == self.entries and not any(each.text(scope) for each in own)

    def render(self, scope: Scope) -> tuple[str, ...]:
        found: list[str] = []
        for entry in self.entries:
            value = entry.text(scope) if isinstance(entry, Template) else entry.value(scope)
            for text in value if isinstance(value, list) else [value]:
                if not isinstance(text, str):
                    raise bad_expression(entry.source, "a glob must be text")
                glob = re.sub(r"^(!?)(?:/?\./)+", r"\1/", re.sub("/+", "/", text))
                readings = [glob] if globs.is_valid(glob) else []
                if isinstance(entry, Expression) and re.search(r"[\[\\]|^#| $", glob):
                    readings.append(globs.escape(glob))  # a file's name, such as app/[id].ts
                if glob.strip("/ ") and not readings:
                    raise bad_expression(entry.source, f"{text!r} is not a glob")
                found += readings
        return tuple(found)


class Texts:
    """A list of texts. An entry that is one whole expression may give a list, or null."""

    def __init__(self, entries: Iterable[Template | Expression] = ()) -> None:
        self.entries = tuple(entries)
        self.names = frozenset[str]().union(*(entry.names for entry in self.entries))

    def render(self, scope: Scope) -> tuple[str, ...]:
        found: list[str] = []
        for entry in self.entries:
            value = entry.text(scope) if isinstance(entry, Template) else entry.value(scope)
            texts = value if isinstance(value, list) else [] if value is None else [value]
            if not all(isinstance(text, str) for text in texts):
                raise bad_expression(entry.source, "it must give text, or a list of texts")
            found += texts
        return tuple(found)


def evaluate(data: Any, scope: Scope) -> Any:
    """The value of data whose leaves may be expressions."""
    if isinstance(data, Expression):
        return data.value(scope)
    if isinstance(data, dict):
        return {key: evaluate(item, scope) for key, item in data.items()}
    return [evaluate(item, scope) for item in data] if isinstance(data, list) else data


def _guarded(function: Callable[[Scope], Any], scope: Scope, source: str) -> Any:
    try:
        return function(scope)
    except HandrailError:  # the store failed, which is no fault of the contract's
        raise
    except Exception as error:  # a filter can raise anything
        raise bad_expression(source, str(error) or type(error).__name__) from None


def bad_expression(source: str, reason: str) -> Failed:
    return Failed(failure("contract_error", "bad_expression", expression=source, reason=reason))
