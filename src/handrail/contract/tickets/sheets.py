"""Tickets in CSV, as trackers export it and as spreadsheets save it."""

import csv
import io
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from handrail.contract.problems import Source
from handrail.contract.tickets.entry import Entry
from handrail.contract.tickets.fields import meaning

_TITLE_ROWS = 20  # that may stand above the header


class Header(NamedTuple):
    known: int  # how many of its columns have a meaning
    separator: str
    row: int


def find_header(text: str) -> Header | None:
    """The row with the most columns that we know, one of which holds the text."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    found = []
    for separator in ",;\t|":
        with suppress(csv.Error):
            for number, row in enumerate(islice(_rows(text, separator), _TITLE_ROWS)):
                meanings = {meaning(cell) for cell in row if len(cell) < 100} - {None}
                if meanings & {"title", "body"}:
                    found.append(Header(len(meanings), separator, number))
    return max(found, key=lambda header: header.known, default=None)


def sheet(text: str, source: Source) -> list[Entry]:
    if not (header := find_header(text)):
        source.error((), "no row names a column Title, Summary, Task or Description")
        return []
    rows, entries = _rows(text, header.separator), list[Entry]()
    names = [name.strip() for name in next(islice(rows, header.row, None))]
    while True:
        where = (rows.line_num + 1,)
        source.lines[where] = where[0]
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return entries
        except csv.Error as error:
            source.error(where, f"not valid CSV: {error}", "is a quote left open?")
            return entries
        if any(cells[len(names) :]):
            hint = f'put a cell that holds "{header.separator}" in quotes'
            source.error(where, f"{len(cells)} cells, but {len(names)} columns", hint)
        elif any(cells) and cells != names:
            entries.append(Entry(_fields(names, cells), where, is_row=True))


def _rows(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)


def _fields(names: list[str], cells: list[str]) -> dict[str, Any]:
    """Jira repeats a column for each label, comment and link."""
    columns: dict[str, list[str]] = {}
    for number, (name, cell) in enumerate(zip_longest(names, cells[: len(names)]), 1):
        columns.setdefault(name or f"Column {number}", []).extend([cell] if cell else [])
    return {name: each[0] if len(each) == 1 else each for name, each in columns.items()}
