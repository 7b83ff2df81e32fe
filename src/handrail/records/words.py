"""Wording that every layer needs."""

from collections.abc import Sequence


def a_few(names: Sequence[str], most: int = 8, *, of: int | None = None) -> str:
    """The first few, and how many more there are `of` all."""
    more = (of or len(names)) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more:,} more" if more else "")
