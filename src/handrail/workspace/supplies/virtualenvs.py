"""Telling a virtualenv, and making a copy of one work in its new place."""

import os
import re
import shlex
from collections.abc import Callable, Container, Iterable
from functools import cache
from pathlib import Path

from handrail.workspace.files import at, make_usable

_POINTERS = ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json")
_SHEBANG_BYTES = 125
# The second form is how installers name a Python whose path a first line cannot hold.
SHEBANG = re.compile(
    rb"#!(?:/bin/sh\n'''exec' ['\"]?)?(?P<python>/.+/(?:python|pypy)[\d.t]*)"
    rb"(?:['\"]? \"\$0\" \"\$@\"\n' ''')?\n"
)
# What venv, virtualenv and uv make, and where packages go.
_ITS_OWN = re.compile(
    rb"pyvenv\.cfg|\.gitignore|\.lock|CACHEDIR\.TAG|lib64|(?:.*/)?__pycache__/.*"
    rb"|(?:lib|lib64|include)/(?:python|pypy|site/).*"
    rb"|bin/(?:(?:python|pypy)[\d.tw]*|(?i:(?:de)?activate)(?:_this)?(?:\.\w+)?"
    rb"|pydoc\.bat|[^ -~]+thon)"
)


def is_venv(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg")


def site_folders(venv: Path) -> list[Path]:
    return list(venv.glob("lib/*/site-packages"))


def owns(venv: Path, files: Iterable[bytes]) -> bool:
    """Whether installing made all these files in it. Any other is the user's source."""
    others = {at(venv, path) for path in files if not _ITS_OWN.fullmatch(path)}
    for packages in site_folders(venv) if others else ():
        for record in packages.glob("*.dist-info/RECORD"):
            outside = re.findall(rb"(?m)^\.\./[^,]*", record.read_bytes())
            others -= {Path(os.path.normpath(at(packages, path))) for path in outside}
    scripts = (SHEBANG.match(start_of(path)) for path in others)
    return all(found and found["python"].startswith(bytes(venv / "bin")) for found in scripts)


@cache
def mover(old: Path, new: Path) -> Callable[[bytes], bytes]:
    """Rewrites each mention of one folder into the other."""
    mention = re.compile(rb"(?<![\w.-])" + re.escape(bytes(old)) + rb"(?![^/\s'\":])")
    return lambda text: mention.sub(lambda _: bytes(new), text)


def relocate(
    venv: Path, original: Path, move: Callable[[bytes], bytes], fresh: Container[Path]
) -> None:
    """Point a copied virtualenv's scripts and editable installs at its new place.

    Only in the `fresh` folders: the rest were done before.
    """
    itself = mover(original, venv)
    if venv / "bin" in fresh:
        for path in venv.glob("bin/*"):
            _rewrite(path, lambda text: run_by(venv, itself(text)))
    for packages in site_folders(venv):
        for path in (path for name in _POINTERS for path in packages.glob(name)):
            if path.parent in fresh:
                _rewrite(path, move)


def relocate_shims(folder: Path, move: Callable[[bytes], bytes]) -> None:
    """pnpm fills node_modules/.bin with scripts that name the project's folder."""
    for path in folder.iterdir():
        _rewrite(path, move)


def run_by(venv: Path, script: bytes) -> bytes:
    """The script for this virtualenv's Python, if it names any other."""
    if not (found := SHEBANG.match(script)):
        return script
    python, rest = bytes(venv / "bin/python"), script[found.end() :]
    if len(python) <= _SHEBANG_BYTES and b" " not in python:
        return b"#!%s\n%s" % (python, rest)
    quoted = os.fsencode(shlex.quote(os.fsdecode(python)))
    return b"#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n%s" % (quoted, rest)


def start_of(path: Path) -> bytes:
    """Nothing for a link or a folder."""
    if path.is_symlink() or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(1024)


def _rewrite(path: Path, change: Callable[[bytes], bytes]) -> None:
    is_text = (start := start_of(path)) and b"\0" not in start
    if is_text and (changed := change(text := path.read_bytes())) != text:
        make_usable(path)
        path.write_bytes(changed)
