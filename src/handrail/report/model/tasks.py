"""What a run or a lane was asked to do."""

import re
from typing import Any

from handrail.records.tickets import is_ticket
from handrail.report.model.causes import shortened
from handrail.report.model.view import LaneView, RunView

_TITLE_CHARS = 100
_CLOSES = re.compile(r"(?mi)^(?:close|fixe|resolve)[sd]:? #([0-9]{1,12})\.?$")


def task_of(view: RunView, lane: LaneView | None) -> str | None:
    """The `task` of the lane's item or of the run. An issue has a title and a body instead."""
    item: Any = lane.item if lane else None
    if isinstance(item, dict):
        parts = [item["task"]] if item.get("task") else [item.get("title"), item.get("body")]
        if text := "\n\n".join(part for part in parts if isinstance(part, str)):
            return text
    task = view.start.inputs.get("task", item)
    return task if isinstance(task, str) else None


def closed_issues(item: Any, messages: str = "") -> list[int]:
    """A ticket's own, and those that the messages of a branch's commits close."""
    own = [item["closes"]] if is_ticket(item) and item.get("closes") else []
    return list(dict.fromkeys([*own, *map(int, _CLOSES.findall(messages))]))


def title_of(view: RunView, lane: LaneView | None = None) -> str | None:
    """The task's first line, redacted, to tell it from others in a list."""
    first = view.redactor.redact(task_of(view, lane) or "").strip().partition("\n")[0]
    is_news = first and not (lane and first == lane.key)
    return shortened(first, _TITLE_CHARS) if is_news else None
