"""Validating data against a JSON Schema, with errors that name the field."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from handrail.contract.problems import Where
from handrail.records.failures import Failure, failure

JsonSchema = dict[str, Any]
PARTS = ("oneOf", "anyOf", "allOf")
_MOST_ERRORS = 20
_LISTED_CHARS = 100_000
_NO_FIELDS = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}


class Misfit(NamedTuple):
    where: Where
    code: str
    fields: dict[str, Any]
    text: str

    def __str__(self) -> str:
        return f"{field_name(self.where)}: {self.text}" if self.where else self.text


class Record(dict[str, Any]):
    """An expression reads a declared field that is absent as null. The data stays as it was."""

    __slots__ = ("declared",)
    declared: set[str]


class Schema:
    def __init__(self, document: JsonSchema) -> None:
        self.document = document

    @cached_property
    def validator(self) -> Any:
        """ValueError if the schema is not one."""
        import jsonschema_rs

        return jsonschema_rs.validator_for(
            self.document,
            formats={"path": _stays_inside, "revision": bool},
            validate_formats=True,
            ignore_unknown_formats=False,
            offline=True,
        )

    def misfits(self, value: Any) -> list[Misfit]:
        no_fields = value == {} and self.document == _NO_FIELDS  # spares loading the validator
        if no_fields or self.validator.is_valid(value):
            return []
        found = (m for error in self._errors(value) for m in _explain(error))
        return [misfit for _, misfit in zip(range(_MOST_ERRORS), found, strict=False)]

    def _errors(self, value: Any) -> Iterator[Any]:
        """The validator builds all its errors before it gives one, so a large value gets one."""
        import jsonschema_rs

        try:
            if len(json.dumps(value, default=str)) <= _LISTED_CHARS:
                yield from self.validator.iter_errors(value)
            else:
                self.validator.validate(value)
        except jsonschema_rs.ValidationError as first:
            yield first

    def resolve(self, node: Any) -> JsonSchema:
        """Follow references within this schema."""
        for _ in range(32):
            if (target := self._target(node)) is None:
                break
            node = {**target, **{key: item for key, item in node.items() if key != "$ref"}}
        return node if isinstance(node, dict) else {}

    def _target(self, node: Any) -> JsonSchema | None:
        if not isinstance(node, dict) or not str(node.get("$ref", "")).startswith("#"):
            return None
        target: Any = self.document
        for part in node["$ref"].split("/")[1:]:
            target = target.get(part, {}) if isinstance(target, dict) else {}
        return target if isinstance(target, dict) else {}

    def is_circular(self) -> bool:
        """Whether a part is made of itself with no field or list between, so takes anything."""
        graph: dict[int, list[int]] = {}
        todo = [self.document, *self.document.get("$defs", {}).values()]
        for node in todo:
            if isinstance(node, dict) and id(node) not in graph:
                parts = [part for key in PARTS for part in node.get(key, ())]
                parts += filter(None, [self._target(node)])
                graph[id(node)] = list(map(id, parts))
                todo += parts
        try:
            TopologicalSorter(graph).prepare()
        except CycleError:
            return True
        return False

    def variants(self, node: Any) -> list[JsonSchema]:
        """The node and every alternative or part that it is made of."""
        seen, todo, found = set(), [node], []
        for each in todo:
            if id(each) not in seen:
                seen.add(id(each))
                found.append(each := self.resolve(each))
                todo += [part for key in PARTS for part in each.get(key, ())]
        return found

    def at(self, where: Where) -> list[JsonSchema]:
        """Every schema that may apply to the value at a path."""
        nodes = self.variants(self.document)
        for key in where:
            nodes = self._below(nodes, key)
        return nodes

    def _below(self, nodes: list[JsonSchema], key: str | int) -> list[JsonSchema]:
        below = [
            node.get("items")
            if isinstance(key, int)
            else node.get("properties", {}).get(key, node.get("additionalProperties"))
            for node in nodes
        ]
        return self.variants({"anyOf": [node for node in below if node]})[1:]

    def with_nulls(self, value: Any, where: Where = ()) -> Any:
        """The value as expressions see it."""
        if not isinstance(value, dict | list) or not self._has_optional_fields:
            return value
        if isinstance(value, list):
            return [self.with_nulls(item, (*where, 0)) for item in value]
        record = Record({k: self.with_nulls(v, (*where, k)) for k, v in value.items()})
        record.declared = self._declared(where)
        return record

    @cached_property
    def _declared(self) -> Callable[[Where], set[str]]:
        return lru_cache(1024)(lambda at: {f for n in self.at(at) for f in n.get("properties", ())})

    @cached_property
    def _has_optional_fields(self) -> bool:
        def optional(node: Any) -> bool:
            if not isinstance(node, dict):
                return isinstance(node, list) and any(map(optional, node))
            fields, required = node.get("properties"), node.get("required")
            if isinstance(fields, dict) and fields.keys() - set(map(str, required or ())):
                return True
            return "oneOf" in node or "anyOf" in node or any(map(optional, node.values()))

        return optional(self.document)


def invalid(misfits: list[Misfit]) -> Failure:
    """The format failure that names the first misfit and lists them all."""
    detail = "\n".join(map(str, misfits))
    return failure("validation_error", misfits[0].code, detail=detail, **misfits[0].fields)


def field_name(where: Where) -> str:
    return "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in where).removeprefix(".")


def _stays_inside(path: str) -> bool:
    parts = PurePosixPath(path)
    return bool(path) and "\0" not in path and not parts.is_absolute() and ".." not in parts.parts


def _explain(error: Any) -> Iterator[Misfit]:
    where, kind = tuple(error.instance_path), error.kind.name
    field = {"field": field_name(where)} if where else {}
    text = error.message if len(error.message) < 300 else f"...{error.message[-300:]}"
    if kind == "required":
        where = (*where, error.kind.property)
        yield Misfit(where, "missing_field", {"missing_field": field_name(where)}, "is required")
    elif kind == "additionalProperties":
        for name in error.kind.unexpected:
            fields = {"unknown_field": field_name((*where, name))}
            yield Misfit((*where, name), "unknown_field", fields, "is not a known field")
    elif kind in ("oneOf", "anyOf") and all(getattr(error.kind, "context", None) or [None]):
        yield from _explain_union(error.kind.context, where)
    elif kind == "type":
        expected = "/".join(sorted(error.kind.types))
        yield Misfit(where, "wrong_type", {**field, "expected": expected}, text)
    elif kind == "format":
        if error.kind.format == "path":
            text += ": it must be relative, with no .."
        yield Misfit(where, "invalid_format", {**field, "expected": error.kind.format}, text)
    elif kind == "enum":
        text = f"must be one of {json.dumps(error.kind.options, ensure_ascii=False)}"
        yield Misfit(where, "invalid_value", field, text)
    else:
        yield Misfit(where, "invalid_value", field, text)


def _explain_union(branches: list[list[Any]], where: Where) -> Iterator[Misfit]:
    """Explain by the alternative that was meant: the one whose type and tag fit."""

    def distance(errors: list[Any]) -> tuple[bool, bool, int]:
        own = [e.kind.name for e in errors if len(e.instance_path) == len(where)]
        return "type" in own, bool(_wrong_tags(errors, where)), len(errors)

    meant = min(branches, key=distance)
    if tags := _wrong_tags(meant, where):
        tag = tuple(tags[0].instance_path)
        wrong = [e for errors in branches for e in errors if tuple(e.instance_path) == tag]
        options = [getattr(e.kind, "options", None) or [_expected(e)] for e in wrong]
        text = f"must be one of {json.dumps([o for each in options for o in each if o])}"
        yield Misfit(tag, "invalid_value", {"field": field_name(tag)}, text)
    else:
        for error in meant:
            yield from _explain(error)


def _expected(error: Any) -> Any:
    return getattr(error.kind, "expected_value", None)


def _wrong_tags(errors: list[Any], where: Where) -> list[Any]:
    fields = [error for error in errors if len(error.instance_path) == len(where) + 1]
    single = [e for e in fields if e.kind.name == "enum" and len(e.kind.options) == 1]
    return [error for error in fields if error.kind.name == "const"] + single
