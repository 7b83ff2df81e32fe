"""Importing an agent's module into a process that outlives runs.

Python keeps one module for each name. So an edited module is imported again for the next run,
and a run whose names clash with what is already loaded is sent to a process of its own.
"""

import sys
import threading
from functools import lru_cache
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path

from handrail.agents.python import host
from handrail.system.disk import stamp

_importing = threading.RLock()
_added_folders: set[str] = set()  # to sys.path, by us
_ours: dict[str, tuple[str, object]] = {}  # the modules that agents imported from those folders
_seen: set[str] = set()  # every module that has been sorted into ours or the program's own


class NameTaken(Exception):
    """This process would give the agent another module than a new process would."""


@lru_cache(256)
def load(target: str, folders: tuple[str, ...], run: str) -> host.Function:
    """Once for each `run`, so that all of its calls get the same code."""
    with _importing:
        invalidate_caches()
        _seen.update(list(sys.modules))  # what the program imported is not ours to replace
        if any(stamp(file) != then for file, then in _ours.values()):
            _forget_ours()
        _refuse_clashes(target.partition(":")[0].partition(".")[0], folders)
        _added_folders.update(folder for folder in folders if folder not in sys.path)
        before = sys.dont_write_bytecode
        sys.dont_write_bytecode = True  # the folders are in the user's tree
        own_path = search_path()
        earlier = [path for path in sys.path if path in _added_folders and path not in folders]
        sys.path[:] = [*folders, *own_path]
        try:
            return host.load(target)
        finally:
            sys.dont_write_bytecode = before
            # Last from now on: the function may import more, but must not shadow our own imports.
            for folder in folders:
                sys.path.remove(folder)
            sys.path += [folder for folder in (*folders, *earlier) if folder not in sys.path]
            note_imports(folders)


def search_path() -> list[str]:
    """The program's own import path, without any run's folders."""
    return [path for path in sys.path if path not in _added_folders]


def note_imports(folders: tuple[str, ...]) -> None:
    """Remember the modules that an agent has just imported from its folders."""
    if len(sys.modules) == len(_seen):
        return
    with _importing:
        modules = dict(sys.modules)
        for name in modules.keys() - _seen:
            file = getattr(modules[name], "__file__", None)
            top = name.partition(".")[0]
            places = [Path(folder, end) for folder in folders for end in (top, f"{top}.py")]
            if file and top != "handrail" and any(map(Path(file).is_relative_to, places)):
                _ours[name] = (file, stamp(file))
        _seen.clear()
        _seen.update(modules)


def _forget_ours() -> None:
    """All of them, since one that was not edited may hold names from one that was."""
    for name in _ours:
        sys.modules.pop(name, None)
        _seen.discard(name)
    _ours.clear()


def _refuse_clashes(package: str, folders: tuple[str, ...]) -> None:
    for name in {package, *(name for name in _ours if "." not in name)} & sys.modules.keys():
        wanted = PathFinder.find_spec(name, folders)
        if wanted and wanted.origin != getattr(sys.modules[name], "__file__", None):
            raise NameTaken
        if not wanted and name == package and name in _ours:
            raise NameTaken  # it came from another run's folder
