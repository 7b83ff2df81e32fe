"""Which files of a tree are a project's own source code, for the audit."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path

# What lizard can measure, but for suffixes that mostly mean something else.
MEASURED = re.compile(
    r".+\.(py|[cm]?[jt]s|[jt]sx|vue|svelte|go|rs|java|kt|scala|groovy|cs|fs|[ch]|cc|hh|[ch]pp|cxx"
    r"|mm?|swift|dart|rb|php|p[lm]|lua|[rR]|erl|zig|sol|gd|f90)"
)
_UNMEASURED = re.compile(r".+\.(sh|exs?|hs|ml|clj[cs]?|elm|jl|nim|ps1|sql|tf)")
_INSTALLED = {"node_modules", "bower_components", "site-packages", "dist-packages", "__pycache__"}
_COPIED = re.compile(r"(^|/)(_?vendor(ed)?|third[_-]?party|dist)/|^(build|coverage|target)/")
_SUPPORTING = re.compile(
    r"(^|/)(tests?|__tests__|\w+_tests?|testdata|e2e|fixtures|__mocks__|docs?|examples?"
    r"|bench(es|marks?)?)/|^(spec|scripts)/|(^|/)(test_[^/]*|conftest\.py|noxfile\.py)$"
    r"|[._](tests?|spec|config|conf)\.[jt]sx?$|\.config\.\w+$|_(test|spec)\.\w+$"
    r"|^(setup\.py|manage\.py|build\.rs)$"
)


def walk(root: Path, skip: Collection[str] = ()) -> Iterator[tuple[str, list[str]]]:
    """Each folder below `root`, itself (".") first, with its files. Links are not followed."""
    for at, folders, files in os.walk(root):
        here = Path(at).relative_to(root).as_posix()
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".")
            and name not in _INSTALLED
            and join(here, name) not in skip
            and not any(os.path.exists(f"{at}/{name}/{f}") for f in ("pyvenv.cfg", "conda-meta"))
        ]
        paths = (join(here, name) for name in sorted(files) if not name.startswith("."))
        yield here, [path for path in paths if path not in skip]


def join(folder: str, name: str) -> str:
    return posixpath.normpath(f"{folder}/{name}")


def is_code(path: str) -> bool:
    return bool(MEASURED.fullmatch(path) or _UNMEASURED.fullmatch(path))


def is_source(path: str) -> bool:
    """Code that the project wrote: not vendored, nor the output of a build."""
    return is_code(path) and not _COPIED.search(path)


def is_supporting(path: str) -> bool:
    """Tests, examples and build settings."""
    return bool(_SUPPORTING.search(path))
