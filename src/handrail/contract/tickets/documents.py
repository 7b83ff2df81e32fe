"""Tickets in JSON, JSON Lines or YAML: a list, which a tracker may have wrapped."""

import json
import re
from typing import Any

from handrail.contract.problems import ContractError, Problem, Source, Where
from handrail.contract.reading.yaml_file import depth_of, parse_yaml, without_duplicates
from handrail.contract.tickets import fields
from handrail.contract.tickets.entry import Entry
from handrail.records import limits

_LISTS = ("tickets", "issues", "userstories", "stories", "tasks", "features", "items", "nodes")
_NOT_SPACE = re.compile(r"\S")


def from_yaml(text: str, source: Source) -> list[Entry]:
    value, parsed = parse_yaml(text, source.file)
    source.lines, source.problems = parsed.lines, parsed.problems
    return entries_in(as_typed(value, parsed, ()), (), source)


def from_json(text: str, source: Source) -> list[Entry]:
    """Any number of values in a row, as JSON Lines and `gh api --paginate` give them."""
    decoder = json.JSONDecoder(  # `int` refuses NaN and Infinity
        object_pairs_hook=without_duplicates, parse_float=str, parse_constant=int, strict=False
    )
    entries: list[Entry] = []
    position, counted, line = 0, 0, 1
    while (start := _NOT_SPACE.search(text, position)) and len(entries) <= limits.TICKETS:
        line += text.count("\n", counted, counted := start.start())
        try:
            value, position = decoder.raw_decode(text, start.start())
            if depth_of(value) > limits.NESTING:
                raise RecursionError
        except (ValueError, RecursionError) as error:
            deep = f"nested deeper than the limit of {limits.NESTING}"
            cause = deep if isinstance(error, RecursionError) else getattr(error, "msg", error)
            at = getattr(error, "lineno", line)
            raise ContractError([Problem(source.file, at, f"not valid JSON: {cause}")]) from None
        is_whole_file = not entries and not _NOT_SPACE.search(text, position)
        where = () if is_whole_file else (counted,)
        source.lines[where] = line
        entries += entries_in([value] if isinstance(value, str) else value, where, source)
    return entries


def as_typed(value: Any, source: Source, where: Where) -> Any:
    """YAML reads `1.10` as a number, and cuts `the colour #ff0000` at what seems a comment."""
    if isinstance(value, dict):
        return {key: as_typed(each, source, (*where, key)) for key, each in value.items()}
    if isinstance(value, list):
        return [as_typed(each, source, (*where, index)) for index, each in enumerate(value)]
    key = next((part for part in reversed(where) if isinstance(part, str)), "")
    if where in source.comments and fields.meaning(key) in (None, "title", "body"):
        return f"{source.spellings.get(where, value or '')}{source.comments[where]}".strip()
    return source.spellings.get(where, value) if isinstance(value, float) else value


def entries_in(value: Any, where: Where, source: Source, context: str = "") -> list[Entry]:
    if value is None or isinstance(value, list):
        return [Entry(each, (*where, index), context) for index, each in enumerate(value or ())]
    if isinstance(value, dict):
        meanings = set(map(fields.meaning, value))
        inner = [key for key, each in value.items() if each and _holds_records(each)]
        named = [key for key in value if fields.spelling(key) in _LISTS]
        named = [key for key in named if key in inner] or named
        has_text = bool(meanings & {"title", "body"}) or "fields" in value
        if has_text and ("id" in meanings or not named):
            return [Entry(value, where, context)]
        if keys := named or (inner if len(inner) == 1 else []):
            rest = {key: each for key, each in value.items() if key not in keys}
            about = (each for key, each in rest.items() if fields.meaning(key) == "body")
            context = "\n".join(filter(None, [context, *map(fields.words_in, about)]))
            return [e for k in keys for e in entries_in(value[k], (*where, k), source, context)]
    source.error(where, "this is not a list of tickets")
    return []


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(fields.spelling(k) in _LISTS or _holds_records(v) for k, v in value.items())
    return isinstance(value, list) and any(isinstance(each, dict) for each in value)
