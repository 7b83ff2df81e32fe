"""Wording that every layer needs."""

from collections.abc import Sequence


def and_more(number: int, noun: str = "", form: str = "{}") -> list[str]:
    """The line that ends a list which was cut short, put in that `form`. None if it is whole."""
    nouns = noun and f" {noun}{'' if number == 1 else 's'}"
    return [form.format(f"... and {number:,} more{nouns}")] if number > 0 else []


def a_few(names: Sequence[str], most: int = 8, *, of: int | None = None) -> str:
    """The first few, and how many more there are `of` all."""
    more = (of or len(names)) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more:,} more" if more else "")
