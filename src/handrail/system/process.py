"""Running programs: bounded in time and output, and leaving no process behind."""

import os
import re
import select
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from handrail.records import limits
from handrail.records.failures import Stopped
from handrail.system.disk import full_disk
from handrail.system.sandbox import Sandbox, confine
from handrail.system.text import readable
from handrail.system.tree import END_SECONDS, Tree, end_orphans, missing_program

__all__ = ["STOP_POLL_SECONDS", "Child", "Finished", "Launcher", "end_orphans"]

EndedBy = Literal["exit", "timeout", "output_limit", "reader"]
STOP_POLL_SECONDS = 0.05  # an Event cannot be waited for together with anything else
_CHUNK = 64 * 1024
_CANNOT_RUN = {  # a shell's exit code, and what it says after the program's name
    126: "Permission denied|[Ii]s a directory",
    127: "(?:command )?not found|No such file or directory",
}


@dataclass(frozen=True)
class Finished:
    """Nothing in it is redacted. Long output keeps whole lines from its start and its end."""

    exit_code: int  # negative for a signal
    stdout: str
    stderr: str
    stdout_cut: bool
    ended_by: EndedBy
    supervisor_died: bool = False  # so the program was ended, and its own exit code is unknown
    full_disk: OSError | None = None  # it failed, and the disk had no room left
    matched: bool | None = None  # whether the whole output has `matches`; None unless it was cut

    def unless_machines_fault(self) -> "Finished":
        """For a caller that takes the exit code as a verdict. Raises Stopped or OSError."""
        if self.supervisor_died:
            raise Stopped
        if self.full_disk:
            raise self.full_disk
        return self

    @property
    def missing_program(self) -> str | None:
        """The program that a shell or `env` gave up on, if that is how this ended."""
        if not (words := _CANNOT_RUN.get(self.exit_code)):
            return None
        said = re.compile(rf"([^\s:'\u2018\u2019]+)['\u2019]?: (?:{words})$")
        lines = f"{self.stdout}\n{self.stderr}".splitlines()[-200:]
        return next((found[1] for line in lines[::-1] if (found := said.search(line[-500:]))), None)


@dataclass
class Child:
    """A running program, for two-way protocols."""

    stdin: IO[bytes]
    stdout: IO[bytes]
    stderr: Callable[[], str]
    exit_code: int | None = None


@dataclass(frozen=True)
class Launcher:
    folder: Path  # the run's private scratch folder
    stop: threading.Event  # when set, the process tree is ended and Stopped is raised
    hold: tuple[int, ...] = ()  # lock fds that stay open until the last descendant is dead
    tee: Callable[[bytes], None] | None = None  # gets all the stdout of `run`, as it comes

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | None,
        env: Mapping[str, str],
        timeout: float,
        stdin: bytes = b"",
        keep: int = limits.EVIDENCE_BYTES,
        on_line: Callable[[bytes], bool] | None = None,
        sandbox: Sandbox | None = None,
        finished: Callable[[], bool] | None = None,
        matches: str | None = None,
    ) -> Finished:
        """Run a program to its end, in `cwd` or else in an empty folder.

        `on_line` gets each line of stdout as it comes, without its newline, and ends the program
        by returning False. `finished` is polled, and ends a program that has done its work but
        stays alive.
        """
        with ExitStack() as stack:
            source: IO[bytes] | int = subprocess.DEVNULL
            if stdin:  # a file, unlike a pipe, cannot fill up and deadlock
                source = stack.enter_context(tempfile.TemporaryFile(dir=self._scratch()))
                source.write(stdin)
                source.seek(0)
            tree = self._launch(stack, argv, cwd, env, source, sandbox)
            out, err = _Spool(self.folder, stack, on_line, self.tee), _Spool(self.folder, stack)
            assert tree.process.stdout and tree.process.stderr
            spools = {tree.process.stdout.fileno(): out, tree.process.stderr.fileno(): err}
            exit_code, ended_by = _watch(
                tree, spools, timeout=timeout, stop=self.stop, finished=finished
            )
            stdout, stderr = out.text(keep), err.text(limits.EVIDENCE_BYTES)
            matched = None
            if matches is not None and (out.size > keep or err.size > limits.EVIDENCE_BYTES):
                whole = (each.text(each.size).strip("\n") for each in (out, err))
                matched = bool(re.search(matches, "\n".join(filter(None, whole)), re.MULTILINE))
            return Finished(
                exit_code,
                stdout,
                stderr,
                stdout_cut=out.size > keep,
                ended_by=ended_by,
                supervisor_died=ended_by == "exit" and not tree.reported,
                full_disk=full_disk(cwd or self.folder) if exit_code else None,
                matched=matched,
            )

    @contextmanager
    def start(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | None,
        env: Mapping[str, str],
        sandbox: Sandbox | None = None,
    ) -> Iterator[Child]:
        """Start a program; leaving the block ends its whole tree.

        A stop ends it too, so that a blocked read returns, and leaving then raises Stopped.
        """
        from concurrent.futures import ThreadPoolExecutor

        with ExitStack() as stack:
            tree = self._launch(stack, argv, cwd, env, subprocess.PIPE, sandbox)
            process, err = tree.process, _Spool(self.folder, stack)
            assert process.stdin and process.stdout and process.stderr
            spools = {process.stderr.fileno(): err}
            child = Child(process.stdin, process.stdout, lambda: err.text(limits.EVIDENCE_BYTES))
            leaving = threading.Event()

            def watch() -> None:
                child.exit_code, _ = _watch(
                    tree, spools, timeout=float("inf"), stop=self.stop, finished=leaving.is_set
                )

            watching = stack.enter_context(ThreadPoolExecutor(1)).submit(watch)
            try:
                yield child
            finally:
                leaving.set()
                tree.hang_up()
                watching.exception()
                stderr = child.stderr()
                child.stderr = lambda: stderr
                watching.result()

    @contextmanager
    def temp_dir(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._scratch(), ignore_cleanup_errors=True) as name:
            yield Path(name).resolve()

    def _scratch(self) -> Path:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.folder

    def _launch(
        self,
        stack: ExitStack,
        argv: Sequence[str],
        cwd: Path | None,
        env: Mapping[str, str],
        stdin: IO[bytes] | int,
        sandbox: Sandbox | None,
    ) -> Tree:
        if self.stop.is_set():
            raise Stopped
        cwd = cwd.absolute() if cwd else stack.enter_context(self.temp_dir())
        env = {**env, "PWD": str(cwd)}
        program = _find_program(argv[0], cwd, env)
        if sandbox:
            argv = confine(sandbox, [program, *argv[1:]], cwd, env)
            program = argv[0]
        folder = self._scratch()
        tree = Tree(program, argv, cwd=cwd, env=env, stdin=stdin, folder=folder, hold=self.hold)
        for pipe in (tree.process.stdin, tree.process.stdout, tree.process.stderr):
            if pipe:
                stack.callback(_close, pipe)
        return tree


