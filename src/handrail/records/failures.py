"""Failures that a run records, and errors that stop a command."""

import json
import re
from typing import Any, Literal

from msgspec import Struct, field

from handrail.records.limits import whole_words

FailureClass = Literal["format", "tool", "logic", "blocked"]
Kind = Literal[
    "validation_error",
    "tool_error",
    "eval_error",
    "policy_error",
    "contract_error",
    "environment_error",
    "budget_error",
]
CLASS_OF: dict[Kind, FailureClass] = {
    "validation_error": "format",
    "tool_error": "tool",
    "eval_error": "logic",
    "policy_error": "logic",
    "contract_error": "logic",
    "environment_error": "blocked",
    "budget_error": "blocked",
}
_BARE_VALUE = re.compile(r"[\w./:@\[\]+,*-]+")
_VALUE_CHARS = 200


class Failure(Struct, frozen=True, omit_defaults=True):
    class_: FailureClass = field(name="class")
    kind: Kind
    code: str
    message: str
    fields: dict[str, Any] = {}
    hint: str | None = None
    detail: str | None = None
    retry_at: float | None = None  # Unix time at which the provider says its limit ends


def failure(
    kind: Kind,
    code: str,
    /,
    *,
    hint: str | None = None,
    detail: str | None = None,
    retry_at: float | None = None,
    **fields: Any,
) -> Failure:
    """Build a failure whose message is `kind: code key=value`.

    A field named like the code stands in for it: `validation_error: missing_field=order_id`.
    """
    words = [] if code in fields else [code]
    words += [f"{key}={_one_word(value)}" for key, value in fields.items()]
    message = f"{kind}: {' '.join(words)}"
    return Failure(CLASS_OF[kind], kind, code, message, fields, hint, detail, retry_at)


def _one_word(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    if len(text) > _VALUE_CHARS:
        text = whole_words(text[:_VALUE_CHARS]) + "..."
    if _BARE_VALUE.fullmatch(text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


class Failed(Exception):
    """Carries a failure up to the code that records it."""

    def __init__(self, cause: Failure) -> None:
        super().__init__(cause.message)
        self.failure = cause


class Stopped(Exception):
    """Work was ended on request (Ctrl-C, cancel) before it had an outcome."""


class HandrailError(Exception):
    """A problem that the user can fix. The CLI prints it with no traceback."""

    exit_code = 2


def missing_extra(extra: str) -> str:
    return f'install the "{extra}" extra: in a Handrail checkout, pip install ".[{extra}]"'
