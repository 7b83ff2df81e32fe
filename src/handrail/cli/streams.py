"""Standard streams that outlast their reader, so that a closed terminal or pipe changes nothing."""

import errno
import io
import os
import sys
from typing import Any, TextIO

_READER_GONE = (errno.EPIPE, errno.EIO, errno.EBADF, errno.ENXIO)  # a full disk is still an error


class _Output(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in _READER_GONE:
                raise
            silence(self.fileno())
            return len(data)


def silence(fd: int) -> None:
    """Point the descriptor at /dev/null."""
    if (nothing := os.open(os.devnull, os.O_RDWR)) != fd:
        os.dup2(nothing, fd)
        os.close(nothing)


def prepare(*, endless: bool) -> None:
    """An `endless` command only prints, so it must hear that its reader has gone."""
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        stream = getattr(sys, name)
        if stream is None:  # it was never open, so the next file that we open would take its place
            silence(fd)
            setattr(sys, name, _writer(fd) if fd else open(fd, closefd=False))  # noqa: SIM115
        elif stream is sys.__stderr__ or (stream is sys.__stdout__ and not endless):
            setattr(sys, name, _writer(fd))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def _writer(fd: int) -> TextIO:
    raw = _Output(fd, "w", closefd=False)
    by_line = fd == 2 or raw.isatty() or bool(os.environ.get("PYTHONUNBUFFERED"))
    return io.TextIOWrapper(
        io.BufferedWriter(raw), errors="backslashreplace", line_buffering=by_line
    )
