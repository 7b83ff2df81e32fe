"""What a Python agent prints from a thread of ours reaches the terminal masked, and as text."""

from collections.abc import Iterable
from threading import current_thread, get_ident, main_thread
from typing import Any, TextIO

from handrail.system.redaction import Redactor
from handrail.system.text import printable


class MaskedStream:
    def __init__(self, stream: TextIO, redactor: Redactor) -> None:
        self._stream, self._redactor = stream, redactor
        self._open_lines: dict[int, str] = {}  # by thread: a secret may take two writes

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        if current_thread() is main_thread():
            return self._stream.write(text)
        held = self._open_lines.get(get_ident(), "") + text
        *ended, self._open_lines[get_ident()] = held.rpartition("\n")
        self._stream.write(printable(self._redactor.redact("".join(ended))))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def close(self) -> None:
        for line in filter(None, list(self._open_lines.values())):
            self._stream.write(printable(self._redactor.redact(line)) + "\n")
