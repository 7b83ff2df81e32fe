"""Read an answer as one JSON object. Repair changes form, never meaning."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from handrail.records import limits
from handrail.records.failures import Failed, failure

KeyPath = tuple[str | int, ...]

_STRING = r'"(?:[^"\\]|\\.)*+"?'  # an unclosed one runs to the end, which keeps scans linear
_LOOSE_STRING = r"(?<!\w)'(?:[^'\\]|\\.)*+'?"
_COMMENT = r"(?<![^\s,{\[])(?:(?://|#)[^\n]*|/\*.*?(?:\*/|\Z))"
_BRACKET = re.compile(r"[{}\]]|(?<!\x1b)\[")  # not the one in a terminal's colour code
_TOKEN = re.compile(rf"{_STRING}|[{{}}\[\]]", re.DOTALL)
_LOOSE_TOKEN = re.compile(rf"{_LOOSE_STRING}|{_COMMENT}|{_TOKEN.pattern}", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{,]\s*+,)|,(?=\s*+[}}\]])", re.DOTALL)
_FENCE = re.compile(r"(?:```|~~~)[`~]*\w*")
_BAD_STATUS = re.compile(r"\bstatus\W{0,4}[:=]\W{0,4}(failed|partial|needs_input)\b", re.IGNORECASE)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_HINTS = {
    "no_answer": "answer with one JSON object",
    "invalid_json": "answer with one valid JSON object and nothing else",
    "truncated": "the answer stops before its JSON is closed; send all of it, shorter if need be",
    "multiple_objects": "give exactly one answer, with no example or draft beside it",
    "duplicate_key": "give each key once",
    "not_an_object": "answer with one JSON object, not a list or a bare value",
    "too_deep": f"nest at most {limits.NESTING} levels deep",
    "answer_too_large": f"keep the answer under {limits.ANSWER_BYTES} bytes",
}


def parse_object(text: str) -> tuple[dict[str, Any], list[str]]:
    """The answer's one object and the free repairs that it needed. Raises Failed."""
    text = _checked_text(text)
    try:
        return _decode(text), []
    except json.JSONDecodeError:
        pass
    source, prose = _split(text, _TOKEN)
    if source is None:
        raise _refusal("invalid_json", "the answer holds no JSON object")
    mended = _TRAILING_COMMA.sub(r"\1", source)
    try:
        answer = _decode(mended)
    except json.JSONDecodeError as error:
        raise _refusal("invalid_json", f"in the object: {error}") from None
    _refuse_other_status(answer, prose)
    repairs = {
        "fence": _FENCE.search(prose),
        "prose": _FENCE.sub("", prose).strip(),
        "trailing_comma": mended != source,
    }
    return answer, [name for name, made in repairs.items() if made]


def _refusal(code: str, detail: str | None = None, **fields: str) -> Failed:
    cause = failure(
        "validation_error", code, hint=_HINTS[code], detail=detail, retry_at=None, **fields
    )
    return Failed(cause)


def _checked_text(text: str) -> str:
    if len(text) > limits.ANSWER_BYTES or len(_utf8(text)) > limits.ANSWER_BYTES:
        raise _refusal("answer_too_large")
    text = text.removeprefix("\ufeff").strip()
    if not text:
        raise _refusal("no_answer")
    return text


def _utf8(text: str) -> bytes:
    try:
        return text.encode("utf-8")
    except UnicodeEncodeError:
        raise _refusal("invalid_json", "a string holds half of a surrogate pair") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        for key, _ in pairs:
            if key not in mapping:
                _utf8(key)  # the failure must be storable
                raise _refusal("duplicate_key", duplicate_key=key)
            del mapping[key]
    return mapping


def _finite(spelling: str) -> float:
    if math.isfinite(number := float(spelling)):
        return number
    raise _refusal("invalid_json", f"{spelling[:40]} is not a finite number")


def _integer(spelling: str) -> int:
    if len(spelling) <= 20 and -(2**63) <= (number := int(spelling)) < 2**64:
        return number
    raise _refusal("invalid_json", f"the integer {spelling[:40]} does not fit in 64 bits")


_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite, parse_int=_integer
)


def _decode(source: str) -> dict[str, Any]:
    try:
        value = _DECODER.decode(source)
    except RecursionError:
        raise _refusal("too_deep") from None
    if not isinstance(value, dict):
        raise _refusal("not_an_object")
    if source.count("{") + source.count("[") > limits.NESTING:
        _refuse_deep(value)
    if _SURROGATE_ESCAPE.search(source):
        _utf8(json.dumps(value, ensure_ascii=False))
    return value


