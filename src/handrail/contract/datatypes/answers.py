"""The shape of an agent's answer: `status`, and the step's own output fields."""

from functools import cached_property
from typing import Any

from handrail.contract.datatypes.schemas import JsonSchema, Schema

STATUSES = ["success", "partial", "failed", "needs_input"]
_PROTOCOL: dict[str, JsonSchema] = {
    "status": {"type": "string", "enum": STATUSES},
    "summary": {"type": "string"},
    "files_modified": {"type": "array", "items": {"type": "string"}},
    "clarification_request": {
        "type": "object",
        "properties": {
            "question": {"type": "string", "minLength": 1},
            "options": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["question"],
    },
}


class AnswerShape:
    def __init__(self, output: Schema | None) -> None:
        self.output = output  # None takes any fields
        variants = output.at(()) if output else []
        self.declared = {name for variant in variants for name in variant.get("properties", ())}
        # Fields that any answer may have, but that are not part of this step's output.
        self.implicit = [name for name in _PROTOCOL if name not in self.declared]

    @cached_property
    def statuses(self) -> list[Any]:
        """Those that the step's own schema names."""
        nodes = self.output.at(("status",)) if self.output else []
        listed = (node.get("enum", [node["const"]] if "const" in node else []) for node in nodes)
        return [status for each in listed for status in each]

    def spelt(self, status: Any) -> Any:
        """`ready` means `success`, and the step's schema may know only the first."""
        only_ready = "ready" in self.statuses and "success" not in self.statuses
        return "ready" if status == "success" and only_ready else status

    @cached_property
    def protocol(self) -> Schema:
        """What must hold whatever the status is."""
        fields = {n: s for n, s in _PROTOCOL.items() if n in self.implicit or n == "status"}
        return Schema({"type": "object", "properties": fields, "required": ["status"]})

    @cached_property
    def document(self) -> JsonSchema:
        """The schema of the whole answer, as the agent is shown it."""
        return self._widened(self.output.document if self.output else {}, 0)

    def _widened(self, node: Any, depth: int) -> JsonSchema:
        node = self.output.resolve(node) if self.output else {}
        unions = [key for key in ("oneOf", "anyOf") if key in node and depth < 8]
        node = {**node, **{k: [self._widened(v, depth + 1) for v in node[k]] for k in unions}}
        if unions and "properties" not in node:
            return dict(node)
        added = {name: _PROTOCOL[name] for name in self.implicit}
        properties = {"status": _PROTOCOL["status"], **node.get("properties", {}), **added}
        required = list(dict.fromkeys(["status", *node.get("required", ())]))
        return {**node, "type": "object", "properties": properties, "required": required}
