"""A ticket, in the one shape that a contract works on, and how git remembers it."""

import hashlib
import unicodedata
from typing import Any

from msgspec import Struct

TICKET_TRAILER = "Handrail-Ticket"  # of a commit: the id, a space, and the hash


class Ticket(Struct, frozen=True):
    id: str
    task: str  # all its words
    text_hash: str  # of the words that say what is wanted, so not of comments or of context
    kind: str | None = None
    test: str | None = None
    allow: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()
    stacked_on: tuple[str, ...] = ()  # branches that it starts from
    closes: int | None = None  # its number on GitHub or GitLab
    finished: bool = False


class Skipped(Struct, frozen=True):
    """A ticket that a run was given, and does not work on."""

    id: str
    reason: str  # finished, committed, waiting or blocked
    where: str | None = None  # the branch that has it, the run that it waits in, or its blocker


def text_hash(text: str) -> str:
    words = " ".join(unicodedata.normalize("NFC", text).split())
    return hashlib.sha256(words.encode("utf-8", "replace")).hexdigest()[:12]


def is_ticket(item: Any) -> bool:
    """Whether a lane's item is one."""
    return isinstance(item, dict) and item.keys() >= {"id", "task", "text_hash"}
