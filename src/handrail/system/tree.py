"""Handrail's end of a supervisor: starting one, ending one, and ending those of a dead run."""

import errno
import fcntl
import marshal
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from handrail.records.failures import Failed, failure
from handrail.system import supervisor
from handrail.system.text import encode, readable

END_SECONDS = supervisor.INTERRUPT_SECONDS + supervisor.KILL_SECONDS + 3
# Imported, since a script would be compiled anew for every command.
_SUPERVISE = (
    *(sys.executable, "-I", "-S", "-c"),
    "import sys; sys.path.append(sys.argv[1]); import supervisor; supervisor.main()",
    os.path.dirname(supervisor.__file__),
)
_RECORD = ".process"
_LOADER_PATHS = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")  # some Pythons cannot start without


class Tree:
    """A program and all its descendants, under one supervisor. Always `close` it."""

    def __init__(
        self,
        program: str,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        stdin: IO[bytes] | int,
        folder: Path,
        hold: tuple[int, ...],
    ) -> None:
        self._name = argv[0]
        self.reported = False  # once closed: whether the exit code is the program's own
        job = _encode(program, argv, env)
        self.control, theirs = socket.socketpair()
        record, self._record = tempfile.mkstemp(_RECORD, dir=folder)
        try:
            fcntl.flock(record, fcntl.LOCK_EX)  # held for as long as the supervisor lives
            self.process = subprocess.Popen(
                [*_SUPERVISE, str(theirs.fileno())],
                cwd=cwd,
                env={name: os.environ[name] for name in _LOADER_PATHS if name in os.environ},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=(theirs.fileno(), record, *hold),
                start_new_session=True,
            )
            # Recorded before it is given its job, so that nothing ever runs unrecorded.
            os.write(record, f"{supervisor.identity(self.process.pid)}\n".encode())
            self.control.sendall(marshal.dumps((*job, record, hold)))
        except OSError as error:
            self.control.close()
            os.unlink(self._record)
            raise _cannot_start(self._name, error) from error
        finally:
            theirs.close()
            os.close(record)

    def hang_up(self) -> None:
        """Ask for the tree to be ended. `control` becomes readable when it has."""
        with suppress(OSError):
            self.control.shutdown(socket.SHUT_WR)

    def close(self, patience: float = END_SECONDS) -> int:
        """End what is left of the tree, and give the program's exit code."""
        self.hang_up()
        report = b""
        with self.control, suppress(OSError):
            self.control.settimeout(patience)
            report = self.control.recv(64)
        self.reported = bool(report)
        if not report:  # the supervisor was killed or stopped; unreaped, its pid is still ours
            supervisor.kill_family(self.process.pid)
            self.process.kill()
        self.process.wait()
        Path(self._record).unlink(missing_ok=True)
        word, _, number = report.partition(b" ")
        if word == b"errno":
            raise _cannot_start(self._name, OSError(int(number), os.strerror(int(number))))
        return int(number) if report else -signal.SIGKILL


def end_orphans(folder: Path) -> None:
    """Return once nothing started under `folder` is alive, and empty the folder."""
    for path in list(folder.glob(f"*{_RECORD}")):
        with suppress(FileNotFoundError), path.open("rb") as record:
            ids = readable(record.read()).split("\n")  # the supervisor, then its program
            alive = [line for line in ids if line and supervisor.identity(_pid(line)) == line]
            # While either lives, the session's id cannot have passed to a stranger.
            if alive and ids[0]:
                supervisor.kill_family(_pid(ids[0]))
            if ids[0] in alive:
                supervisor.send(_pid(ids[0]), signal.SIGKILL)
            fcntl.flock(record, fcntl.LOCK_EX)
    if folder.is_dir():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, exist_ok=True)


def missing_program(name: str, detail: str | None = None) -> Failed:
    hint = "install it, and check that it is executable and on PATH"
    if "/" in name:
        hint = "check that it exists and is executable; a relative path starts in the checkout"
    return Failed(
        failure("environment_error", "missing_program", program=name, hint=hint, detail=detail)
    )


def _pid(identity: str) -> int:
    first = identity.partition(" ")[0]
    return int(first) if first.isdecimal() else 0  # a power cut can leave anything in a record


def _encode(
    program: str, argv: Sequence[str], env: Mapping[str, str]
) -> tuple[bytes, list[bytes], dict[bytes, bytes]]:
    def raw(text: str) -> bytes:
        if "\0" in text:
            raise ValueError("an argument or variable holds a NUL character")
        return encode(text)

    try:
        if any(not name or "=" in name for name in env):
            raise ValueError("a variable's name is empty or holds '='")
        return raw(program), [*map(raw, argv)], {raw(k): raw(v) for k, v in env.items()}
    except ValueError as error:
        raise _bad_argument(argv[0], str(error)) from error


def _bad_argument(name: str, detail: str) -> Failed:
    hint = "pass long or binary values in a file"
    return Failed(failure("tool_error", "bad_argument", program=name, hint=hint, detail=detail))


def _cannot_start(name: str, error: OSError) -> Failed:
    if error.errno == errno.E2BIG:
        return _bad_argument(name, str(error))
    if error.errno in (errno.ENOENT, errno.EACCES, errno.ENOEXEC) and error.filename is None:
        return missing_program(name, f"{error.strerror}; if it is a script, check its #! line")
    hint = "check the working folder, and this machine's limits on processes, files and disk"
    return Failed(
        failure("environment_error", "startup_failed", program=name, hint=hint, detail=str(error))
    )
