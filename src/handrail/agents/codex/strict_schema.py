"""An answer's schema in the subset that OpenAI's strict mode accepts, and the way back.

Strict mode has no optional fields, so they become nullable, and the nulls are dropped again.
Only the shape is kept: the prompt shows the real schema, and the core validates against it.
"""

import json
from contextlib import suppress
from functools import reduce
from typing import Any

from handrail.contract.reading.yaml_file import without_duplicates
from handrail.system.text import safe_json

Schema = dict[str, Any]

_DEPTH = 10  # the API's limit on nesting, which also ends a recursive $ref
_SIZE = 1000  # schemas and enum values; the API allows at least this many of each
_RESHAPING = {"allOf", "if", "patternProperties", "prefixItems", "dependentSchemas", "$dynamicRef"}
_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


class _Inexpressible(Exception):
    """Strict mode would forbid answers that the real schema wants."""


class StrictSchema:
    """`schema` is None for a root union, a free-form object and the like: send none then."""

    def __init__(self, real: Schema) -> None:
        self._real, self._size = real, 0
        self._absent: list[Schema] = []  # the fields whose null means "left out"
        self.schema: Schema | None = None
        # An agent that failed, or asks a question, must not have to invent the other fields.
        root = {**real, "type": "object", "required": ["status"]}
        if "properties" in root:
            with suppress(_Inexpressible, LookupError, TypeError):
                self.schema = self._convert(root, 0)
                # A null here is read as an empty list, which a step may require.
                if "files_modified" in real.get("required", ()):
                    files = self.schema["properties"]["files_modified"]
                    self._absent = [field for field in self._absent if field is not files]

    def restore(self, text: str) -> str:
        """Drop the nulls that stand for absent fields. Other text is left for the core to judge."""
        if not self.schema:
            return text
        try:
            value = json.loads(text, object_pairs_hook=without_duplicates)
        except (ValueError, RecursionError):
            return text
        if not self._drop_nulls(value, self.schema):
            return text
        return safe_json(json.dumps(value, ensure_ascii=False))

    def _convert(self, node: Any, depth: int) -> Schema:
        if not isinstance(node, dict) or depth > _DEPTH or _RESHAPING & node.keys():
            raise _Inexpressible
        self._size += 1 + len(node.get("enum", ()))
        if self._size > _SIZE:
            raise _Inexpressible
        variants = node.get("anyOf") or node.get("oneOf")
        if (variants or "$ref" in node) and node.keys() & {"properties", "items"}:
            raise _Inexpressible
        if "$ref" in node:
            start, *path = node["$ref"].split("/")
            target = reduce(dict.__getitem__, path, self._real if start == "#" else {})
            return self._convert(target, depth + 1)
        if variants:
            return _any_of([self._convert(variant, depth + 1) for variant in variants])
        if "enum" in node or "const" in node:
            values = node.get("enum") or [node["const"]]
            kinds = dict.fromkeys(map(type, values))
            groups = {_SCALARS[kind]: [v for v in values if type(v) is kind] for kind in kinds}
            return _any_of([{"type": name, "enum": group} for name, group in groups.items()])
        names = node["type"] if isinstance(node["type"], list) else [node["type"]]
        return _any_of([self._of_type(name, node, depth + 1) for name in names])

    def _of_type(self, name: str, node: Schema, depth: int) -> Schema:
        if name == "array":
            return {"type": name, "items": self._convert(node["items"], depth)}
        if name != "object":
            return {"type": name}
        fields, required = node["properties"], node.get("required", ())
        is_open = node.get("additionalProperties", not fields) is not False
        if is_open or not fields.keys() >= set(required):
            raise _Inexpressible
        properties = {key: self._convert(field, depth) for key, field in fields.items()}
        for key, field in properties.items():
            if key not in required and all(v["type"] != "null" for v in _variants(field)):
                properties[key] = _any_of([field, {"type": "null"}])
                self._absent.append(properties[key])
        shape = {"type": name, "properties": properties, "required": list(properties)}
        return {**shape, "additionalProperties": False}

    def _drop_nulls(self, value: Any, node: Schema) -> int:
        """In place; gives the number dropped."""
        fitting = [variant for variant in _variants(node) if _fits(value, variant)]
        if not fitting:
            return 0
        if isinstance(value, list):
            return sum(self._drop_nulls(item, fitting[0]["items"]) for item in value)
        dropped = 0
        for key, field in min((v["properties"] for v in fitting), key=len).items():
            if value.get(key, "") is None and any(field is absent for absent in self._absent):
                del value[key]
                dropped += 1
            else:
                dropped += self._drop_nulls(value.get(key), field)
        return dropped


def _fits(value: Any, variant: Schema) -> bool:
    """Whether the value is a list or object of this variant, going by its keys and its tags."""
    if not isinstance(value, dict) or variant["type"] != "object":
        return isinstance(value, list) and variant["type"] == "array"
    fields = variant["properties"]
    return all(
        key in fields and item in fields[key].get("enum", [item]) for key, item in value.items()
    )


def _variants(node: Schema) -> list[Schema]:
    return list(node.get("anyOf", [node]))


def _any_of(nodes: list[Schema]) -> Schema:
    variants = [variant for node in nodes for variant in _variants(node)]
    return variants[0] if len(variants) == 1 else {"anyOf": variants}
