import json

import jsonschema_rs
import pytest

from handrail.agents.codex.strict_schema import StrictSchema

TEXT = {"type": "string"}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def answer(field, **more):
    return {**record(["status", "x"], status={"enum": ["success", "failed"]}, x=field), **more}


def assert_strict(node):
    for child in [*node.get("anyOf", ()), *node.get("properties", {}).values()]:
        assert_strict(child)
    if "items" in node:
        assert_strict(node["items"])
    if node.get("type") == "object":
        assert node["additionalProperties"] is False
        assert node["required"] == list(node["properties"])
    assert "type" in node or list(node) == ["anyOf"]


TAGGED = [
    record(["kind"], kind={"const": "a"}, note=TEXT),
    record(["kind", "note"], kind={"const": "b"}, note={"type": ["string", "null"]}),
]


@pytest.mark.parametrize(
    ("field", "given", "restored"),
    [
        ({"type": "string", "format": "uuid", "default": "x"}, "not checked", "not checked"),
        ({"type": ["integer", "null"]}, None, None),
        ({"enum": ["a", 1, True, None]}, None, None),
        (record(a=TEXT, b=TEXT), {"a": None, "b": "é\ud800"}, {"b": "é\ud800"}),
        (record(type=TEXT, enum=TEXT), {"type": None, "enum": None}, {}),
        ({"type": "array", "items": {"$ref": "#/$defs/t"}}, ["s", {"a": None}], ["s", {}]),
        ({"oneOf": TAGGED}, {"kind": "a", "note": None}, {"kind": "a"}),
        ({"oneOf": TAGGED}, {"kind": "b", "note": None}, {"kind": "b", "note": None}),
    ],
)
def test_round_trip(field, given, restored):
    strict = StrictSchema(answer(field, **{"$defs": {"t": {"anyOf": [TEXT, record(a=TEXT)]}}}))
    assert_strict(strict.schema)
    sent = {"status": "success", "x": given}
    assert "\\ud800" in json.dumps(sent) or jsonschema_rs.is_valid(strict.schema, sent)
    text = strict.restore(json.dumps(sent)).encode("utf-8")
    assert json.loads(text) == {"status": "success", "x": restored}


def test_a_failure_need_not_invent_required_fields():
    strict, failed = StrictSchema(answer(TEXT)), {"status": "failed", "x": None}
    assert jsonschema_rs.is_valid(strict.schema, failed)
    assert not jsonschema_rs.is_valid(strict.schema, {"status": None, "x": None})
    assert json.loads(strict.restore(json.dumps(failed))) == {"status": "failed"}


@pytest.mark.parametrize(
    "schema",
    [
        {"oneOf": [answer(TEXT), answer({"type": "integer"})]},
        {"anyOf": [answer(TEXT)]},
        answer({"type": "object"}),
        answer({"type": "object", "properties": {}}),
        answer({**record(a=TEXT), "additionalProperties": TEXT}),
        answer(record(["unlisted"], a=TEXT)),
        answer({"type": "array"}),
        answer({}),
        answer(True),
        answer({"const": {"a": 1}}),
        answer({"allOf": [TEXT]}),
        answer({"$ref": "#"}),
        answer({"$ref": "other.json"}),
        answer({"enum": list(range(2000))}),
    ],
)
def test_what_strict_mode_cannot_say_is_sent_with_no_schema(schema):
    strict = StrictSchema(schema)
    assert strict.schema is None
    assert strict.restore('{"x": null}') == '{"x": null}'


@pytest.mark.parametrize(
    "text",
    [
        "not json",
        "[null]",
        '{"status":"success",  "x":"1"}',
        '{"status": "failed", "status": "success", "x": null}',
        '{"status": "success", "x": {"y": null}}',
    ],
)
def test_other_text_is_left_as_it_came(text):
    assert StrictSchema(answer(TEXT)).restore(text) == text
