"""The `tickets` filter. Stored runs name their lanes by it, so what it gives must not change."""

import re
import unicodedata
from typing import Any

_LONGEST_ID = 40


def tickets(written: list[Any]) -> list[dict[str, Any]]:
    """Each gets an `id`, a `task` and a `test`, which may be null."""
    found = [_ticket(each) for each in written]
    taken = {each["id"].casefold() for each in found if each["id"]}
    for ticket in found:
        if ticket["id"] is None:
            ticket["id"] = _unused(_slug(ticket["task"]), taken)
    return found


def _ticket(written: Any) -> dict[str, Any]:
    if isinstance(written, str):
        return {"id": None, "task": written, "test": None}
    # `gh issue list --json number,title,body` has these names.
    id = written.get("id") if written.get("number") is None else written["number"]
    task = written.get("task") or "\n\n".join(filter(None, (written["title"], written.get("body"))))
    return {"id": None if id is None else str(id), "task": task, "test": written.get("test")}


def _slug(task: str) -> str:
    """From its words and not its position, so that it survives a change to the list."""
    plain = unicodedata.normalize("NFKD", task[:200]).encode("ascii", "ignore").decode()
    words = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))
    if len(words) > _LONGEST_ID:
        words = words[: _LONGEST_ID + 1].rpartition("-")[0] or words[:_LONGEST_ID]
    return words or "ticket"


def _unused(id: str, taken: set[str]) -> str:
    candidate, number = id, 1
    while candidate in taken:
        number += 1
        candidate = f"{id}-{number}"
    taken.add(candidate)
    return candidate
