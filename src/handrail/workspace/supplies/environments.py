"""Making installed tools use a checkout, and not the user's own tree."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from handrail.system.python_hook import unmeasured
from handrail.workspace.files import make_usable, write_all

_POINTERS = ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json")
_SHIELD = ".handrail-venv"
_SHEBANG_BYTES = 125
# What venv, virtualenv, uv and the packages installed by them put at a virtualenv's top.
_VENV_FOLDERS = ("bin", "lib", "lib64", "include", "share", "etc", "man", "__pycache__")
_VENV_ENTRIES = (*_VENV_FOLDERS, "pyvenv.cfg", ".gitignore", ".lock", "CACHEDIR.TAG")
_CARGO_FOLDERS = ("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")


def pointed_at(work: Path, repo: Path, copied: Iterable[str]) -> dict[str, str]:
    """The variables for programs that run in `work`."""
    hook = work / ".git/handrail"
    write_all(hook, {"sitecustomize.py": _redirection(work, repo, then="_chain()")})
    env = {"PYTHONPATH": str(hook)} | _own_build_folders(work)
    move = mover(repo, work)
    moved = ((os.fsdecode(move(os.fsencode(folder))), folder) for folder in os.get_exec_path())
    path = [new if os.path.isdir(new) else old for new, old in moved]
    own = [work / name for name in (*copied, ".venv", "venv", _SHIELD)]
    if (active := _active_venv()) and active.is_relative_to(repo):
        own.insert(0, work / active.relative_to(repo))  # of several, the one that the user chose
    venv = next(filter(is_venv, own), None)
    if not venv and active and _mentions(active, repo):
        # PYTHONPATH alone is lost to `python -I`, and to a command that sets its own.
        venv = hook / "venv"
        if not venv.exists():
            _overlay(active, venv, _redirection(work, repo))
    if venv:
        env["VIRTUAL_ENV"] = str(venv)
        env["UV_LINK_MODE"] = "copy"  # a hard link would share a writable file with uv's cache
        path.insert(0, str(venv / "bin"))
    if (work / "node_modules/.bin").is_dir():
        path.insert(0, str(work / "node_modules/.bin"))
    return env | {"PATH": os.pathsep.join(path)}


def _own_build_folders(work: Path) -> dict[str, str]:
    """Cargo goes by files' times, so with one folder for all it would test another lane's build."""
    home = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    for name in ("config.toml", "config"):
        with suppress(OSError):
            if re.search(rb"(?m)^[^#\n]*\b(?:target|build)-dir\b", (home / name).read_bytes()):
                return dict.fromkeys(_CARGO_FOLDERS, str(work / "target"))
    return {}


def shield(work: Path, repo: Path) -> None:
    """So that a `pip install` in setup lands in the checkout, and not in the user's virtualenv."""
    if (active := _active_venv()) and not os.path.lexists(work / _SHIELD):
        _overlay(active, work / _SHIELD, _redirection(work, repo))


def is_venv(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg")


def is_only_a_venv(folder: Path, ignored: Container[Path]) -> bool:
    """After `python -m venv .` the folder also holds the user's source."""
    return is_venv(folder) and all(
        entry.name in _VENV_ENTRIES or entry in ignored for entry in folder.iterdir()
    )


def _active_venv() -> Path | None:
    python = shutil.which("python") or shutil.which("python3")
    prefix = Path(python).absolute().parent.parent if python else None
    return prefix if prefix and is_venv(prefix) else None


def _pointers(venv: Path) -> list[Path]:
    return [path for name in _POINTERS for path in venv.glob(f"lib/*/site-packages/{name}")]


def _mentions(venv: Path, repo: Path) -> bool:
    texts = (path.read_bytes() for path in _pointers(venv) if path.is_file())
    named = (path for text in texts for path in re.findall(rb"/[^\n\0'\"]+", text))
    return any(Path(os.fsdecode(os.path.realpath(path))).is_relative_to(repo) for path in named)


def _redirection(work: Path, repo: Path, then: str = "") -> bytes:
    code = Path(__file__).with_name("redirect.py").read_text("utf-8")
    return unmeasured(f"{code}_redirect({str(repo)!a}, {str(work)!a})\n{then}", "handrail redirect")


def _overlay(original: Path, venv: Path, redirection: bytes) -> None:
    """A virtualenv that borrows the packages of another, and runs `redirection` as it starts."""
    write_all(venv, {"pyvenv.cfg": (original / "pyvenv.cfg").read_bytes(), ".gitignore": b"*\n"})
    for packages in original.glob("lib/*/site-packages"):
        start = f"import site; site.addsitedir({str(packages)!a}); import _handrail\n"
        contents = {"~handrail.pth": start.encode(), "_handrail.py": redirection}
        write_all(venv / packages.relative_to(original), contents)
    (venv / "bin").mkdir()
    for program in (original / "bin").iterdir():
        if _is_script(program):
            shutil.copy(program, venv / "bin")
        else:
            (venv / "bin" / program.name).symlink_to(program.resolve())
    relocate(venv, original, lambda text: text)


def _is_script(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return b"\0" not in file.read(512)


@cache
def mover(old: Path, new: Path) -> Callable[[bytes], bytes]:
    """Rewrites each mention of one folder into the other."""
    mention = re.compile(rb"(?<![\w.-])" + re.escape(bytes(old)) + rb"(?![^/\s'\":])")
    return lambda text: mention.sub(lambda _: bytes(new), text)


def relocate(
    venv: Path, original: Path, move: Callable[[bytes], bytes], fresh: Container[Path] | None = None
) -> None:
    """Point a copied virtualenv's scripts and editable installs at its new place.

    With `fresh`, only in those folders: the rest were done before.
    """
    itself = mover(original, venv)
    for path in (*venv.glob("bin/*"), *_pointers(venv)):
        if fresh is None or path.parent in fresh:
            script = path.parent.name == "bin"
            _rewrite(path, (lambda text: _runnable(itself(text), venv)) if script else move)


def relocate_shims(folder: Path, move: Callable[[bytes], bytes]) -> None:
    """pnpm fills node_modules/.bin with scripts that name the project's folder."""
    for path in folder.iterdir():
        _rewrite(path, move)


def _rewrite(path: Path, change: Callable[[bytes], bytes]) -> None:
    if _is_script(path) and (changed := change(text := path.read_bytes())) != text:
        make_usable(path)
        path.write_bytes(changed)


def _runnable(script: bytes, venv: Path) -> bytes:
    """A script for this virtualenv's Python, by whatever name it knew the original's."""
    first, _, rest = script.partition(b"\n")
    if not re.fullmatch(rb"#!/.+/bin/python[\d.]*", first):
        return script
    python = bytes(venv / "bin/python")
    if len(python) <= _SHEBANG_BYTES and b" " not in python:
        return b"#!%s\n%s" % (python, rest)
    quoted = os.fsencode(shlex.quote(os.fsdecode(python)))  # a first line cannot hold this path
    return b"#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n%s" % (quoted, rest)
