"""Paths from the audited root, which is "." itself, and the shell globs that pick folders."""

import posixpath
import re
import unicodedata
from collections.abc import Collection, Container, Iterable, Iterator
from fnmatch import fnmatchcase

SPELLINGS = 256  # of one glob, once its braces are expanded
_BRACES = re.compile(r"\{([^{}]*)\}")


def parent(path: str) -> str:
    return path.rpartition("/")[0] or "."


def above(path: str) -> Iterator[str]:
    """The folders that hold a path, from the nearest to the root."""
    while path != ".":
        path = parent(path)
        yield path


def nearest(path: str, folders: Container[str]) -> str | None:
    return next((folder for folder in above(path) if folder in folders), None)


def below(folder: str | None, path: str) -> str:
    """A path as it reads from a folder that holds it."""
    return path if folder in (None, ".") else path.removeprefix(f"{folder}/")


def holders(paths: Iterable[str]) -> set[str]:
    """Every folder that has one of these paths somewhere below it."""
    parents = set(map(parent, paths))
    return parents | {folder for each in parents for folder in above(each)}


def outermost(paths: Iterable[str], shared: Container[str]) -> list[str]:
    """Each path's largest enclosing folder that is not `shared`, or else the path itself."""
    found = set()
    for path in paths:
        while parent(path) not in shared and parent(path) != ".":
            path = parent(path)
        found.add(path)
    return sorted(found)


def unsupported(glob: str) -> str | None:
    if re.search(r"[!@+?*]\(", glob):
        return f"the glob {glob[:100]!r} is not supported"
    if glob.count("{") > SPELLINGS or len(_spellings(glob)) > SPELLINGS:
        return f"the braces of the glob {glob[:100]!r} spell more than {SPELLINGS} globs"
    return None


def matching(folders: Collection[str], globs: Collection[str]) -> set[str]:
    """Shell globs, which unlike those of .gitignore are anchored and match no descendants."""
    wanted = _any_of(folders, [glob for glob in globs if glob[:1] != "!"])
    return wanted - _any_of(wanted, [glob[1:] for glob in globs if glob[:1] == "!"])


def _any_of(folders: Collection[str], globs: list[str]) -> set[str]:
    spelled = {_parts(spelling) for glob in globs for spelling in _spellings(glob)}
    wild = [parts for parts in spelled if re.search(r"[*?\[]", "".join(parts))]
    return {
        folder
        for folder in folders
        if (path := _parts(folder)) in spelled or any(_matches(glob, path) for glob in wild)
    }


def _spellings(glob: str) -> list[str]:
    """It stops once there are more than `SPELLINGS`."""
    done: list[str] = []
    waiting = [glob]
    while waiting and len(done) + len(waiting) <= SPELLINGS:
        if braces := _BRACES.search(glob := waiting.pop()):
            before, after = glob[: braces.start()], glob[braces.end() :]
            waiting += [before + word + after for word in braces[1].split(",", SPELLINGS)]
        else:
            done.append(glob)
    return done + waiting


def _parts(path: str) -> tuple[str, ...]:
    path = unicodedata.normalize("NFC", posixpath.normpath(path))  # macOS may store é as two
    return () if path == "." else tuple(path.split("/"))


def _matches(glob: tuple[str, ...], path: tuple[str, ...]) -> bool:
    matched = {0}  # how many of the path's names the glob so far can stand for
    for part in glob:
        if part == "**":
            matched = set(range(min(matched), len(path) + 1))
        else:
            names = ((at, path[at]) for at in matched if at < len(path))
            matched = {at + 1 for at, name in names if name == part or fnmatchcase(name, part)}
        if not matched:
            return False
    return len(path) in matched
