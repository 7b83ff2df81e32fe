"""Handrail's version. It stands here since reading the package's metadata is slow."""

import re

VERSION = "0.2.0"


def version_numbers(version: str) -> list[int]:
    """Of any program, to be compared."""
    return [int(part) for part in re.findall(r"\d{1,9}", version)[:3]]