def _close(pipe: IO[bytes]) -> None:
    with suppress(BrokenPipeError):
        pipe.close()


def _find_program(name: str, cwd: Path, env: Mapping[str, str]) -> str:
    """Look as the child would: on its PATH, from its folder."""
    for folder in [""] if "/" in name else os.get_exec_path(env):
        if found := shutil.which(os.path.join(cwd, folder, name)):
            return found
    raise missing_program(name)


class _Spool:
    """One output stream. Past a small size it lives in a file that has no name."""

    def __init__(
        self,
        folder: Path,
        stack: ExitStack,
        on_line: Callable[[bytes], bool] | None = None,
        tee: Callable[[bytes], None] | None = None,
    ) -> None:
        file = tempfile.SpooledTemporaryFile(_CHUNK, dir=str(folder))  # noqa: SIM115
        self._file = stack.enter_context(file)
        self._lock = threading.Lock()
        self._on_line, self._tee = on_line, tee
        self._line = bytearray()
        self.size = 0
        self.verdict: EndedBy | None = None  # why the program must be ended

    def read(self, fd: int) -> bool:
        """Take one chunk. False at the end of the stream."""
        if chunk := os.read(fd, _CHUNK):
            self._add(chunk)
        return bool(chunk)

    def drain(self, fd: int) -> None:
        os.set_blocking(fd, False)  # a process that we could not reach may still hold the pipe
        with suppress(BlockingIOError):
            while not self.verdict and self.read(fd):
                pass
        self._end_line()

    def _add(self, chunk: bytes) -> None:
        if self.size <= limits.OUTPUT_BYTES:
            with self._lock:
                self._file.seek(self.size)
                self.size += self._file.write(chunk)
            if self._tee:
                self._tee(chunk)
        if self._on_line and not self.verdict:
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                self._line += end
                self._end_line()
            self._line += rest
        if self.size > limits.OUTPUT_BYTES or len(self._line) > limits.LINE_BYTES:
            self.verdict = self.verdict or "output_limit"

    def _end_line(self) -> None:
        line, self._line = self._line, bytearray()
        if self._on_line and line and not self.verdict and self._on_line(bytes(line)) is False:
            self.verdict = "reader"

    def text(self, keep: int) -> str:
        with self._lock:
            self._file.seek(0)
            if self.size <= keep:
                return readable(self._file.read())
            # Whole lines only: half a secret would get past the redactor.
            head = self._file.read(keep // 2)
            head = head[: head.rfind(b"\n") + 1]
            self._file.seek(self.size - keep // 2)
            tail = self._file.read().partition(b"\n")[2]
            note = b"[... %d bytes cut ...]\n" % (self.size - len(head) - len(tail))
            return readable(head + note + tail)


def _watch(
    tree: Tree,
    spools: dict[int, _Spool],
    *,
    timeout: float,
    stop: threading.Event,
    finished: Callable[[], bool] | None,
) -> tuple[int, EndedBy]:
    """Collect output until the whole tree is dead, and end the tree when there is cause."""
    control, poll = tree.control.fileno(), select.poll()
    for fd in (control, *spools):
        poll.register(fd, select.POLLIN)
    deadline, patience = time.monotonic() + timeout, END_SECONDS
    cause: str | None = None

    def verdict() -> EndedBy | None:
        return next((spool.verdict for spool in spools.values() if spool.verdict), None)

    def cause_to_end(late: bool) -> str | None:
        if stop.is_set():
            return "stop"
        if finished and finished():
            return "finished"
        return verdict() or ("timeout" if late else None)

    try:
        while True:
            wait = max(0.0, min(STOP_POLL_SECONDS, deadline - time.monotonic()))
            ready = dict(poll.poll(wait * 1000))
            if control in ready:
                break
            for fd in ready:
                if not spools[fd].read(fd):
                    poll.unregister(fd)
            late = time.monotonic() >= deadline
            if cause and late:
                patience = 0
                break
            if not cause and (cause := cause_to_end(late)):
                tree.hang_up()
                deadline = time.monotonic() + END_SECONDS
    finally:
        exit_code = tree.close(patience)
    if cause == "stop":
        raise Stopped
    for fd, spool in spools.items():
        spool.drain(fd)
    return exit_code, "timeout" if cause == "timeout" else verdict() or "exit"
