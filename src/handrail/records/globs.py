"""Path globs, with the syntax of .gitignore."""

import posixpath
import re
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def matches(globs: tuple[str, ...], path: str) -> bool:
    return bool(selects(globs, path))


def selects(globs: tuple[str, ...], path: str) -> bool | None:
    """False if a glob with `!` has the last word, and None if none matches."""
    # Normalised first, or `src/../x` would match `src/**`.
    return _compile(globs).check_file(posixpath.normpath(path)).include


def is_valid(glob: str) -> bool:
    if not glob.strip("!/ ") or glob.startswith("#"):  # pathspec would skip it in silence
        return False
    try:
        if "[" in glob or "\\" in glob:
            _compile((glob,))
    except (ValueError, re.error):
        return False
    return True


def escape(path: str) -> str:
    """The glob that matches this path and no other."""
    return re.sub(r"([\\*?\[\]!# ])", r"\\\1", path)


@lru_cache(maxsize=256)
def _compile(globs: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs)
