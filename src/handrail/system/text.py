"""Making text safe to show on a terminal, or to hand to the system."""

import os
import re
import sys

# Controls but tab and newline; bidi marks; line and paragraph separators; lone surrogates.
_UNSAFE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Show escapes and other invisible commands as Python would write them."""
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def safe_json(text: str) -> str:
    """The same JSON, with the controls that JSON itself allows in a string escaped."""
    return re.sub(_UNSAFE, lambda found: f"\\u{ord(found[0]):04x}", text)


def xml_safe(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))  # XML cannot hold these either


def is_utf8(text: str) -> bool:
    """False if it has a lone surrogate, as undecodable bytes and JSON escapes can give."""
    return text.encode(errors="replace").decode() == text


def native(text: str) -> str:
    """A file's name or an argument that reaches the system as UTF-8, whatever the locale."""
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
