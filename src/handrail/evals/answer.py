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
