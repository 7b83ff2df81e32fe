"""Whether a repaired answer still says what the malformed one said."""

import json
import re
from collections.abc import Callable
from typing import Any

from handrail.evals.json_repair import (
    STRING,
    TOKEN,
    TRAILING_COMMA,
    checked_text,
    decode,
    refusal,
    refuse_other_status,
    split_prose,
)
from handrail.records.failures import Failed

KeyPath = tuple[str | int, ...]

_LOOSE_STRING = r"(?<!\w)'(?:[^'\\]|\\.)*+'?"
_COMMENT = r"(?<![^\s,{\[])(?:(?://|#)[^\n]*|/\*.*?(?:\*/|\Z))"
_LOOSE_TOKEN = re.compile(rf"{_LOOSE_STRING}|{_COMMENT}|{TOKEN.pattern}", re.DOTALL)


def changed_meaning(
    original_text: str, repaired: dict[str, Any], closed: Callable[[KeyPath], bool]
) -> str | None:
    """Why a reformatted answer cannot stand for the original, or None if it can.

    Every field of the original must keep its place and value. A new field may only quote the
    original's prose, and may not be a status, a list, a boolean or an enum (`closed`).
    """
    try:
        original, prose = _read_loosely(checked_text(original_text))
        refuse_other_status(original, prose)
    except Failed as error:
        return f"the original cannot be read safely ({error.failure.code})"
    prose = " ".join(prose.split())

    def invented(new: Any, path: KeyPath) -> str | None:
        if path == ("status",) or isinstance(new, bool | list) or closed(path):
            return f"{_name(path)} is not a field of the original, and cannot come from prose"
        if isinstance(new, dict) and new:
            return changed({}, new, path)
        if new is None or _is_quoted(new, prose):
            return None
        return f"{_name(path)} is not in the original"

    def changed(old: Any, new: Any, path: KeyPath) -> str | None:
        if isinstance(old, dict) and isinstance(new, dict):
            if lost := [key for key in old if key not in new]:
                return f"{_name((*path, lost[0]))} was dropped"
            reasons = (
                changed(old[key], value, (*path, key))
                if key in old
                else invented(value, (*path, key))
                for key, value in new.items()
            )
        elif isinstance(old, list) and isinstance(new, list):
            if len(old) != len(new):
                return f"{_name(path)} had {len(old)} items and now has {len(new)}"
            reasons = (changed(item, new[at], (*path, at)) for at, item in enumerate(old))
        else:
            return None if _same_scalar(old, new) else f"{_name(path)} has another value"
        return next(filter(None, reasons), None)

    return changed(original, repaired, ())


def claims_more(original_text: str, status: str) -> str | None:
    """Why a second answer about the same work cannot stand: the first admitted less."""
    try:
        admitted = _read_loosely(checked_text(original_text))[0].get("status")
    except Failed:
        return None
    if (admitted, status) in (("failed", "success"), ("failed", "partial"), ("partial", "success")):
        return f"status was {admitted}, and the work has not changed since"
    return None


def _name(path: KeyPath) -> str:
    return ".".join(map(str, path))


def _is_quoted(value: Any, prose: str) -> bool:
    words = " ".join(str(value).split())
    whole = rf"(?<![\w-])(?<!\d[.,]){re.escape(words)}(?!\w|[.,]\d)"
    return bool(words and words in prose and re.search(whole, prose))


def _same_scalar(old: Any, new: Any) -> bool:
    if isinstance(old, dict | list) or isinstance(new, dict | list):
        return False
    if isinstance(old, str) and isinstance(new, int | float):  # only its quotes were taken off
        return old == json.dumps(new)
    if isinstance(new, str) and old is not None and not isinstance(old, bool):
        return str(old) == new
    return bool(old == new) and isinstance(old, bool) == isinstance(new, bool)


_KEY = r"""["']?[a-z_][\w-]*["']?:(?=\s|\Z)"""
_KEY_LINES = re.compile(rf"^{_KEY}.*(?:\n(?:(?:{_KEY}|[ \t]|- ).*|\r?$))*+", re.MULTILINE)
_KEY_LINES_CHARS = 64 * 1024  # YAML is slow to parse
_LOOSE_PART = re.compile(
    rf"(?P<comment>{_COMMENT})|(?P<quoted>{STRING}|{_LOOSE_STRING})|(?P<sign>[{{}}\[\]:,\n])"
    r"|(?P<bare>[^\s{}\[\]:,](?:[^\s{}\[\]:,]|[ \t]++(?=[^\s{}\[\]:,#/]))*+)",
    re.DOTALL,
)
_LITERAL = re.compile(r"true|false|null|NaN|-?Infinity|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_PYTHON_LITERALS = {"True": "true", "False": "false", "None": "null"}


def _read_loosely(text: str) -> tuple[dict[str, Any], str]:
    """The fields of broken JSON or of `key: value` lines, and the prose that is left."""
    # After a leading `status:` line, a bracket belongs to a value and need not be balanced.
    is_lines = re.search(r"^status:", text.partition("{")[0], re.MULTILINE)
    source, prose = (None, text) if is_lines else split_prose(text, _LOOSE_TOKEN)
    if source is not None and not re.search(r"^status:", prose, re.MULTILINE):
        try:
            return decode(_as_json(source)), prose
        except json.JSONDecodeError:
            raise refusal("invalid_json") from None
    if not (lines := _KEY_LINES.search(text)):
        return {}, text
    prose = f"{text[: lines.start()]}\n{text[lines.end() :]}"
    if _KEY_LINES.search(prose) or split_prose(prose, _LOOSE_TOKEN)[0]:
        raise refusal("multiple_objects")
    if len(lines[0]) > _KEY_LINES_CHARS:
        raise refusal("answer_too_large")
    from ruamel.yaml import YAML

    try:
        return dict(YAML(typ="safe", pure=True).load(lines[0])), prose
    except Exception:  # besides YAMLError, bad dates and tags raise several built-in errors
        raise refusal("invalid_json") from None


def _as_json(source: str) -> str:
    """Requote strings, drop comments, and put commas where line breaks stood for them."""
    parts: list[str] = []
    new_line = False
    for token in _LOOSE_PART.finditer(source):
        part = token[0]
        if token["comment"] or part == "\n":
            new_line |= part == "\n"
            continue
        if token["quoted"]:
            inner = re.sub(r'(?s)\\u[0-9a-fA-F]{4}|\\.|["\0-\x1f]', _json_escape, part[1:-1])
            part = f'"{inner}"'
        elif token["bare"] and not _LITERAL.fullmatch(part):
            part = _PYTHON_LITERALS.get(part) or json.dumps(part)
        if new_line and part not in ",:}]" and parts[-1] not in ",:{[":
            parts.append(",")
        parts.append(part)
        new_line = False
    return TRAILING_COMMA.sub(r"\1", " ".join(parts))


def _json_escape(match: re.Match[str]) -> str:
    if re.fullmatch(r'\\(["\\/bfnrt]|u....)', match[0]):
        return match[0]
    return "'" if match[0] == "\\'" else json.dumps(match[0])[1:-1]
