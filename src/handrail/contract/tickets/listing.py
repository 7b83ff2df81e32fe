"""A whole list of tickets: each gets an id of its own, and their dependencies are checked."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import structs, to_builtins

from handrail.contract.problems import Where, closest
from handrail.contract.tickets.entry import Entry, Reading, Unreadable
from handrail.records import limits
from handrail.records.address import can_be_key
from handrail.records.branch_names import BRANCH_RULE, can_name_branch
from handrail.records.dependencies import cycle_in
from handrail.records.failures import HandrailError
from handrail.records.tickets import Ticket

_LONGEST_SLUG, _LONGEST_ID = 40, 100


class BadTickets(HandrailError):
    def __init__(self, where: Where, cause: str) -> None:
        super().__init__(cause)
        self.where = where


def tickets_of(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """As a contract's input. Reading the result again changes nothing. Raises BadTickets."""
    if len(entries) > limits.TICKETS:
        raise BadTickets((), f"{len(entries):,} tickets, and the limit is {limits.TICKETS:,}")
    if sum(len(entry.context) for entry in entries) > limits.DATA_FILE_BYTES:
        raise BadTickets((), "too much text stands outside the tickets to give it to each one")
    readings = []
    for number, entry in enumerate(entries, 1):
        with _blaming(number, entry):
            readings.append(Reading(entry))
    ids, found = {reading.id for reading in readings}, dict[Ticket, int]()
    for number, (entry, reading) in enumerate(zip(entries, readings, strict=True), 1):
        with _blaming(number, entry):
            found.setdefault(reading.ticket(ids), number)  # one that stands twice is done once
    tickets, seen = _named(list(found)), set[str]()
    ids = {ticket.id for ticket in tickets}
    cycle = cycle_in({each.id: each.depends_on for each in tickets if not each.finished})
    for ticket, number in zip(tickets, found.values(), strict=True):
        with _blaming(number, entries[number - 1]):
            _check(ticket, ids, seen, cycle)
        seen.add(ticket.id.casefold())
    listed: list[dict[str, Any]] = to_builtins(tickets)
    return [{k: list(v) if isinstance(v, tuple) else v for k, v in each.items()} for each in listed]


def is_named_by_its_words(ticket: Mapping[str, Any]) -> bool:
    slug = _slug(ticket["task"], ticket["text_hash"])
    return ticket["id"] in (slug, _with_hash(slug, ticket["text_hash"]))


def renamed(before: list[dict[str, Any]], after: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`after` has its secrets masked, and an id that was made of the words must lose them too."""
    ids = {
        old["id"]: _with_hash(slug, new["text_hash"])
        for old, new in zip(before, after, strict=True)
        if old["task"] != new["task"] and is_named_by_its_words(old)
        if (slug := _slug(new["task"], new["text_hash"])) != _slug(old["task"], old["text_hash"])
    }
    return [
        new
        | {"id": ids.get(old["id"], new["id"])}
        | {"depends_on": [ids.get(id, id) for id in new["depends_on"]]}
        for old, new in zip(before, after, strict=True)
    ]


@contextmanager
def _blaming(number: int, entry: Entry) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise BadTickets(entry.where, f"ticket {number}: {error}") from None


def _check(ticket: Ticket, ids: set[str], seen: set[str], cycle: list[str]) -> None:
    id = ticket.id
    if len(id) > _LONGEST_ID or not (can_name_branch(id) and can_be_key(id) and id.isprintable()):
        raise Unreadable(f'"{id[:_LONGEST_ID]}" cannot be an id: {BRANCH_RULE}')
    if id.casefold() in seen:  # on many disks `Fix` and `fix` are one branch
        raise Unreadable(f'an earlier ticket has the id "{id}" too')
    for needed in () if ticket.finished else ticket.depends_on:
        if needed not in ids:
            near = closest(needed, ids - {id})
            hint = f'did you mean "{near}"?' if near else "list it too, as finished if it is"
            raise Unreadable(f'depends_on: no ticket has the id "{needed}"; {hint}')
    if id in cycle:
        raise Unreadable(f"depends_on makes a cycle: {' -> '.join(cycle)}")


def _named(tickets: list[Ticket]) -> list[Ticket]:
    """By their words and never by their positions, so that an id survives a change to the list."""
    ids = [ticket.id or _slug(ticket.task, ticket.text_hash) for ticket in tickets]
    uses = Counter(id.casefold() for id in ids)
    return [
        ticket
        if ticket.id
        else structs.replace(ticket, id=_with_hash(id, ticket.text_hash) if uses[id] > 1 else id)
        for ticket, id in zip(tickets, ids, strict=True)
    ]


def _with_hash(id: str, text_hash: str) -> str:
    return f"{id}-{text_hash[:6]}"


def _slug(task: str, text_hash: str) -> str:
    title = unicodedata.normalize("NFKC", task[:200].partition("\n")[0]).casefold()
    slug = "-".join("".join(map(_in_slug, title)).split())
    if 0 < len(slug) <= _LONGEST_SLUG:
        return slug
    start = slug[: _LONGEST_SLUG + 1].rpartition("-")[0] or slug[:_LONGEST_SLUG]
    return _with_hash(start or "ticket", text_hash)


def _in_slug(character: str) -> str:
    """A Latin letter loses its accent. Those of other scripts stay as they are."""
    if re.match("[a-z0-9]", bare := unicodedata.normalize("NFD", character)):
        return bare[0]
    is_selector = "\ufe00" <= character <= "\ufe0f"  # which follows many an emoji
    return character if unicodedata.category(character)[0] in "LMN" and not is_selector else " "
