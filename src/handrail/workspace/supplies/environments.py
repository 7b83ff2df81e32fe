"""The variables that make programs use a checkout, and leave what the user has installed alone.

Every checkout has a virtualenv of its own first on PATH: the project's, if that was copied or set
up, or else a thin one over the user's Python. So that is where any installer puts things. Each
Python also runs `redirect.py` as it starts, which makes it import the project from the checkout.
"""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from handrail.system.manifests import is_the_projects_own
from handrail.system.python_hook import unmeasured
from handrail.system.text import decode
from handrail.workspace.files import remove, write_all
from handrail.workspace.supplies.interpreter import overlay, users_python
from handrail.workspace.supplies.virtualenvs import is_venv, mover, site_folders

LASTING_VENV = ".handrail-venv"  # the thin one, where what it takes must outlast one use
_OURS = ".git/handrail"  # no part of the tree, and removed after each use
_PYTHON_MANIFESTS = (b"/pyproject.toml", b"/setup.py", b"/setup.cfg")
_NEVER_INSTALLED = (b"test", b"tests", b"docs", b"setup.py", b"conftest.py")
_CARGO_FOLDERS = ("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")
_SITECUSTOMIZE = "import _handrail; _handrail.divert_pip(); _handrail.redirect(); _handrail.chain()"
# uv looks past any virtualenv if it is told to, as it is in many a CI script.
_UV = """#!/bin/sh
case " $* " in *" pip "*)
    unset UV_PYTHON; export UV_SYSTEM_PYTHON=0
    for word; do shift; [ "$word" = --system ] || set -- "$@" "$word"; done
esac
exec %s "$@"
"""


def pointed_at(
    work: Path, repo: Path, copied: Iterable[str], files: Collection[bytes]
) -> dict[str, str]:
    """The variables for programs that run in `work`, which holds these files."""
    ours, move = work / _OURS, mover(repo, work)
    moved = ((os.fsdecode(move(os.fsencode(folder))), folder) for folder in os.get_exec_path())
    path = [new if os.path.isdir(new) else old for new, old in moved]
    env = _own_build_folders(work) | {
        "PYTHONPATH": str(ours / "hook"),
        "POETRY_VIRTUALENVS_CREATE": "true",  # where none is active; its settings may forbid it
        "POETRY_VIRTUALENVS_OPTIONS_SYSTEM_SITE_PACKAGES": "true",
        "UV_LINK_MODE": "copy",  # a hard link would share a writable file with uv's cache
    }
    python = users_python(repo)
    own = [work / name for name in (*copied, ".venv", "venv")]
    if python and python.programs.is_relative_to(repo):  # of several, the one that the user chose
        own.insert(0, work / python.programs.parent.relative_to(repo))
    venv = next((each for each in own if is_venv(each) and site_folders(each)), None)
    # An active virtualenv binds Poetry, which otherwise looks for a Python that suits the project.
    is_active = bool(venv or (python and python.is_active))
    if not venv and python:
        venv = work / LASTING_VENV if is_venv(work / LASTING_VENV) else ours / "venv"
        is_active = is_active or _has_packages(venv)
        if not venv.exists():
            _thin_venv(venv, work, repo)
    if venv:
        path.insert(0, str(venv / "bin"))
        env |= {"VIRTUAL_ENV": str(venv)} if is_active else {}
    if (work / "node_modules/.bin").is_dir():
        path.insert(0, str(work / "node_modules/.bin"))
    path = [*_guarded_uv(ours / "bin", path), *path]
    _write_hook(work, repo, files, spare=(venv or ours) / "diverted")
    return env | {"PATH": os.pathsep.join(path)}


def activated_for(folder: Path, work: Path, env: dict[str, str]) -> dict[str, str]:
    """With the virtualenv of that part of the project active, or else the checkout's."""
    parts = (each for each in (folder, *folder.parents) if work in each.parents)
    nearest = (each / name for each in parts for name in (".venv", "venv"))
    if venv := next(filter(is_venv, nearest), None):
        return env | {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin{os.pathsep}{env['PATH']}"}
    return {"VIRTUAL_ENV": str(work / LASTING_VENV)} | env


def make_lasting_venv(work: Path, repo: Path) -> None:
    remove(work / LASTING_VENV)
    _thin_venv(work / LASTING_VENV, work, repo)


def hook_into(packages: Path, work: Path) -> None:
    """PYTHONPATH alone is lost to `python -I`, and to a command that sets its own."""
    lines = bytes(work / _OURS / "hook") + b"\nimport _handrail; _handrail.redirect()\n"
    remove(packages / "~handrail.pth")
    write_all(packages, {"~handrail.pth": lines})


def _has_packages(venv: Path) -> bool:
    return any(venv.glob("lib/*/site-packages/*.dist-info"))


def _thin_venv(venv: Path, work: Path, repo: Path) -> None:
    if python := users_python(repo):
        overlay(python, venv)
        hook_into(site_folders(venv)[0], work)


def _write_hook(work: Path, repo: Path, files: Collection[bytes], spare: Path) -> None:
    code = Path(__file__).with_name("redirect.py").read_text("utf-8")
    facts = {"REPO": str(repo), "CHECKOUT": str(work), "SPARE": str(spare)}
    code += f"globals().update({facts!a}, ROOTS={_import_roots(frozenset(files))!a})"
    modules = {"_handrail.py": code, "sitecustomize.py": _SITECUSTOMIZE}
    hook = {name: unmeasured(source, "handrail redirect") for name, source in modules.items()}
    write_all(work / _OURS / "hook", hook)


@lru_cache(2)  # most steps add no file, and a large tree takes a while
def _import_roots(files: frozenset[bytes]) -> dict[str, str]:
    """Each package and module that the project could install, with the folder that holds it."""
    nested = (path for path in files if path.endswith(_PYTHON_MANIFESTS))
    projects = {
        b"",
        *(os.path.dirname(path) for path in nested if is_the_projects_own(decode(path))),
    }
    roots = projects | {os.path.join(each, b"src") for each in projects}
    modules = (path.removesuffix(b"/__init__.py") for path in files if path.endswith(b".py"))
    found = [parts for path in modules if (parts := path.rpartition(b"/"))[0] in roots]
    return {
        os.fsdecode(name): os.fsdecode(root)
        for root, _, name in sorted(found, key=lambda parts: (-len(parts[0]), parts))
        if name not in _NEVER_INSTALLED
    }


def _guarded_uv(folder: Path, path: list[str]) -> list[str]:
    """The folder for PATH, if there is a uv to guard."""
    if not (uv := shutil.which("uv", path=os.pathsep.join(path))):
        return []
    write_all(folder, {"uv": os.fsencode(_UV % shlex.quote(uv))})
    (folder / "uv").chmod(0o755)
    return [str(folder)]


def _own_build_folders(work: Path) -> dict[str, str]:
    """Cargo goes by files' times, so with one folder for all it would test another lane's build."""
    home = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    for name in ("config.toml", "config"):
        with suppress(OSError):
            if re.search(rb"(?m)^[^#\n]*\b(?:target|build)-dir\b", (home / name).read_bytes()):
                return dict.fromkeys(_CARGO_FOLDERS, str(work / "target"))
    return {}
