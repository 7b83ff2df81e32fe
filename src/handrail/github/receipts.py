"""The hidden first line of each comment of ours. With it, GitHub itself records what is done."""

import re

import msgspec
from msgspec import Struct

_LINE = re.compile(r"<!-- handrail (\{.*\}) -->")


class Receipt(Struct, omit_defaults=True):
    handled: list[str]  # the ids of the requests that the comment deals with
    run: str | None = None
    question: str | None = None  # the id of the one that the run then waited on

    def line(self) -> str:
        return f"<!-- handrail {msgspec.json.encode(self).decode()} -->"


def receipt_in(comment: str) -> Receipt | None:
    found = _LINE.match(comment)
    try:
        return msgspec.json.decode(found[1], type=Receipt) if found else None
    except msgspec.DecodeError:
        return None
