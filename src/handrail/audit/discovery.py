"""The folders that an audit gives one agent each.

A scope may hold other scopes, and then stands for the files that they leave over.
"""

import os
import posixpath
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from handrail.agents.static.source_files import is_source, is_supporting, join, walk
from handrail.audit.manifests import workspaces
from handrail.records.failures import HandrailError
from handrail.workspace.git import Git, split
from handrail.workspace.user_repo import find_repository

_STUB_BYTES = 1000  # an `__init__.py` this small is not worth an agent


def find_scopes(root: Path, globs: Sequence[str]) -> list[str]:
    """Sorted folders, relative to `root`, which is "." itself. Raises HandrailError for none."""
    if not root.is_dir():
        raise HandrailError(f"{root} is not a folder")
    tree = _tree(root)
    if globs:
        return sorted({_as_utf8(scope) for glob in globs for scope in _chosen(root, tree, glob)})
    files = [path for paths in tree.values() for path in paths]
    code = [path for path in files if is_source(path)]
    code = [path for path in code if not is_supporting(path)] or code
    scopes = (
        _members(root, tree, code)
        or _subfolders("packages", files)
        or _source_packages(root, ".", code)
    )
    if not scopes:
        raise HandrailError(
            f"nothing to audit in {root}: it has no workspace members, packages/ or source files."
            " Name folders with --scope GLOB, or the whole tree with --scope ."
        )
    return sorted(set(map(_as_utf8, scopes)))


def _tree(root: Path) -> dict[str, list[str]]:
    """The files of each folder. One with none below it is not in the snapshot, so is left out."""
    tree = dict(walk(root, _ignored(root)))
    filled = {str(above) for paths in tree.values() if paths for above in Path(paths[0]).parents}
    return {folder: paths for folder, paths in tree.items() if folder in filled}


def _ignored(root: Path) -> set[str]:
    """Ask git, lending it an empty repository where the folder has none."""
    git = Git.as_user(root)
    listing = ("ls-files", "-zoi", "--exclude-standard", "--directory", "-x", "node_modules")
    if find_repository(root):
        names = git(*listing)
    else:
        with tempfile.TemporaryDirectory() as empty:
            git("init", "-q", "--bare", "--template=", empty)
            names = git.using(dir=empty, work_tree=root.absolute())(*listing)
    return {os.fsdecode(name).rstrip("/") for name in split(names)}


def _chosen(root: Path, tree: Iterable[str], glob: str) -> set[str]:
    relative = os.path.relpath(glob, root) if os.path.isabs(glob) else glob
    if glob and (scopes := _matching(tree, [_as_utf8(relative)])):
        return scopes
    raise HandrailError(
        f"--scope {glob!r} matches no folder in {root}."
        " Empty, hidden, ignored and installed folders and symbolic links do not count"
    )


def _members(root: Path, tree: Iterable[str], code: list[str]) -> set[str]:
    scopes: set[str] = set()
    root_is_package = False
    for workspace in workspaces(root):
        found = _matching(tree, workspace.members)
        scopes |= {folder for folder in found if (root / folder / workspace.marker).is_file()}
        root_is_package |= workspace.root_is_package
    inside = tuple(f"{scope}/" for scope in scopes)
    if scopes and root_is_package and not all(path.startswith(inside) for path in code):
        scopes.add(".")
    return scopes


def _matching(folders: Iterable[str], globs: list[str]) -> set[str]:
    """Shell globs, which unlike those of .gitignore are anchored and match no descendants."""
    wanted = [parts for glob in globs if glob[:1] != "!" for parts in _spellings(glob)]
    excluded = [parts for glob in globs if glob[:1] == "!" for parts in _spellings(glob[1:])]
    return {
        folder
        for folder in folders
        if any(_matches(glob, _parts(_as_utf8(folder))) for glob in wanted)
        and not any(_matches(glob, _parts(_as_utf8(folder))) for glob in excluded)
    }


def _spellings(glob: str) -> list[list[str]]:
    if re.search(r"[!@+?*]\(", glob):
        raise HandrailError(f"the glob {glob!r} is not supported; name folders with --scope GLOB")
    if not (braces := re.search(r"\{([^{}]*)\}", glob)):
        return [_parts(glob)]
    before, after = glob[: braces.start()], glob[braces.end() :]
    return [parts for word in braces[1].split(",") for parts in _spellings(before + word + after)]


def _as_utf8(name: str) -> str:
    """Manifests and the log spell names in UTF-8, whatever the locale."""
    return os.fsencode(name).decode("utf-8", "surrogateescape")


def _parts(path: str) -> list[str]:
    path = unicodedata.normalize("NFC", posixpath.normpath(path))  # macOS may store é as two
    return [] if path == "." else path.split("/")


def _matches(glob: list[str], path: list[str]) -> bool:
    if not glob:
        return not path
    if glob[0] == "**":
        return any(_matches(glob[1:], path[at:]) for at in range(len(path) + 1))
    is_same = bool(path) and (path[0] == glob[0] or fnmatchcase(path[0], glob[0]))
    return is_same and _matches(glob[1:], path[1:])


def _subfolders(folder: str, files: list[str]) -> list[str]:
    prefix = "" if folder == "." else f"{folder}/"
    below = (path.removeprefix(prefix) for path in files if path.startswith(prefix))
    names = {path.partition("/")[0] for path in below if "/" in path}
    return [join(folder, name) for name in names]


def _source_packages(root: Path, folder: str, code: list[str]) -> list[str]:
    """Go down to where the code first divides, so that a lone package gets several agents."""
    children = _subfolders(folder, code)
    has_own_code = any(
        not path.endswith(("__init__.py", "__main__.py"))
        or (root / path).lstat().st_size > _STUB_BYTES
        for path in code
        if (posixpath.dirname(path) or ".") == folder
    )
    if len(children) == 1 and not has_own_code:
        scopes = _source_packages(root, children[0], code)
        return [folder] if len(scopes) == 1 and folder not in (".", "src") else scopes
    if not children or (len(children) == 1 and folder != "."):
        return [folder] if code else []
    if "src" in children:
        children.remove("src")
        children += _source_packages(root, "src", code)
    return [*children, folder] if has_own_code else children
