"""Where bytes become text, and where text is made safe to store or to show.

Everything is UTF-8, and no byte is dropped. `decode` gives text that `encode` turns back into the
same bytes. No log, page or model takes the lone surrogates in that, so `readable` and `storable`
spell such a byte out, as `\\xff`.
"""

import os
import re
import sys

# Controls but tab and newline; bidi marks; line and paragraph separators; lone surrogates.
_UNSAFE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def readable(data: bytes) -> str:
    return data.decode("utf-8", "backslashreplace")


def file_text(data: bytes) -> str:
    """A file as people save it, to be read and never written back: with no BOM, and no CRLF."""
    return readable(data).removeprefix("\ufeff").replace("\r\n", "\n")


def storable(text: str) -> str:
    """Lone surrogates, which undecodable bytes and JSON escapes both give, are spelt out."""
    return text if text.isascii() else re.sub(r"[\ud800-\udfff]", _escape, text)


def is_utf8(text: str) -> bool:
    return storable(text) == text


def native(text: str) -> str:
    """A file's name or an argument that reaches the system as UTF-8, whatever the locale."""
    return os.fsdecode(encode(text))


def _escape(found: re.Match[str]) -> str:
    is_byte = "\udc80" <= found[0] <= "\udcff"
    return readable(encode(found[0])) if is_byte else ascii(found[0])[1:-1]


def printable(text: str) -> str:
    """Show escapes and other invisible commands as Python would write them."""
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, _escape, text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def safe_json(text: str) -> str:
    """The same JSON, with the controls that JSON itself allows in a string escaped."""
    return re.sub(_UNSAFE, lambda found: f"\\u{ord(found[0]):04x}", text)


def xml_safe(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))  # XML cannot hold these either


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
