"""Telling the model's answer from the notices that an agent's program puts among its words.

Copilot CLI sends each notice, and even a failed call, as one more piece of the model's message.
"""

import json
import re
from collections.abc import Sequence
from itertools import dropwhile, groupby

_LABEL = re.compile(r"(Info|Warning|Error): ")
_STATUS = re.compile(r'"status"\s*:\s*"(success|partial|failed|needs_input)"')


def answer_in(pieces: Sequence[str]) -> str:
    """The last words that no notice breaks. After a retry, those before it are stale."""
    whole = "".join(dropwhile(_is_notice, pieces))
    if _is_json(whole):  # what looked like a notice was in one of its strings
        return whole
    runs = ["".join(run) for is_notice, run in groupby(pieces, _is_notice) if not is_notice]
    return runs[-1] if runs else ""


def error_in(pieces: Sequence[str]) -> str | None:
    """The error with which the program ended the message, if it did."""
    last = pieces[-1] if pieces else ""
    is_error = _is_notice(last) and last.startswith("Error")
    return last if is_error and not answer_in(pieces).endswith(last) else None


def _is_notice(piece: str) -> bool:
    return bool(_LABEL.match(piece)) and not _STATUS.search(piece)


def _is_json(text: str) -> bool:
    try:
        json.loads(text.strip().strip("`").removeprefix("json"))
    except (ValueError, RecursionError):
        return False
    return True
