"""The type shorthand, compiled to JSON Schema."""

import re
from typing import Any

from handrail.contract.datatypes.schemas import PARTS, JsonSchema, Schema
from handrail.contract.problems import Source, Where, closest, suggest
from handrail.proof import doubts
from handrail.records import limits
from handrail.records.tickets import Ticket
from handrail.records.work_kinds import WORK_KINDS

_TEXTS: JsonSchema = {"type": "array", "items": {"type": "string"}}
_NULL: JsonSchema = {"type": "null"}
HANDOFF: JsonSchema = {
    "type": "object",
    "properties": {
        "goal": {"type": "string", "minLength": 1},
        "constraints": _TEXTS,
        "artifacts": _TEXTS,
        "done_criteria": _TEXTS,
    },
    "required": ["goal", "constraints", "artifacts", "done_criteria"],
    "additionalProperties": False,
}
TICKET: JsonSchema = {
    "title": "ticket",
    "type": "object",
    "properties": {
        **{name: {"type": "string"} for name in ("id", "task", "text_hash")},
        **{name: {"type": ["string", "null"]} for name in ("kind", "test")},
        **dict.fromkeys(("allow", "depends_on", "stacked_on"), _TEXTS),
        "closes": {"type": ["integer", "null"]},
        "finished": {"type": "boolean"},
    },
    "required": list(Ticket.__struct_fields__),
    "additionalProperties": False,
}
BUILT_IN: dict[str, JsonSchema] = {
    **{name: {"type": name} for name in ("string", "integer", "number", "boolean")},
    **{name: {"type": "string", "format": name} for name in ("date", "uuid", "path", "revision")},
    "datetime": {"type": "string", "format": "date-time"},
    "handoff": HANDOFF,
    "handrail.ticket": TICKET,
    "proof.doubt": {"type": "string", "enum": list(doubts.KINDS)},
    "proof.kind": {"type": "string", "enum": list(WORK_KINDS)},
}
_CALLED = {"int": "integer", "float": "number", "text": "string", "array": "list(string)"}
_JSON_TYPES = ("string", "integer", "number", "boolean", "object", "array", "null")
_ONE_SCHEMA = re.split(
    r"\s+",
    """items additionalProperties not if then else contains propertyNames unevaluatedItems
    unevaluatedProperties additionalItems contentSchema""",
)
_SCHEMA_LISTS = ["oneOf", "anyOf", "allOf", "prefixItems"]
_SCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"]
_VALUES = re.split(
    r"\s+",
    """type enum const format pattern required default title description examples minimum maximum
    exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems
    minContains maxContains minProperties maxProperties dependentRequired dependencies deprecated
    readOnly writeOnly contentEncoding contentMediaType discriminator
    $ref $schema $id $anchor $comment $dynamicRef $dynamicAnchor""",
)
_KEYWORDS = [*_VALUES, *_ONE_SCHEMA, *_SCHEMA_LISTS, *_SCHEMA_MAPS]
_NOT_FIELDS = 'a mapping with "type" is JSON Schema, whose fields go under "properties"'


