"""A file of tickets: which form it has, and the line to blame if it cannot be read."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from handrail.contract.problems import ContractError, Source
from handrail.contract.reading.yaml_file import parse_yaml, read_text
from handrail.contract.tickets import documents, prose, sheets
from handrail.contract.tickets.entry import Entry
from handrail.contract.tickets.listing import BadTickets, tickets_of
from handrail.records import limits
from handrail.records.failures import HandrailError

FORMS = (
    "Tickets can be lines of text (.txt), a Markdown list or checklist (.md), CSV with a column "
    "Title or Summary, a YAML or JSON list, JSON Lines, or the JSON of GitHub, GitLab, Jira or "
    "prd.json."
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # where a command's output was saved
_Reader = Callable[[str, Source], list[Entry]]
_BY_ENDING: dict[str, _Reader] = {
    **dict.fromkeys((".md", ".markdown"), prose.markdown),
    **dict.fromkeys((".csv", ".tsv"), sheets.sheet),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), documents.from_json),
    **dict.fromkeys((".yaml", ".yml"), documents.from_yaml),
}
# `[bug] It crashes` and `[x] Done` begin with a bracket too, but open no list.
_OPENS_DATA = re.compile(r"""\{|---(\s|$)|\[(?![^\[\]{"']*\]\s*(?!#\s)\S)""")
_ONLY_IN_YAML = re.compile(
    r"""(?mx) ^\s*-\s+(\{\s*["']?\w+["']?\s*:|(id|number|title):\s|[|>][-+]?$|'.*'$|".*"$)
    | ^\s*-?\s+task:\s | ^tickets:\s*$"""
)


def read_tickets(path: Path) -> list[dict[str, Any]]:
    try:
        text = read_text(path, limits.DATA_FILE_BYTES).replace("\r", "\n")
    except ContractError as error:
        raise HandrailError(f"{error}\n{FORMS}") from None
    if "\0" in text:
        raise HandrailError(f"{path}:1: error: not text in UTF-8; save it as UTF-8\n{FORMS}")
    text = _COLOUR.sub("", text)
    return parse_tickets(text, str(path), _BY_ENDING.get(path.suffix.lower()) or _reader_for(text))


def parse_tickets(
    text: str, origin: str, read: _Reader = documents.from_yaml
) -> list[dict[str, Any]]:
    source = Source(origin)
    try:
        entries = read(text, source) if text.strip() else []
        source.raise_errors()
        try:
            return tickets_of(entries)
        except BadTickets as bad:
            if read is documents.from_json and len(text) < limits.FILE_BYTES:
                with suppress(ContractError):  # only the slower parser knows each value's line
                    source.lines |= parse_yaml(text, origin)[1].lines
            source.error(bad.where, str(bad))
            raise ContractError(source.problems) from None
    except ContractError as error:
        raise HandrailError(f"{error}\n{FORMS}") from None


def _reader_for(text: str) -> _Reader:
    """For a .txt file, or a pipe, by how it begins."""
    rows = (row.strip() for row in text.split("\n") if not prose.BLANK_OR_COMMENT.fullmatch(row))
    first, second = next(rows, ""), next(rows, "")
    if re.match(r'\[?\s*\{\s*"|\[\s*\]\s*$', text.lstrip()):
        return documents.from_json
    is_list = prose.BULLET.match(first) or (first.endswith(":") and prose.BULLET.match(second))
    if _OPENS_DATA.match(first) or (is_list and _ONLY_IN_YAML.search(text)):
        return documents.from_yaml
    if is_list:
        return prose.markdown
    header = sheets.find_header(text)
    return sheets.sheet if header and header.known > 1 else prose.lines