def _refuse_deep(value: dict[str, Any]) -> None:
    level: list[Any] = [value]
    for _ in range(limits.NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
    if level:
        raise _refusal("too_deep")


def _split(text: str, tokens: re.Pattern[str]) -> tuple[str | None, str]:
    """The only outermost bracketed text that could be an answer, and the prose round it."""
    found = empty = None
    at = 0
    while bracket := _BRACKET.search(text, at):
        if bracket[0] in "}]":
            raise _refusal("invalid_json", f"a {bracket[0]} closes nothing")
        start = bracket.start()
        at = _group_end(text, start, tokens if bracket[0] == "{" else _TOKEN)
        group = text[start:at]
        if re.fullmatch(r"\{\s*\}", group):
            empty = start, at  # beside a real answer, `{}` is prose
        elif "{" in group and (":" in group or re.match(r"""\{\s*["']""", group)):
            if found:
                raise _refusal("multiple_objects")
            found = start, at
    if not (span := found or empty):
        return None, text
    before, source, after = text[: span[0]], text[span[0] : span[1]], text[span[1] :]
    if source[0] == "[":
        raise _refusal("not_an_object")
    if before.rstrip().endswith(('":', "':", '",', "',")) or re.match(r"""\s*,\s*["']""", after):
        raise _refusal("invalid_json", "the object is a part of something larger")
    return source, f"{before}\n{after}"


def _group_end(text: str, start: int, tokens: re.Pattern[str]) -> int:
    closers = []
    for token in tokens.finditer(text, start):
        if token[0] in ("{", "["):
            closers.append("}" if token[0] == "{" else "]")
            if len(closers) > limits.NESTING:
                raise _refusal("too_deep")
        elif token[0] in ("}", "]"):
            if token[0] != closers.pop():
                raise _refusal("invalid_json", f"a {token[0]} closes the wrong bracket")
            if not closers:
                return token.end()
    raise _refusal("truncated")


def _refuse_other_status(answer: dict[str, Any], prose: str) -> None:
    """`status: failed` in prose is an answer too, and the object may be only its example."""
    if any(said.lower() != answer.get("status") for said in _BAD_STATUS.findall(prose)):
        raise _refusal("multiple_objects", "the text round the object gives another status")


def changed_meaning(
    original_text: str, repaired: dict[str, Any], closed: Callable[[KeyPath], bool]
) -> str | None:
    """Why a reformatted answer cannot stand for the original, or None if it can.

    Every field of the original must keep its place and value. A new field may only quote the
    original's prose, and may not be a status, a list, a boolean or an enum (`closed`).
    """
    try:
        original, prose = _read_loosely(_checked_text(original_text))
        _refuse_other_status(original, prose)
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
    rf"(?P<comment>{_COMMENT})|(?P<quoted>{_STRING}|{_LOOSE_STRING})|(?P<sign>[{{}}\[\]:,\n])"
    r"|(?P<bare>[^\s{}\[\]:,](?:[^\s{}\[\]:,]|[ \t]++(?=[^\s{}\[\]:,#/]))*+)",
    re.DOTALL,
)
_LITERAL = re.compile(r"true|false|null|NaN|-?Infinity|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_PYTHON_LITERALS = {"True": "true", "False": "false", "None": "null"}


def _read_loosely(text: str) -> tuple[dict[str, Any], str]:
    """The fields of broken JSON or of `key: value` lines, and the prose that is left."""
    # After a leading `status:` line, a bracket belongs to a value and need not be balanced.
    is_lines = re.search(r"^status:", text.partition("{")[0], re.MULTILINE)
    source, prose = (None, text) if is_lines else _split(text, _LOOSE_TOKEN)
    if source is not None and not re.search(r"^status:", prose, re.MULTILINE):
        try:
            return _decode(_as_json(source)), prose
        except json.JSONDecodeError:
            raise _refusal("invalid_json") from None
    if not (lines := _KEY_LINES.search(text)):
        return {}, text
    prose = f"{text[: lines.start()]}\n{text[lines.end() :]}"
    if _KEY_LINES.search(prose) or _split(prose, _LOOSE_TOKEN)[0]:
        raise _refusal("multiple_objects")
    if len(lines[0]) > _KEY_LINES_CHARS:
        raise _refusal("answer_too_large")
    from ruamel.yaml import YAML

    try:
        return dict(YAML(typ="safe", pure=True).load(lines[0])), prose
    except Exception:  # besides YAMLError, bad dates and tags raise several built-in errors
        raise _refusal("invalid_json") from None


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
    return _TRAILING_COMMA.sub(r"\1", " ".join(parts))


def _json_escape(match: re.Match[str]) -> str:
    if re.fullmatch(r'\\(["\\/bfnrt]|u....)', match[0]):
        return match[0]
    return "'" if match[0] == "\\'" else json.dumps(match[0])[1:-1]
