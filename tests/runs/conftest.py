import fcntl
import os
import pty
import select
import signal
import termios
from contextlib import closing

import pytest
from support.harness import wait_for


class Terminal:
    """A real one, which turns keys into signals. It has stdin and stderr; stdout stays a pipe."""

    def __init__(self, project):
        self._project, self._shown = project, ""
        keyboard, self._device = pty.openpty()
        self._keys = open(keyboard, "r+b", 0)  # noqa: SIM115

    def start(self, *args, **popen):
        def take_control():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
            os.setsid()
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

        streams = {"stdin": self._device, "stderr": self._device}
        return self._project.spawn(*args, preexec_fn=take_control, **streams | popen)

    def type_at(self, cue, keys):
        def is_shown():
            if select.select([self._keys], [], [], 0)[0]:
                self._shown += self._keys.read(65536).decode(errors="replace")
            return cue in self._shown

        wait_for(is_shown)
        self._keys.write(keys.encode())

    def close(self):
        if not self._keys.closed:
            self._keys.close()
            os.close(self._device)


@pytest.fixture
def terminal(project):
    with closing(Terminal(project)) as terminal:
        yield terminal
