"""Confining a program with bubblewrap: a read-only machine, with no homes and no network."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from handrail.records.failures import Failed, failure
from handrail.system.text import readable

_ISOLATE = (
    *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
_PRIVATE = ("/home", "/root", "/run", "/tmp", "/var/tmp")
# What a folder of programs needs from beside it. Never its whole parent: ~/.cargo holds a login.
_BESIDE = {
    "bin": ("lib", "lib64", "libexec", "include", "pyvenv.cfg"),
    "shims": ("bin", "libexec", "plugins", "installs", "versions", "version"),
    ".bin": ("",),  # node_modules
}


@dataclass(frozen=True)
class Sandbox:
    """The working folder is always writable. A whole home is never made readable."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    network: bool = False


def sandbox_problem() -> str | None:
    """Why there can be no sandbox here, or None."""
    program = shutil.which("bwrap")
    return _probe(program) if program else "bubblewrap (bwrap) is not installed"


@cache
def _probe(program: str) -> str | None:
    argv = [program, *_ISOLATE, "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(argv, env={}, input=b"", capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start: {error}"
    said = readable(done.stderr).strip()
    return f"bubblewrap does not work here: {said}" if done.returncode else None


def confine(sandbox: Sandbox, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
    """The command line that runs `argv`, whose program is an absolute path, in the sandbox."""
    if problem := sandbox_problem():
        hint = "install bubblewrap and allow user namespaces (Linux only), or remove `sandbox`"
        raise Failed(failure("environment_error", "sandbox_unavailable", hint=hint, detail=problem))
    homes = (os.path.expanduser("~"), env.get("HOME", "/"))
    private = {Path(name).resolve() for name in (*_PRIVATE, *homes) if os.path.isdir(name)}
    private.discard(Path("/"))
    writable = [cwd, *sandbox.writable]
    wanted = {*sandbox.readable, *_program_files(argv[0], os.get_exec_path(env))}
    if sandbox.network:
        wanted.add(Path("/etc/resolv.conf"))  # often a link into /run

    command = [os.path.abspath(shutil.which("bwrap") or "bwrap"), *_ISOLATE]
    command += ["--share-net"] if sandbox.network else []
    for folder in sorted(private):
        command += ["--tmpfs", str(folder)]
    shown: list[Path] = []
    for path in _both_names(wanted):
        if _under(path, private) and path.resolve() not in private and not _under(path, shown):
            command += ["--ro-bind-try", str(path), str(path)]
            shown.append(path)
    for path in _both_names(writable):
        if path == path.resolve() or (_under(path, private) and not _under(path, shown)):
            command += ["--bind", str(path), str(path)]
    if "TMPDIR" in env and Path(env["TMPDIR"]) not in writable:
        command += ["--setenv", "TMPDIR", "/tmp"]
    return [*command, "--chdir", str(cwd), "--", *argv]


def python_files() -> tuple[Path, ...]:
    """What this interpreter needs in order to run in a sandbox."""
    return tuple(_program_files(sys.executable, [os.path.join(sys.base_prefix, "bin")]))


def _under(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _both_names(paths: Iterable[Path]) -> list[Path]:
    """Each path as written and with its links followed, parents first."""
    names = (name(path) for path in paths for name in (os.path.abspath, os.path.realpath))
    return sorted({Path(name) for name in names if os.path.exists(name)})


def _program_files(program: str, search_path: Iterable[str]) -> set[Path]:
    """The program and the folders on PATH, with their libraries and what their links lead to."""
    found: set[Path] = set()
    waiting = [Path(program), *(Path(name) for name in search_path if os.path.isabs(name))]
    while waiting:
        path = Path(os.path.normpath(waiting.pop()))
        if path in found or path.parts[1:2] in (("usr",), ("bin",), ("sbin",)):
            continue
        found.add(path)
        with suppress(OSError):
            if path.is_symlink():
                waiting.append(path.parent / path.readlink())
            if path.is_dir():
                found.update(path.parent / name for name in _BESIDE.get(path.name, ()))
                waiting += [entry for entry in path.iterdir() if entry.is_symlink()]
            elif path.parent.name in _BESIDE:
                waiting.append(path.parent)
    return found
