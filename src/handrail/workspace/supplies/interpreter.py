"""The user's Python, and a thin virtualenv over it that takes whatever a checkout installs."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from handrail.system.environment import child_environment
from handrail.workspace.files import write_all
from handrail.workspace.supplies.virtualenvs import SHEBANG, is_venv, mover, run_by, start_of

_VERSION_FILES = (".python-version", ".tool-versions", "mise.toml", ".mise.toml")
_ASK = """
import sys; del sys.path[0]
import json, os, site
sites = [*site.getsitepackages(), site.getusersitepackages()]
print(json.dumps({
    "executable": sys.executable,
    "version": "%d.%d.%d" % sys.version_info[:3],
    "library": os.path.basename(os.path.dirname(os.__file__)),
    "sites": [entry for entry in sys.path if entry in sites],
    "user_base": site.getuserbase(),
}))
"""


class Interpreter(msgspec.Struct, frozen=True):
    executable: str
    version: str
    library: str  # its folder in lib/, such as python3.12
    sites: tuple[str, ...]  # where its packages are
    user_base: str

    @property
    def programs(self) -> Path:
        return Path(self.executable).parent

    @property
    def is_active(self) -> bool:
        """Whether the user has chosen it for this project, and not merely has it on PATH."""
        prefix = self.programs.parent
        return is_venv(prefix) or str(prefix) == os.environ.get("CONDA_PREFIX")


def users_python(repo: Path) -> Interpreter | None:
    """What `python` runs in their folder: a virtualenv, conda's, pyenv's or the system's."""
    # A version manager's shim goes by the nearest such file, and is slow, so it is asked once.
    files = (folder / name for folder in (repo, *repo.parents) for name in _VERSION_FILES)
    choice = next(filter(os.path.isfile, files), None)
    for program in filter(None, map(shutil.which, ("python", "python3"))):
        stamps = [os.lstat(path).st_ctime_ns for path in (program, choice) if path]
        env = tuple(child_environment({}).items())
        folder = choice.parent if choice else Path("/")
        if found := _asked(os.path.abspath(program), folder, env, *stamps):
            return found
    return None


@lru_cache(16)
def _asked(
    program: str, folder: Path, env: tuple[tuple[str, str], ...], *_stamps: int
) -> Interpreter | None:
    with suppress(OSError, msgspec.DecodeError):
        argv = [program, "-B", "-c", _ASK]
        said = subprocess.run(argv, cwd=folder, env=dict(env), input=b"", capture_output=True)
        return msgspec.json.decode(said.stdout.strip().rpartition(b"\n")[2], type=Interpreter)
    return None


def overlay(python: Interpreter, venv: Path) -> None:
    """It borrows their packages and scripts. No installer writes to or removes what is borrowed."""
    original, real = python.programs.parent, Path(python.executable).resolve()
    settings = f"home = {real.parent}\nversion = {python.version}\n".encode()
    if is_venv(original):
        settings = re.sub(rb"include-system.*\n?", b"", (original / "pyvenv.cfg").read_bytes())
    borrowing = "".join(f"import site; site.addsitedir({site!a})\n" for site in python.sites)
    contents = {
        "pyvenv.cfg": b"include-system-site-packages = false\n" + settings,
        ".gitignore": b"*\n",
        f"lib/{python.library}/site-packages/~borrowed.pth": borrowing.encode(),
    }
    write_all(venv, contents)
    (venv / "lib64").symlink_to("lib")
    (venv / "bin").mkdir()
    folders = (python.programs, Path(python.user_base, "bin"))
    stamps = [folder.stat().st_ctime_ns for folder in folders if folder.is_dir()]
    programs = {"python": real} | _programs(python, folders, os.environ.get("PATH"), *stamps)
    move = mover(original, venv) if is_venv(original) else bytes
    for name, program in programs.items():
        if isinstance(program, Path):
            (venv / "bin" / name).symlink_to(program)
        else:
            (venv / "bin" / name).write_bytes(run_by(venv, move(program)))
            (venv / "bin" / name).chmod(0o755)


@lru_cache(16)
def _programs(
    python: Interpreter, folders: tuple[Path, ...], *_stamps: object
) -> dict[str, bytes | Path]:
    """By name, the text of each of its scripts, and where its other programs are."""
    real, found = Path(python.executable).resolve(), dict[str, bytes | Path]()
    all_its_own = is_venv(python.programs.parent)
    for path in (path for folder in folders for path in folder.glob("*")):
        with suppress(OSError):
            start = start_of(path)
            if path.name.startswith(("python", "pypy")) and path.resolve() == real:
                found[path.name] = real
            elif (all_its_own and path.parent == python.programs) or _is_run_by(python, start):
                is_text = start and b"\0" not in start
                found.setdefault(path.name, path.read_bytes() if is_text else path.resolve())
    return {name: program for name, program in found.items() if not _is_hidden(name, folders)}


def _is_run_by(python: Interpreter, script: bytes) -> bool:
    if not (found := SHEBANG.match(script)):
        return False
    named = Path(os.fsdecode(found["python"]))
    return named.parent.samefile(python.programs) and named.samefile(python.executable)


def _is_hidden(name: str, folders: tuple[Path, ...]) -> bool:
    """Whether the user's PATH finds another program of that name first."""
    first = Path(shutil.which(name) or folders[0] / name).parent
    return first.name != "shims" and first.resolve() not in map(Path.resolve, folders)
