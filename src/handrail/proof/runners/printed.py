"""What a test command printed. All of its stdout is on disk, and is read a block at a time."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from handrail.records import limits
from handrail.system.text import readable

_BLOCK_BYTES = 256 * 1024
_QUOTED_LINES, _QUOTED_CHARS = 200, 2_000
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def plain(text: str) -> str:
    return _COLOUR.sub("", text).replace("\r\n", "\n")


@dataclass(frozen=True)
class Printed:
    stdout: IO[bytes]
    ends: str  # the start and the end of stdout, then those of stderr: where summaries are
    stderr: str

    def lines(self, sign: bytes) -> Iterator[str]:
        """Those of stdout, or none if no line has `sign`, which is far quicker to find out."""
        if any(re.search(sign, block) for block in self._blocks()):
            for block in self._blocks():
                yield from plain(readable(block)).removesuffix("\n").split("\n")

    def _blocks(self) -> Iterator[bytes]:
        self.stdout.seek(0)
        while block := self.stdout.read(_BLOCK_BYTES):
            yield block + self.stdout.readline(_BLOCK_BYTES)


class Quote:
    """The last lines that one test printed."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_QUOTED_LINES)

    def add(self, line: str) -> None:
        self._lines.append(limits.trim(line, _QUOTED_CHARS))

    def __str__(self) -> str:
        return "\n".join(self._lines)
