"""Making installed tools use a checkout, and not the user's own tree."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

from handrail.workspace.files import write_all

_POINTERS = ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json")
_SHEBANG_BYTES = 127


def pointed_at(work: Path, repo: Path, copied: Iterable[str]) -> dict[str, str]:
    """The variables for programs that run in `work`."""
    hook = work / ".git/handrail"
    code = Path(__file__).with_name("redirect.py").read_bytes()
    call = f"\n_redirect({str(repo)!a}, {str(work)!a})\n".encode()
    write_all(hook, {"redirect.py": code + call, "sitecustomize.py": code + call + b"_chain()\n"})
    env = {"PYTHONPATH": str(hook)}
    move = mover(repo, work)
    path = []
    for folder in os.get_exec_path():
        moved = os.fsdecode(move(os.fsencode(folder)))
        path.append(moved if os.path.isdir(moved) else folder)
    venvs = [work / name for name in (*copied, ".venv", "venv")]
    if venv := next((folder for folder in venvs if (folder / "pyvenv.cfg").exists()), None):
        env["VIRTUAL_ENV"] = str(venv)
        path.insert(0, str(venv / "bin"))
    if (work / "node_modules/.bin").is_dir():
        path.insert(0, str(work / "node_modules/.bin"))
    return env | {"PATH": os.pathsep.join(path)}


def mover(old: Path, new: Path) -> Callable[[bytes], bytes]:
    """Rewrites each mention of one folder into the other."""
    mention = re.compile(rb"(?<![\w.-])" + re.escape(bytes(old)) + rb"(?![^/\s'\":])")
    return lambda text: mention.sub(lambda _: bytes(new), text)


def relocate(venv: Path, original: Path, move: Callable[[bytes], bytes]) -> None:
    """Point a copied virtualenv's scripts and editable installs at its new place."""
    pointers = (path for name in _POINTERS for path in venv.glob(f"lib/*/site-packages/{name}"))
    itself = mover(original, venv)
    for path in (*venv.glob("bin/*"), *pointers):
        if path.is_file() and not path.is_symlink() and b"\0" not in (text := path.read_bytes()):
            moved = itself(text) if path.parent.name == "bin" else move(text)
            if moved != text:
                path.write_bytes(_runnable(moved, venv))


def _runnable(script: bytes, venv: Path) -> bytes:
    """A first line holds neither a space nor a long path, so those go through the shell."""
    first, _, rest = script.partition(b"\n")
    if not first.startswith(b"#!" + bytes(venv)):
        return script
    if len(first) <= _SHEBANG_BYTES and b" " not in bytes(venv):
        return script
    python = os.fsencode(shlex.quote(str(venv / "bin/python")))
    return b"#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n%s" % (python, rest)
