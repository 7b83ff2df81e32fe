"""Reading stored records, and telling a newer Handrail's from damaged ones.

A field that is unknown here may have changed what the run decided, so it is never skipped.
"""

from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from msgspec.json import Decoder

from handrail.records import rules

encode = msgspec.json.Encoder().encode
_decoder = cache(Decoder)
_UNKNOWN_WORD = ("Invalid value '", "Invalid enum value '")  # msgspec's words for a tag, a literal


class Newer(Exception):
    """A record holds something that this Handrail does not know. The message says what."""


class _Stamp(msgspec.Struct):
    rules: int = 1
    handrail: str | None = None


class _FirstEntry(msgspec.Struct):
    event: _Stamp


def check_rules(first_entry: bytes) -> None:
    """Reads only the stamp, since the rest may have any shape under later rules."""
    with suppress(msgspec.DecodeError, TypeError, UnicodeError):  # `decode` reports the damage
        stamp = msgspec.json.decode(first_entry, type=_FirstEntry).event
        if stamp.rules > rules.CURRENT:
            version = f" of Handrail {stamp.handrail}" if stamp.handrail else ""
            raise Newer(f"rules {stamp.rules}{version}")


def decode_all(bodies: list[bytes], type: Any) -> list[Any]:
    """In one call, unless some record needs a closer look."""
    with suppress(msgspec.DecodeError, TypeError, UnicodeError):
        records: list[Any] = _decoder(list[type]).decode(joined := b"[%b]" % b",".join(bodies))
        if len(records) == len(bodies) and encode(records) == joined:
            return records
    return [_decode(body, _decoder(type)) for body in bodies]


def _decode(body: bytes, decoder: "Decoder[Any]") -> Any:
    try:
        record = decoder.decode(body)
    except msgspec.ValidationError as error:
        if str(error).startswith(_UNKNOWN_WORD):
            raise Newer(str(error).partition("value ")[2].replace(" - ", " ")) from None
        raise
    # Nearly every record encodes to the same bytes again, which shows that nothing was skipped.
    if encode(record) != body:
        _check_fields(msgspec.json.decode(body), record)
    return record


def _check_fields(stored: Any, record: Any) -> None:
    if isinstance(record, msgspec.Struct) and isinstance(stored, dict):
        known = dict(zip(record.__struct_encode_fields__, record.__struct_fields__, strict=True))
        for name, value in stored.items():
            if name in known:
                _check_fields(value, getattr(record, known[name]))
            elif name != record.__struct_config__.tag_field:
                raise Newer(f"the field '{name}'")
    elif isinstance(record, list | tuple) and isinstance(stored, list):
        for value, item in zip(stored, record, strict=True):
            _check_fields(value, item)
    elif isinstance(record, dict) and isinstance(stored, dict):
        for value, item in zip(stored.values(), record.values(), strict=True):
            _check_fields(value, item)
