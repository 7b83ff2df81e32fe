"""The files outside the checkout that make an agent what it is: its program, script or module."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from handrail.records.specs import AgentSpec, Command

_SCRIPT = re.compile(r".*\.(?:py|(?:ba|z)?sh|[cm]?[jt]s|rb|pl|jar)")


class OwnFile(NamedTuple):
    name: str  # as it was written, so the same on each machine
    path: Path  # which need not exist
    is_code: bool


def own_files(agent: AgentSpec, others: Sequence[Command], folders: Sequence[str]) -> list[OwnFile]:
    """`others` are programs that serve it. A Python agent's module is sought in `folders` first."""
    found = [file for command in others for file in _named_by(_words(command.run))]
    found += _named_by([*_words(agent.run or ()), *agent.args])
    if agent.call:
        module = agent.call.partition(":")[0]
        found += _with_imports(module, [*map(Path, folders)]) or _installed(module)
    for script in [file.path for file in found if file.path.suffix == ".py" and not agent.call]:
        found += _with_imports(script.stem, [script.parent])
    return found


def _words(run: str | tuple[str, ...]) -> list[str]:
    if not isinstance(run, str):
        is_script = len(run) > 2 and run[1] == "-c"
        return [*run, *_words(run[2])] if is_script else list(run)
    lexer = shlex.shlex(run, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return [os.path.expanduser(os.path.expandvars(word)) for word in lexer]
    except ValueError:  # an open quote, as a here-document may hold
        return run.split()


def _named_by(words: list[str]) -> Iterator[OwnFile]:
    """A relative path is in the checkout, so the tree speaks for it."""
    if words and "/" not in words[0] and (program := shutil.which(words[0])):
        yield OwnFile(words[0], Path(program), is_code=True)
    for word in words:
        path = word.partition("=")[2] if word.startswith("-") else word
        if path.startswith("/"):
            yield OwnFile(
                path, Path(path), bool(_SCRIPT.fullmatch(path)) or os.access(path, os.X_OK)
            )


def _installed(module: str) -> list[OwnFile]:
    """Only its own package counts, and not all else that is installed beside it."""
    if module == "__main__" and (file := getattr(sys.modules[module], "__file__", None)):
        return [OwnFile(module, Path(file), is_code=True)]
    return _with_imports(module, [*map(Path, sys.path)], within=module.partition(".")[0])


def _with_imports(module: str, folders: list[Path], within: str | None = None) -> list[OwnFile]:
    """The module, and all that it imports from these folders. Nothing is run to find them."""
    found: dict[str, Path | None] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if not name or name in found or within not in (None, name.partition(".")[0]):
            continue
        ends = (name.replace(".", "/") + end for end in ("/__init__.py", ".py"))
        places = [folder / end for end in ends for folder in folders]
        found[name] = path = next(filter(os.path.isfile, places), None)
        waiting.append(parent := name.rpartition(".")[0])
        if path:
            package = name if path.stem == "__init__" else parent
            waiting += _imports(path, package, path.stat().st_ctime_ns)
    return [OwnFile(name, path, is_code=True) for name, path in found.items() if path]


@lru_cache(1024)
def _imports(path: Path, package: str, changed: int) -> list[str]:
    import ast
    from importlib.util import resolve_name

    names: list[str] = []
    with suppress(OSError, SyntaxError, ValueError, ImportError):  # the call will say what is wrong
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{base}.{alias.name}" for alias in node.names]
    return names
