"""Masking the secrets in what a person gives a run, before it is stored or names anything."""

from typing import Any

from handrail.contract.datatypes.types import ticket_lists
from handrail.contract.model import Workflow
from handrail.system.redaction import Redactor
from handrail.system.text import say


def masked(given: Any, redactor: Redactor, what: str) -> Any:
    """A `test` is a command, which must run as it is written."""
    kinds = []

    def mask(value: Any) -> Any:
        if isinstance(value, dict):
            return {mask(key): item if key == "test" else mask(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(mask, value))
        if isinstance(value, str) and (kind := redactor.find(value)):
            kinds.append(kind)
            return redactor.redact(value)
        return value

    result = mask(given)
    if kinds:
        say(f"warning: a secret in {what} is masked ({kinds[0]}); give one with --pass-env")
    return result


def masked_inputs(workflow: Workflow, given: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    inputs: dict[str, Any] = masked(given, redactor, "an input")
    for name in filter(given.get, ticket_lists(workflow.inputs)):
        from handrail.contract.tickets.listing import renamed

        inputs[name] = renamed(given[name], inputs[name])
    return inputs