class Types:
    """Compiles the types of one contract, and reports what is wrong with them."""

    def __init__(self, named: dict[str, Any], source: Source) -> None:
        self._named = named
        self._source = source
        self._used: dict[str, JsonSchema] = {}
        self._brought: dict[str, JsonSchema] = {}  # the `$defs` of fragments, as Pydantic makes
        self._by_hand = False  # the shorthand alone always gives a valid schema
        for name, written in named.items():
            if name in BUILT_IN:
                source.error(("types", name), f'"{name}" is a built-in type', "choose another name")
            self._whole(self._type(written, ("types", name)), ("types", name))

    def fields(self, fields: dict[str, Any] | str, where: Where) -> Schema:
        """A mapping of field to type, the name of such a type, or a schema of an object."""
        if isinstance(fields, str):
            return self._whole(self._type(fields, where), where)
        union = where[0] == "steps" and fields.keys() & {"$ref", *PARTS}
        if union or (fields.get("type") == "object" and "properties" in fields):
            return self.schema(fields, where)  # as a Pydantic model gives
        return self._whole(self._object(fields, where), where)

    def schema(self, document: JsonSchema, where: Where) -> Schema:
        """A whole JSON Schema."""
        return self._whole(self._fragment(document, where), where)

    def _whole(self, document: JsonSchema, where: Where) -> Schema:
        used, by_hand = self._used | self._brought, self._by_hand
        self._used, self._brought, self._by_hand = {}, {}, False
        if used:
            document = {**document, "$defs": {**used, **document.get("$defs", {})}}
        schema = Schema(document)
        if not (by_hand or used):
            return schema
        try:
            schema.validator  # noqa: B018
        except Exception as error:  # the library's reference errors share no base
            cause = str(error).partition("\n")[0]
            self._source.error(where, f"not a valid schema: {cause}")
            return Schema({})
        if schema.is_circular():
            self._source.error(where, "this type is made of itself", "put it in a field or a list")
            return Schema({})
        return schema

    def _object(self, fields: dict[str, Any], where: Where) -> JsonSchema:
        properties, required = {}, []
        for key, written in fields.items():
            name = key.removesuffix("?")
            optional = name != key or (isinstance(written, str) and written.endswith("?"))
            schema = self._type(written, (*where, key))
            nullable = _NULL in schema.get("anyOf", ())
            if optional and not nullable and "default" not in schema:
                schema = _nullable(schema)
            properties[name] = schema
            if "default" in schema and where[0] not in ("inputs", "state", "types"):
                self._source.error((*where, key), "only inputs and state take a default")
            if not optional and "default" not in schema:
                required.append(name)
        closed = {"required": required, "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}

    def _type(self, written: Any, where: Where) -> JsonSchema:
        if isinstance(written, str):
            return self._shorthand(written.strip(), where, 0)
        if isinstance(written, list) and written:
            return self._enum(written, where)
        if isinstance(written, dict):
            if _is_enum_with_default(written):
                rest = {key: value for key, value in written.items() if key != "type"}
                enum = self._enum(written["type"], (*where, "type"))
                return {**enum, **self._fragment(rest, where)}
            if self._is_fragment(written):
                return self._nested(self._fragment(written, where), where)
            return self._object(written, where)
        self._source.error(where, "this is not a type", suggest("", [*BUILT_IN, "list(...)"]))
        return {}

    def _nested(self, fragment: JsonSchema, where: Where) -> JsonSchema:
        """Its references point to the top of the whole schema, so its definitions move there."""
        for name, definition in fragment.pop("$defs", {}).items():
            if self._brought.setdefault(name, definition) != definition:
                self._source.error(where, f'two schemas define "{name}"', "rename one")
        return fragment

    def _is_fragment(self, written: dict[str, Any]) -> bool:
        bare_enum = isinstance(written.get("enum"), list) and written.keys() <= {*_VALUES}
        if bare_enum or written.keys() & {"$ref", *PARTS}:
            return True
        kind = written.get("type")  # a list that is not of JSON types is a field's enum
        return kind is not None and (
            not isinstance(kind, list)
            or (kind[:1] != [] and all(each in _JSON_TYPES for each in kind))
        )

    def _shorthand(self, text: str, where: Where, depth: int) -> JsonSchema:
        if depth > limits.NESTING:
            self._source.error(where, f"nested deeper than the limit of {limits.NESTING}")
            return {}
        if text.endswith("?"):
            return _nullable(self._shorthand(text.rstrip("? "), where, depth + 1))
        if inner := re.fullmatch(r"list\s*\((.*)\)", text, re.DOTALL):
            return {"type": "array", "items": self._shorthand(inner[1].strip(), where, depth + 1)}
        if text in BUILT_IN:
            return BUILT_IN[text]
        if text in self._named:
            return self._reference(text)
        choices = [*BUILT_IN, *self._named, "list(string)"]
        hint = suggest(_CALLED.get(text, text), choices)
        if where[-1] in ("default", "description"):
            hint = 'for a JSON Schema, give a "type" beside it'
        self._source.error(where, f'unknown type "{text}"', hint)
        return {}

    def _reference(self, name: str) -> JsonSchema:
        if name not in self._used:
            self._used[name] = {}  # it may refer to itself
            self._used[name] = self._type(self._named[name], ("types", name))
        return {"$ref": f"#/$defs/{name}"}

    def _enum(self, values: list[Any], where: Where) -> JsonSchema:
        if any(isinstance(value, dict | list) for value in values):
            self._source.error(where, "a list is an enum of plain values", "write list(TYPE)")
        self._source.keep_versions(values, where)
        texts = all(isinstance(value, str) for value in values)
        return {"type": "string", "enum": values} if texts else {"enum": values}

    def _fragment(self, written: Any, where: Where) -> Any:
        if not isinstance(written, dict):
            return written
        schema, self._by_hand = dict(written), True
        for key, value in written.items():
            at = (*where, key)
            if key in _SCHEMA_MAPS and isinstance(value, dict):
                schema[key] = {k: self._fragment(v, (*at, k)) for k, v in value.items()}
            elif key in (*_SCHEMA_LISTS, "items") and isinstance(value, list):
                schema[key] = [self._fragment(v, (*at, i)) for i, v in enumerate(value)]
            elif key in _ONE_SCHEMA:
                schema[key] = self._fragment(value, at)
            elif key == "$defs" or (key in _SCHEMA_LISTS):
                self._source.error(at, f'"{key}" does not hold schemas')
                del schema[key]
            elif key not in _KEYWORDS and not key.startswith("x-"):
                hint = suggest(key, _KEYWORDS) if closest(key, _KEYWORDS) else _NOT_FIELDS
                self._source.error(at, f'unknown schema keyword "{key}"', hint)
        name = str(schema.get("$ref")).removeprefix("#/$defs/")
        if name in self._named:
            schema |= self._reference(name)
        kind = schema.get("type")
        if isinstance(kind, str) and kind not in _JSON_TYPES:
            del schema["type"]
            schema = {**self._shorthand(kind, (*where, "type"), 0), **schema}
        if kind == "string" and (*where, "default") in self._source.spellings:
            written["default"] = schema["default"] = self._source.spellings[(*where, "default")]
        return schema


def _is_enum_with_default(written: dict[str, Any]) -> bool:
    values = written.get("type")
    return (
        isinstance(values, list)
        and written.get("default", values) in values
        and any(value not in _JSON_TYPES for value in values)
    )


def _nullable(schema: JsonSchema) -> JsonSchema:
    return {"anyOf": [schema, _NULL]}


def ticket_lists(inputs: Schema) -> list[str]:
    """The inputs whose type is `list(handrail.ticket)`."""
    names = inputs.document.get("properties", ())
    return [name for name in names if TICKET in inputs.at((name, 0))]


def defaults(schema: Schema) -> dict[str, Any]:
    fields = {k: schema.resolve(v) for k, v in schema.document.get("properties", {}).items()}
    return {name: field["default"] for name, field in fields.items() if "default" in field}
