"""What is known of a value before the run: the schemas, any one of which it may fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from handrail.contract.datatypes.schemas import PARTS, JsonSchema, Schema
from handrail.contract.problems import suggest

Why = tuple[str, str | None]  # a problem's message and hint
_MAY_ADD_FIELDS = ("patternProperties", "unevaluatedProperties", "if", "dependentSchemas")
_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}
_MADE_HERE = Schema({})


@dataclass(frozen=True)
class Known:
    """In a node made here, a field or item is itself a Known, and `why` explains absent fields."""

    options: tuple[tuple[Schema, JsonSchema], ...]

    @classmethod
    def of(cls, node: Any, schema: Schema = _MADE_HERE) -> "Known":
        if isinstance(node, Known):
            return node
        return cls(
            tuple(
                (schema, variant)
                for variant in schema.variants(node)
                if "properties" in variant or not any(key in variant for key in PARTS)
            )
        )

    def field(self, name: str, *, guarded: bool = False) -> "Known | None":
        """None if it has no such field. Only a guarded read may count on an undeclared one."""
        found: list[tuple[Schema, JsonSchema]] = []
        for schema, node in self.options:
            fields, extra = node.get("properties"), node.get("additionalProperties")
            if fields is not None and name in fields:
                found += Known.of(fields[name], schema).options
            elif not _allows(node, "object"):
                continue
            elif name in node.get("required", ()) or any(map(node.get, _MAY_ADD_FIELDS)):
                found += ANYTHING.options
            elif extra is not False and (extra is not None or fields is None or guarded):
                found += Known.of(extra, schema).options
        return Known(tuple(found)) if found else None

    def why_not(self, name: str, label: str) -> Why:
        for _, node in self.options:
            reasons = node.get("why", {})
            if why := reasons.get(name) or reasons.get(None):
                return why[0], why[1]
        message = f'{label} has no field "{name}"' if label else f'unknown name "{name}"'
        if not self.may_be("object"):
            listed = f"take it from each with map(attribute='{name}'), or count with length"
            return message, listed if self.may_be("array") else f"it is {self}"
        fields = (field for _, node in self.options for field in node.get("properties", ()))
        return message, suggest(name, dict.fromkeys(fields))

    def item(self) -> "Known":
        lists = [(schema, node) for schema, node in self.options if not _is_null(node)]
        if not lists or any(n.get("type") != "array" or "prefixItems" in n for _, n in lists):
            return ANYTHING
        return Known(tuple(o for s, node in lists for o in Known.of(node.get("items"), s).options))

    def may_be(self, kind: str) -> bool:
        return any(_allows(node, kind) for _, node in self.options)

    def why_never(self, value: Any) -> str | None:
        """A hint, if it cannot equal this constant. Null is what a skipped step gives."""
        options = [node for _, node in self.options if not _is_null(node)]
        if value is None or not options:
            return None
        enums = [[node["const"]] if "const" in node else node.get("enum") for node in options]
        if any(enum is None for enum in enums):
            return None if self.may_be(_JSON_TYPES[type(value)]) else f"it is {self}"
        values = [each for enum in enums for each in enum or ()]
        if value in values:
            return None
        if str(value) in map(str, values):
            return "one is text and the other is not"
        return suggest(value, dict.fromkeys(map(str, values)))

    def __str__(self) -> str:
        kinds = [kind for _, node in self.options for kind in _kinds(node)]
        return "of type " + " or ".join(dict.fromkeys(kinds))


ANYTHING = Known.of({})


def record(fields: Mapping[str, Any], why: Mapping[Any, Why] | None = None) -> Known:
    closed = {"type": "object", "additionalProperties": False}
    return Known.of({**closed, "properties": fields, "why": why or {}})


def list_of(item: Any) -> Known:
    return Known.of({"type": "array", "items": item})


def nothing(message: str, hint: str | None = None) -> Known:
    """Always null, so it has no fields."""
    return Known.of({"type": "null", "why": {None: (message, hint)}})


def _kinds(node: JsonSchema) -> list[str]:
    kinds = node.get("type", [])
    return kinds if isinstance(kinds, list) else [kinds]


def _allows(node: JsonSchema, kind: str) -> bool:
    kinds = _kinds(node)
    return not kinds or kind in kinds or (kind == "number" and "integer" in kinds)


def _is_null(node: JsonSchema) -> bool:
    return node.get("type") == "null"
