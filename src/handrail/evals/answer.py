"""The format eval: one JSON object, valid against the step's schema."""

from typing import Any, NamedTuple

from handrail.contract.datatypes.answers import AnswerShape
from handrail.contract.datatypes.schemas import Misfit, Schema, invalid
from handrail.evals.json_repair import parse_object
from handrail.evals.meaning import KeyPath
from handrail.records.failures import Failed


class Answer(NamedTuple):
    status: str
    whole: dict[str, Any]
    output: dict[str, Any]  # the step's own fields
    repairs: list[str]


def read_answer(text: str, shape: AnswerShape) -> Answer:
    """Raises Failed. Only `success` and `partial` need the step's fields."""
    whole, repairs = parse_object(text)
    if shape.output:
        _drop_nulls(whole, shape.output)
    for name in shape.implicit:
        if name in whole and whole[name] is None:
            del whole[name]
    status = "success" if whole.get("status") == "ready" else whole.get("status")
    misfits = shape.protocol.misfits({**whole, "status": status} if "status" in whole else whole)
    if status == "needs_input" and "clarification_request" not in whole:
        name = "clarification_request"
        misfits.append(Misfit((name,), "missing_field", {"missing_field": name}, "is required"))
    output = dict(whole)
    if shape.output and status not in ("failed", "needs_input"):
        for name in shape.implicit:
            output.pop(name, None)
        if "status" in output:
            output["status"] = shape.spelt(status)
        misfits += shape.output.misfits(output)
    if misfits:
        raise Failed(invalid(misfits))
    if "status" not in shape.declared:
        output.pop("status", None)
    return Answer(str(status), whole, output, repairs)


def _drop_nulls(whole: dict[str, Any], schema: Schema) -> None:
    """Drop each null that stands for a field left out. One that the schema takes is a value."""
    if not schema.misfits(whole):
        return
    waiting: list[tuple[KeyPath, Any]] = [((), whole)]
    while waiting:
        where, value = waiting.pop()
        if isinstance(value, list):
            waiting += [((*where, 0), item) for item in value]
        elif isinstance(value, dict):
            for name, item in list(value.items()):
                if item is not None:
                    waiting.append(((*where, name), item))
                elif _refuses_null(schema, (*where, name)):
                    _leave_out(value, name, where, schema)


def _leave_out(fields: dict[str, Any], name: str, where: KeyPath, schema: Schema) -> None:
    owners = [node for node in schema.at(where) if name in node.get("properties", ())]
    if name == "files_modified" and not where:
        fields[name] = []  # nothing is taken on trust: the list is compared with the diff
    elif not all(name in node.get("required", ()) for node in owners):
        del fields[name]


def _refuses_null(schema: Schema, where: KeyPath) -> bool:
    leaves = [node for node in schema.at(where) if not node.keys() & {"anyOf", "oneOf"}]
    return bool(leaves) and not any(map(_takes_null, leaves))


def _takes_null(node: dict[str, Any]) -> bool:
    values = node.get("enum", [node.get("const")])
    return "null" in node.get("type", "null") and None in values


def read_output(text: str, schema: Schema) -> tuple[dict[str, Any], list[str]]:
    """A command's output, which has no status."""
    output, repairs = parse_object(text)
    if misfits := schema.misfits(output):
        raise Failed(invalid(misfits))
    return output, repairs


def is_closed(shape: AnswerShape, where: KeyPath) -> bool:
    """Whether the field takes one of a fixed set of values."""
    nodes = shape.output.at(where) if shape.output else []
    return any("enum" in node or "const" in node for node in nodes)
