"""Telling whether the code that decides is the very code that started a run."""

import hashlib
import os
from functools import cache
from pathlib import Path

_DECIDING = ("contract", "core", "evals", "proof", "records")


def core_fingerprint() -> str:
    return _fingerprint(_DECIDING)


@cache
def _fingerprint(layers: tuple[str, ...]) -> str:
    """By the files' sizes and times, as Python itself tells whether a module has changed."""
    package, seen = Path(__file__).parents[1], []
    for layer in layers:
        for folder, below, names in os.walk(package / layer):
            below[:] = [name for name in below if name != "__pycache__"]
            stats = ((name, os.stat(os.path.join(folder, name))) for name in names)
            seen += [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]
    return hashlib.sha256(repr(sorted(seen)).encode()).hexdigest()[:16]
