"""Stopping a template that would make too large a value, or loop for too long.

Work is counted and not timed, so that a replay stops at the same place.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextvars import ContextVar
from functools import wraps
from typing import Any

from jinja2.utils import Namespace

from handrail.records import limits

_CHARS_A_STEP = 16
_MOST_BITS = 4096
steps_left: ContextVar[int] = ContextVar("steps_left")
# These look at no more than each item of their input, and make no text.
_FREE = ("length", "count", "default", "d", "first", "last", "attr")
_SHALLOW = ("map", "select", "reject", "selectattr", "rejectattr", "items", "sum", "reverse")
_ITEM_BY_ITEM = ("sort", "unique", "min", "max", "groupby", "list", "batch", "slice", "join")
_WIDENS = ("center", "ljust", "rjust", "zfill", "batch", "slice", "to_bytes", "round")
# Of those that repeat an argument: how often, from the subject and the first argument.
_REPEATS: dict[str, Callable[[Any, Any], int]] = {
    "replace": lambda text, old: str(text).count(str(old)),
    "indent": lambda text, _: len(str(text).splitlines()),
    "expandtabs": lambda text, _: text.count("\t"),
    "translate": lambda text, _: len(text),
    "tojson": lambda value, _: weight(value) // _CHARS_A_STEP + 1,
    "join": lambda items, _: len(items),
}


def spend(steps: int) -> None:
    left = steps_left.get() - steps
    if left < 0:
        raise OverflowError(f"more work than the limit of {limits.TEMPLATE_STEPS:,} steps")
    steps_left.set(left)


def bound(size: float) -> None:
    if size > limits.TEMPLATE_CHARS:
        raise OverflowError(f"larger than the limit of {limits.TEMPLATE_CHARS:,} characters")


def make(size: int) -> None:
    """Before a value of this size is made."""
    bound(size)
    spend(size // _CHARS_A_STEP)


def weight(value: Any) -> int:
    """About its length as text. A part that it holds twice counts twice."""
    size, todo = 0, [value]
    while todo:
        value = todo.pop()
        if isinstance(value, str | bytes):
            size += len(value)
        elif isinstance(value, dict | list | tuple | range):
            size += 2 * len(value)
            spend(4 + len(value))
            todo += [*value, *value.values()] if isinstance(value, dict) else value
        elif isinstance(value, int):
            size += _bits(value.bit_length()) // 3
        elif isinstance(value, Namespace):
            raise TypeError("a namespace is not a value; read one of its fields")
        bound(size)
    return size


def paid_for(value: Any) -> Any:
    make(weight(value))
    return value


def scanned(value: Any) -> Any:
    """Of a value that is searched or compared."""
    if isinstance(value, str | bytes | list | tuple | range):
        spend(len(value) // _CHARS_A_STEP)
    return value


def iterated(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        spend(4)
        yield item


def before_operator(operator: str, left: Any, right: Any) -> None:
    if isinstance(left, int) and isinstance(right, int):
        bits = abs(left).bit_length()
        _bits(bits * right if operator == "**" else bits + right.bit_length())
    elif operator == "%" and isinstance(left, str):
        _before_formatting(left, right)
    elif operator == "*" and (isinstance(left, int) or isinstance(right, int)):
        times, value = (left, right) if isinstance(left, int) else (right, left)
        make(max(times, 0) * weight(value))
    elif isinstance(left, Sized):
        make(weight((left, right)))


def before_call(name: str, subject: Any, args: list[Any], options: Mapping[str, Any]) -> None:
    """Of a filter, or of a method of text or of a number."""
    given = [*args, *(options[key] for key in sorted(options, key=lambda key: key != "old"))]
    if name in ("format", "format_map"):
        _before_formatting(str(subject), given)
    size = weight((subject, given))
    if name in _WIDENS or name in _REPEATS:
        widest = max((v if isinstance(v, int) else weight(v) for v in given), default=0)
        repeats = _REPEATS[name](subject, given[0]) if given and name in _REPEATS else 1
        bound(size + repeats * widest * (1024 if name == "round" else 1))
    make(size)


def metered(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    first = int(hasattr(function, "jinja_pass_arg"))  # where the subject stands

    @wraps(function)
    def filter(*args: Any, **options: Any) -> Any:
        subject, rest = args[first], list(args[first + 1 :])
        if isinstance(subject, Iterator):
            subject = list(iterated(subject))
        if name in _SHALLOW or name in _ITEM_BY_ITEM:
            spend(len(subject) if isinstance(subject, Sized) else 1)
        if name in _SHALLOW:
            return function(*args[:first], subject, *rest, **options)
        before_call(name, subject, rest, options)
        return paid_for(function(*args[:first], subject, *rest, **options))

    return function if name in _FREE else filter


def _bits(bits: int) -> int:
    if bits > _MOST_BITS:
        raise OverflowError(f"a number larger than the limit of {_MOST_BITS:,} bits")
    return bits


def _before_formatting(text: str, values: Any) -> None:
    if re.search(r"%(\([^)]*\))?[-+ #.\d]*(\*|\d{4})|\{[^{}]*:[^{}]*(\{|\d{4})", text):
        raise OverflowError("a field wider than the limit of 999 characters")
    make(len(text) + (text.count("%") + text.count("{")) * (999 + weight(values)))
