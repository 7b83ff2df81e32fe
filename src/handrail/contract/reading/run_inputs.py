"""A run's inputs: from flags, from a file or from a program, checked against the contract.

The readers of tickets load only for a contract that takes some.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from handrail.contract.datatypes.schemas import Schema
from handrail.contract.datatypes.types import defaults, ticket_lists
from handrail.contract.model import Workflow
from handrail.contract.problems import Source, Where, suggest
from handrail.contract.reading.yaml_file import depth_of, parse_yaml, read_text, without_duplicates
from handrail.records import limits
from handrail.records.failures import HandrailError

# `--verbose is ignored` and `[bug] It crashes` begin with the same marks, but open no list.
_OPENS_A_LIST = re.compile(r"""(-|---)(\s|$)|\[(?![^\[\]{"']*\]\s*(?!#\s)\S)""")


def checked_inputs(workflow: Workflow, given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        text = json.dumps(dict(given), allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise HandrailError(f"the inputs are not JSON data in UTF-8: {error}") from None
    inputs: dict[str, Any] = defaults(workflow.inputs) | json.loads(text)
    inputs |= checked_tickets(workflow, inputs)
    problems = []
    for misfit in workflow.inputs.misfits(inputs):
        hint = ""
        if len(misfit.where) == 1 and misfit.code == "missing_field":
            hint = f"; give it with -i {misfit.where[0]}=VALUE"
        elif len(misfit.where) == 1 and misfit.code == "unknown_field":
            hint = f"; {suggest(misfit.where[0], workflow.inputs.document['properties'])}"
        problems.append(f"input {misfit}{hint}")
    if problems:
        raise HandrailError("\n".join(problems))
    return inputs


def checked_tickets(workflow: Workflow, given: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Each input that is a list of tickets, in the shape that a contract sees."""
    lists = {}
    for name in ticket_lists(workflow.inputs):
        from handrail.contract.tickets.listing import BadTickets

        try:
            if given.get(name) is not None:
                lists[name] = _tickets(given[name], name, Source(name))
        except BadTickets as bad:
            raise HandrailError(f"input {name}: {bad}") from None
    return lists


def read_inputs(workflow: Workflow, file: Path | None, pairs: Sequence[str]) -> dict[str, Any]:
    """`--inputs FILE`, then each `-i KEY=VALUE` or `-i KEY=@FILE`."""
    inputs = _from_file(workflow.inputs, file) if file else {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise HandrailError(f'-i takes KEY=VALUE or KEY=@FILE, not "{pair}"')
        origin = f"-i {name}"
        if name in ticket_lists(workflow.inputs):
            from handrail.contract.tickets.files import parse_tickets, read_tickets

            is_file = text.startswith("@")
            inputs[name] = read_tickets(Path(text[1:])) if is_file else parse_tickets(text, origin)
            continue
        if text.startswith("@@"):
            text = text[1:]
        elif text.startswith("@"):
            origin = text[1:]
            text = read_text(Path(origin), limits.DATA_FILE_BYTES)
        if _is_list_of_lines(text, workflow.inputs, name, origin):
            from handrail.contract.tickets.prose import BLANK_OR_COMMENT

            lines = map(str.strip, text.splitlines())
            inputs[name] = [line for line in lines if not BLANK_OR_COMMENT.fullmatch(line)]
        else:
            inputs[name] = typed(text, workflow.inputs, (name,), origin)
    return inputs


def _tickets(value: Any, name: str, source: Source) -> list[dict[str, Any]]:
    from handrail.contract.tickets.documents import as_typed, entries_in
    from handrail.contract.tickets.listing import BadTickets, tickets_of

    entries = entries_in(as_typed(value, source, (name,)), (name,), source)
    if source.problems:
        raise BadTickets((name,), source.problems.pop().message)
    return tickets_of(entries)


def _is_list_of_lines(text: str, schema: Schema, name: str, origin: str) -> bool:
    """A .txt file for a list has an item on each line, unless it starts as YAML or JSON does."""
    wants_list = _takes(schema, (name,), "array") and not _takes(schema, (name,), "string")
    if not wants_list or not origin.lower().endswith(".txt"):
        return False
    lines = map(str.strip, text.splitlines())
    first = next((line for line in lines if line and not line.startswith("#")), "")
    return not _OPENS_A_LIST.match(first)


def typed(text: str, schema: Schema, where: Where, origin: str) -> Any:
    """What a person typed: itself where the schema takes text, and otherwise read as YAML."""
    if not schema.at(where) or _takes(schema, where, "string"):
        return text
    value, source = _parse(text, origin)
    source.raise_errors()
    return as_spelt(value, schema, source, where, ())


def as_spelt(value: Any, schema: Schema, source: Source, where: Where, at: Where) -> Any:
    """An unquoted `1.10` is text where the schema takes only text."""
    if isinstance(value, dict | list):
        keys = value if isinstance(value, dict) else range(len(value))
        items = {k: as_spelt(value[k], schema, source, (*where, k), (*at, k)) for k in keys}
        return items if isinstance(value, dict) else list(items.values())
    others = any(_takes(schema, where, kind) for kind in ("number", "integer", "boolean"))
    if at in source.spellings and _takes(schema, where, "string") and not others:
        return source.spellings[at]
    return value


def _takes(schema: Schema, where: Where, kind: str) -> bool:
    kinds = [node.get("type") for node in schema.at(where)]
    return any(kind == each or (isinstance(each, list) and kind in each) for each in kinds)


def _parse(text: str, origin: str) -> tuple[Any, Source]:
    """JSON is YAML too, but a large list reads a hundred times faster as JSON."""
    if text.lstrip()[:1] in ("{", "["):
        try:
            # `int` refuses NaN and Infinity.
            value = json.loads(text, object_pairs_hook=without_duplicates, parse_constant=int)
        except (ValueError, RecursionError):
            pass  # the YAML reader says where
        else:
            if depth_of(value) <= limits.NESTING:
                return value, Source(origin)
    return parse_yaml(text, origin)


def _from_file(schema: Schema, file: Path) -> dict[str, Any]:
    text = read_text(file, limits.DATA_FILE_BYTES)
    data, source = _parse(text, str(file))
    if not isinstance(data, dict | None):
        source.error((), "an inputs file must be a mapping of names to values")
    source.raise_errors()
    inputs: dict[str, Any] = data or {}
    for name in inputs.keys() & ticket_lists(schema):
        from handrail.contract.tickets.listing import BadTickets

        try:
            inputs[name] = _tickets(inputs[name], name, source)
        except BadTickets as bad:
            if not source.lines and len(text) < limits.FILE_BYTES:
                source = parse_yaml(text, str(file))[1]
            source.error(bad.where, str(bad))
            source.raise_errors()
    if source.spellings:
        inputs = as_spelt(inputs, schema, source, (), ())
    misfits = [m for m in schema.misfits(inputs) if m.code != "missing_field" or m.where[1:]]
    if misfits and not source.lines and len(text) < limits.FILE_BYTES:
        source = parse_yaml(text, str(file))[1]
    for misfit in misfits:
        unknown = misfit.code == "unknown_field" and len(misfit.where) == 1
        hint = suggest(misfit.where[0], schema.document["properties"]) if unknown else None
        source.error(misfit.where, f"input {misfit}", hint)
    source.raise_errors()
    return inputs
