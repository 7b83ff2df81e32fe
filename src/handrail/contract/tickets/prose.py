"""Tickets in a text: one on each line, or one for each item of a Markdown list."""

import re
import textwrap
from dataclasses import dataclass, field

from handrail.contract.problems import Source
from handrail.contract.tickets.entry import Entry

BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,9}[.)])(?:\s+|$)")
# `#31 It crashes` is a ticket.
BLANK_OR_COMMENT = re.compile(r"\s*(#+(\s.*)?)?")
# A list that was copied from a page has these in its margin.
_MARGIN, _AS_MARKDOWN = re.compile(r"(?m)^[ \xa0\t•*+\d.)\[\]-]+"), str.maketrans("•\xa0", "- ")
_BOX = re.compile(r"\[([ xX-]?)\](?:\s+|$)")
_OPEN_BOX = re.compile(r"(?m)^\s*(?:[-*+]|\d+[.)])\s+\[ \]")
_FINISHED_HEADING = re.compile(r"(?i)\W*(done|completed?|finished|closed)\W*")


def lines(text: str, source: Source) -> list[Entry]:
    numbered = enumerate(text.split("\n"), 1)
    found = [
        _entry(line, number, source)
        for number, line in numbered
        if not BLANK_OR_COMMENT.fullmatch(line)
    ]
    return [entry for entry in found if entry.value["task"]]


@dataclass
class _Section:
    level: int = 0
    heading: str = ""
    above: "list[_Section]" = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    items: list[tuple[int, str]] = field(default_factory=list)  # each with its line
    has_tickets: bool = False  # here or further down


def markdown(text: str, source: Source) -> list[Entry]:
    """What is nested in an item is part of it. Its headings and the prose are its context."""
    sections = _sections(_MARGIN.sub(lambda found: found[0].translate(_AS_MARKDOWN), text))
    for_all = [section for section in sections if section.prose and not section.has_tickets]
    if for_all and not sections[0].has_tickets:
        source.error((), "it has text, but no list")
    entries = []
    for section in sections:
        path = [*section.above, section]
        said = (text for each in (*path, *for_all) for text in (each.heading, *each.prose) if text)
        context = "\n".join(said) if section.items else ""
        under_done = any(_FINISHED_HEADING.fullmatch(each.heading) for each in path)
        entries += [
            _entry(item, line, source, under_done=under_done)._replace(context=context)
            for line, item in section.items
        ]
    return [entry for entry in entries if entry.value["task"]]


def _sections(text: str) -> list[_Section]:
    from markdown_it import MarkdownIt

    rows, sections = text.split("\n"), [_Section()]
    # Without these two rules, an indented list is a list, and a link's target stays as prose.
    tokens = MarkdownIt().disable(["code", "reference", "inline"]).parse(text)
    for index, token in enumerate(tokens):
        if not token.map or token.level != (token.type == "list_item_open"):
            continue
        here, written = sections[-1], "\n".join(rows[slice(*token.map)]).rstrip()
        if token.type == "heading_open":
            level = int(token.tag[1])
            above = [each for each in (*here.above, here) if each.level < level]
            sections.append(_Section(level, tokens[index + 1].content, above))
        elif token.type == "list_item_open":
            here.items.append((token.map[0] + 1, written))
            for each in (*here.above, here):
                each.has_tickets = True
        elif token.type != "hr" and not token.type.endswith("list_open"):
            here.prose.append(written)
    return sections


def _entry(item: str, line: int, source: Source, *, under_done: bool = False) -> Entry:
    first, _, rest = item.partition("\n")
    title = first[bullet.end() :] if (bullet := BULLET.match(first)) else first.strip()
    finished = under_done
    if box := _BOX.match(title):
        title, finished = title[box.end() :], bool(box[1].strip())
    finished = finished or bool(re.fullmatch(r"~~[^~]+~~\s*", title))
    source.lines[(line,)] = line
    task = f"{title.strip()}\n{textwrap.dedent(rest)}".strip()
    return Entry({"task": task, "finished": finished and not _OPEN_BOX.search(rest)}, (line,))
