"""Read an answer as one JSON object. Repair changes form, never meaning."""

import json
import math
import re
from typing import Any

from handrail.records import limits
from handrail.records.failures import Failed, failure

STRING = r'"(?:[^"\\]|\\.)*+"?'  # an unclosed one runs to the end, which keeps scans linear
_BRACKET = re.compile(r"[{}\]]|(?<!\x1b)\[")  # not the one in a terminal's colour code
TOKEN = re.compile(rf"{STRING}|[{{}}\[\]]", re.DOTALL)
TRAILING_COMMA = re.compile(rf"({STRING}|[\[{{,]\s*+,)|,(?=\s*+[}}\]])", re.DOTALL)
_FENCE = re.compile(r"(?:```|~~~)[`~]*\w*")
_BAD_STATUS = re.compile(r"\bstatus\W{0,4}[:=]\W{0,4}(failed|partial|needs_input)\b", re.IGNORECASE)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# A byte that was not UTF-8 arrives spelt as `\xff`, which is no escape of JSON's: it stays as text.
_BYTE_OR_BACKSLASH = re.compile(r"\\\\|\\(?=x[89a-f][0-9a-f])")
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
    text = checked_text(text)
    try:
        return decode(text), []
    except json.JSONDecodeError:
        pass
    source, prose = split_prose(text, TOKEN)
    if source is None:
        raise refusal("invalid_json", "the answer holds no JSON object")
    mended = TRAILING_COMMA.sub(r"\1", source)
    try:
        answer = decode(mended)
    except json.JSONDecodeError as error:
        raise refusal("invalid_json", f"in the object: {error}") from None
    refuse_other_status(answer, prose)
    repairs = {
        "fence": _FENCE.search(prose),
        "prose": _FENCE.sub("", prose).strip(),
        "trailing_comma": mended != source,
    }
    return answer, [name for name, made in repairs.items() if made]


def refusal(code: str, detail: str | None = None, **fields: str) -> Failed:
    cause = failure(
        "validation_error", code, hint=_HINTS[code], detail=detail, retry_at=None, **fields
    )
    return Failed(cause)


def checked_text(text: str) -> str:
    if len(text) > limits.ANSWER_BYTES or len(_utf8(text)) > limits.ANSWER_BYTES:
        raise refusal("answer_too_large")
    text = text.removeprefix("\ufeff").strip()
    if not text:
        raise refusal("no_answer")
    return text


def _utf8(text: str) -> bytes:
    try:
        return text.encode("utf-8")
    except UnicodeEncodeError:
        raise refusal("invalid_json", "a string holds half of a surrogate pair") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        for key, _ in pairs:
            if key not in mapping:
                _utf8(key)  # the failure must be storable
                raise refusal("duplicate_key", duplicate_key=key)
            del mapping[key]
    return mapping


def _finite(spelling: str) -> float:
    if math.isfinite(number := float(spelling)):
        return number
    raise refusal("invalid_json", f"{spelling[:40]} is not a finite number")


def _integer(spelling: str) -> int:
    if len(spelling) <= 20 and -(2**63) <= (number := int(spelling)) < 2**64:
        return number
    raise refusal("invalid_json", f"the integer {spelling[:40]} does not fit in 64 bits")


_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite, parse_int=_integer
)


def decode(source: str) -> dict[str, Any]:
    try:
        value = _DECODER.decode(_BYTE_OR_BACKSLASH.sub(r"\\\\", source))
    except RecursionError:
        raise refusal("too_deep") from None
    if not isinstance(value, dict):
        raise refusal("not_an_object")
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
        raise refusal("too_deep")


def split_prose(text: str, tokens: re.Pattern[str]) -> tuple[str | None, str]:
    """The only outermost bracketed text that could be an answer, and the prose round it."""
    found = empty = None
    at = 0
    while bracket := _BRACKET.search(text, at):
        if bracket[0] in "}]":
            raise refusal("invalid_json", f"a {bracket[0]} closes nothing")
        start = bracket.start()
        at = _group_end(text, start, tokens if bracket[0] == "{" else TOKEN)
        group = text[start:at]
        if re.fullmatch(r"\{\s*\}", group):
            empty = start, at  # beside a real answer, `{}` is prose
        elif "{" in group and (":" in group or re.match(r"""\{\s*["']""", group)):
            if found:
                raise refusal("multiple_objects")
            found = start, at
    if not (span := found or empty):
        return None, text
    before, source, after = text[: span[0]], text[span[0] : span[1]], text[span[1] :]
    if source[0] == "[":
        raise refusal("not_an_object")
    if before.rstrip().endswith(('":', "':", '",', "',")) or re.match(r"""\s*,\s*["']""", after):
        raise refusal("invalid_json", "the object is a part of something larger")
    return source, f"{before}\n{after}"


def _group_end(text: str, start: int, tokens: re.Pattern[str]) -> int:
    closers = []
    for token in tokens.finditer(text, start):
        if token[0] in ("{", "["):
            closers.append("}" if token[0] == "{" else "]")
            if len(closers) > limits.NESTING:
                raise refusal("too_deep")
        elif token[0] in ("}", "]"):
            if token[0] != closers.pop():
                raise refusal("invalid_json", f"a {token[0]} closes the wrong bracket")
            if not closers:
                return token.end()
    raise refusal("truncated")


def refuse_other_status(answer: dict[str, Any], prose: str) -> None:
    """`status: failed` in prose is an answer too, and the object may be only its example."""
    if any(said.lower() != answer.get("status") for said in _BAD_STATUS.findall(prose)):
        raise refusal("multiple_objects", "the text round the object gives another status")
