"""What an audit adds to its run's page."""

from typing import NamedTuple


class Cards(NamedTuple):
    html: str = ""
    refusal: str | None = None  # why it fails, though the run succeeded
