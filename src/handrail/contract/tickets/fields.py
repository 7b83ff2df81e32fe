"""What each key or column of a ticket means, and the words that its value holds."""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

OURS = ("id", "task", "kind", "test", "allow", "depends_on", "closes")
# By meaning, as `spelling` gives them. Of several ids or titles, the first here counts most.
NAMES = {
    "id": ("iid", "number", "issuekey", "key", "identifier", "id", "ticketid", "taskid", "storyid",
           "issueid", "issuenumber", "uid"),
    "title": ("title", "summary", "subject", "task", "taskname", "name", "ticket", "story",
              "userstory", "text"),
    "body": ("body", "description", "details", "content"),
    "comments": ("comment", "comments"),
    "labels": ("labels", "label", "tags", "type", "issuetype", "workitemtype", "category"),
    "state": ("state", "status", "statuscategory"),
    "finished": ("finished", "passes", "done", "completed", "closed"),
    "resolution": ("resolution",),
    "url": ("url", "htmlurl", "weburl"),
    "blockers": ("dependencies", "blockedby", "inwardissuelinkblocks"),
    "links": ("issuelinks",),
    "text_hash": ("texthash",),
    "stacked_on": ("stackedon",),
    "depends_on": ("dependson",),
    **{name: (name,) for name in ("kind", "test", "allow", "closes")},
}  # fmt: skip
_MEANINGS = {name: meaning for meaning, names in NAMES.items() for name in names}
# A tracker's own records say nothing of the work, and change from night to night.
_BOOKKEEPING = re.compile(
    r"""(?x) (assignees?|authors?|reporter|creator|owner|user|tester|watch(ers|es)|votes|milestone
    |sprint|project|priority|rank|reactions|references|links|self|expand|avatar|progress|worklog
    |resolved|created|updated|closed|due|time|status|state|locked|confidential|last.?viewed|pull)\b.*
    | .*\b(at|by|id|ids|url|urls|date|count|estimate|points|spent|ratio|color|status|summary)"""
)


@lru_cache(1024)
def _words(key: str) -> str:
    key = re.sub(r"(?i)^\s*custom field \((.*)\)\s*$", r"\1", key)
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key).lower()))


def spelling(key: str) -> str:
    """The same for `dependsOn`, `depends_on` and `Depends On`."""
    return _words(key).replace(" ", "")


def meaning(key: str) -> str | None:
    """None for a key that holds further words."""
    return _MEANINGS.get(spelling(key))


def is_bookkeeping(key: str, value: Any) -> bool:
    """Whatever its name, a field that holds a sentence is kept."""
    is_sentence = isinstance(value, str) and len(re.findall(r"\b[^\W\d]+\s", value)) > 6
    about_project = _words(key).startswith("project")
    return bool(_BOOKKEEPING.fullmatch(_words(key))) and (about_project or not is_sentence)


@lru_cache(1024)
def misspelt(key: str) -> str | None:
    """The key of ours that an unknown one looks like."""
    ours = {spelling(name): name for name in OURS}
    close = get_close_matches(spelling(key)[:40], ours, n=1, cutoff=0.75)
    return ours[close[0]] if close else None


def names_in(value: Any) -> list[str]:
    """Of a list of labels or ids, however a tracker writes it."""
    if isinstance(value, list):
        return [name for each in value for name in names_in(each)]
    if isinstance(value, dict):
        named = [value.get(key) for key in ("name", "title", "nodes", "statusCategory")]
        return names_in(named)
    parts = re.split(r"[,;\n]", "" if value is None else str(value))
    return [name for part in parts if (name := part.strip(" []'\""))]


def words_in(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(f"- {text}" for each in value if (text := words_in(each)))
    if not isinstance(value, dict):
        return "" if value is None else str(value).replace("\r\n", "\n").strip()
    if value.get("type") == "doc":
        return _document_text(value).strip()
    kept = {key: words_in(each) for key, each in value.items() if not is_bookkeeping(key, each)}
    return "\n".join(f"{key}: {text}" for key, text in kept.items() if text and key != "id")


def _document_text(node: Any) -> str:
    """Jira Cloud gives rich text as a tree, in the Atlassian Document Format."""
    if isinstance(node, list):
        return "".join(map(_document_text, node))
    if not isinstance(node, dict):
        return ""
    marks = node.get("marks")
    attributes = [
        str(each["attrs"][name])
        for each in (node, *(marks if isinstance(marks, list) else ()))
        if isinstance(each, dict) and isinstance(each.get("attrs"), dict)
        for name in ("text", "title", "url", "href", "alt")
        if each["attrs"].get(name)
    ]
    text = " ".join(filter(None, [str(node.get("text", "")), *attributes]))
    if "content" not in node:
        return "\n" if node.get("type") == "hardBreak" else text
    bullet = "- " if node.get("type") in ("listItem", "taskItem") else ""
    return f"{bullet}{text}{' ' * bool(text)}{_document_text(node['content']).rstrip()}\n"
