"""One entry of a list, as text or as a tracker's fields, read as a ticket."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from handrail.contract.problems import Where, suggest
from handrail.contract.tickets import fields
from handrail.contract.tickets.fields import names_in, words_in
from handrail.proof import doubts
from handrail.records.tickets import Ticket, text_hash
from handrail.records.work_kinds import WORK_KINDS, claimed_kind

_FINISHED = re.compile(
    r"done|closed|completed?|resolved|finished|fixed|merged|released|shipped|cancell?ed|rejected"
    r"|duplicate|archived|tombstone|won.?t ?(do|fix)"
)
_YES = ("true", "yes", "y", "x", "1", "✓", "✔", "✅")
_ISSUE_URL = re.compile(r"https?://\S+/issues/(\d{1,12})")


class Entry(NamedTuple):
    value: Any
    where: Where  # in its file
    context: str = ""  # what its file says around it
    is_row: bool = False  # of a sheet, where a column `number` may only count the rows


class Unreadable(Exception):
    """Its text says why."""


class Reading:
    """An entry's fields, sorted by what they mean."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._known: dict[str, list[tuple[str, Any]]] = defaultdict(list)
        self._others: dict[str, str] = {}
        self._wanted: list[str] = []
        written = _as_fields(entry.value)
        self._is_pull_request = bool(written.get("pull_request"))
        for key, value in written.items():
            if fields.spelling(key) in ("number", "iid") and value is not None:
                value = str(value).removesuffix(".0")  # as a data frame saves a whole number
            if meaning := fields.meaning(key):
                if value not in (None, "", []):
                    self._known[meaning].append((fields.spelling(key), value))
            elif not fields.is_bookkeeping(key, value):
                if meant := fields.misspelt(key):
                    raise Unreadable(f'unknown key "{key}"; did you mean "{meant}"?')
                if not isinstance(value, bool) and (text := words_in(value)):
                    self._others[key] = text
                    self._wanted += [text] * _says_what_is_wanted(key, value, text)

    @property
    def id(self) -> str:
        """Empty if it has none."""
        return words_in(self._first("id")).removeprefix("#")

    def ticket(self, ids: Collection[str]) -> Ticket:
        """`ids` are those of the whole list."""
        own = dict.fromkeys(filter(None, map(words_in, self._all("title") + self._all("body"))))
        if not own:
            raise Unreadable('it has no text; give it a "task", a "title" or a "description"')
        blockers = self._blockers()
        others = self._others | {
            "Blocked by": ", ".join(name for name in blockers if name not in ids),
            "Comments": words_in([c for c in self._all("comments") if not isinstance(c, int)]),
            "Context": self._entry.context,
        }
        sections = {key: _section(key, text) for key, text in others.items() if text}
        needs = [name.removeprefix("#") for name in names_in(self._all("depends_on"))]
        return Ticket(
            id=self.id,
            task="\n\n".join([*own, *sections.values()]),
            text_hash=self._hash() or text_hash("\n".join([*own, *sorted(self._wanted)])),
            kind=self._kind(title=next(iter(own))),
            test=self._test(),
            allow=self._allow(),
            depends_on=tuple(dict.fromkeys([*needs, *(name for name in blockers if name in ids)])),
            stacked_on=tuple(names_in(self._all("stacked_on"))),
            closes=self._closes(),
            finished=self._is_finished(),
        )

    def _all(self, meaning: str) -> list[Any]:
        order = fields.NAMES[meaning]
        return [value for _, value in sorted(self._known[meaning], key=lambda f: order.index(f[0]))]

    def _first(self, meaning: str) -> Any:
        return next(iter(self._all(meaning)), None)

    def _hash(self) -> str | None:
        """A ticket that was read before keeps its own."""
        given = str(self._first("text_hash"))
        return given if re.fullmatch("[0-9a-f]{12}", given) else None

    def _kind(self, title: str) -> str | None:
        if not (written := words_in(self._first("kind"))):
            return claimed_kind(title, names_in(self._all("labels")))
        if not (kind := claimed_kind(labels=[written])):
            raise Unreadable(f'unknown kind "{written}"; {suggest(written, WORK_KINDS)}')
        return kind

    def _test(self) -> str | None:
        if isinstance(test := self._first("test"), dict | list):
            raise Unreadable('"test" must be one shell command')
        return (str(test).lower() if isinstance(test, bool) else words_in(test)) or None

    def _allow(self) -> tuple[str, ...]:
        for name in (names := names_in(self._all("allow"))):
            if name not in doubts.KINDS:
                raise Unreadable(f'"allow": unknown doubt "{name}"; {suggest(name, doubts.KINDS)}')
        return tuple(names)

    def _blockers(self) -> list[str]:
        """A tracker's links, which may lead to tickets that were not exported."""
        found: list[Any] = []
        for value in self._all("blockers") + self._all("links"):
            for link in value if isinstance(value, list) else [value]:
                if not isinstance(link, dict):
                    found.append(link)
                elif "blocks" in map(str.lower, names_in(link.get("type", "blocks"))):
                    other = link.get("inwardIssue") if "type" in link else link
                    other = other if isinstance(other, dict) else {}
                    named = other.get("key") or other.get("number") or other.get("id")
                    found.append(link.get("depends_on_id") or named)
        return [name.removeprefix("#") for name in names_in(found)]

    def _closes(self) -> int | None:
        if written := words_in(self._first("closes")):
            if not re.fullmatch(r"#?[0-9]{1,12}", written):
                raise Unreadable('"closes" must be the number of an issue')
            return int(written.removeprefix("#"))
        numbered = ("iid",) if self._entry.is_row else ("iid", "number")
        numbers = [str(value) for name, value in self._known["id"] if name in numbered]
        numbers += [url[1] for each in self._all("url") if (url := _ISSUE_URL.fullmatch(str(each)))]
        return next((int(each) for each in numbers if re.fullmatch("[0-9]{1,12}", each)), None)

    def _is_finished(self) -> bool:
        states, flags = (names_in(self._all(each)) for each in ("state", "finished"))
        states += names_in(self._all("resolution"))
        return (
            self._is_pull_request  # GitHub's API lists those among the issues
            or any(_FINISHED.fullmatch(state.lower()) for state in states)
            or any(flag.lower() in _YES for flag in flags)
        )


def _as_fields(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"task": value}
    if not isinstance(value, dict):
        raise Unreadable("a ticket is a text, or a mapping with a task or a title")
    if len(value) == 1:
        ((key, text),) = value.items()
        if isinstance(text, str) and fields.meaning(key) not in ("title", "body", "id"):
            return {"task": f"{key}: {text}"}  # YAML reads `- docs: Explain it` as a mapping
    nested = value.get("fields")  # as Jira has them
    return value | nested | {"fields": None} if isinstance(nested, dict) else value


def _section(key: str, text: str) -> str:
    return f"{key}:\n{text}" if "\n" in text or text.startswith("- ") else f"{key}: {text}"


def _says_what_is_wanted(key: str, value: Any, text: str) -> bool:
    """A date, a word or two, or a record such as a sprint is the tracker's, and will change."""
    if "accept" in key.lower():
        return True
    parts = value if isinstance(value, list) else [value]
    if any(isinstance(each, dict) and each.keys() & {"id", "self"} for each in parts):
        return False
    words = [word for word in text.split() if not any(map(str.isdigit, word))]
    return len(words) > 2 or not text.isascii()
