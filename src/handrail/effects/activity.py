"""Recording what each running agent or proof does, for `watch` and the web view.

A tool call is only noted in memory. One thread writes the notes to the store once a second, so an
agent never waits for the store, and a call that ends within that second costs nothing.
"""

import json
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec

from handrail.agents.base import ToolCall
from handrail.effects.context import RunContext, Workdir
from handrail.records.activity import Activity, LiveCall, activity_key
from handrail.records.failures import Failed, HandrailError
from handrail.system.redaction import Redactor
from handrail.system.text import storable

_TICK_SECONDS = 1.0
_LATEST_CALLS, _FIRST_FILES, _TEXT_CHARS = 10, 50, 300
_LOOK_SECONDS = 3  # between two looks at a checkout, at least
_LOOK_SHARE = 0.02  # of the time, however large and many the checkouts are


class _Recorder(ABC):
    """For the length of one effect. Nothing that goes wrong here can fail that effect."""

    def __init__(self, context: RunContext, effect: str) -> None:
        self._store, self._key = context.store, activity_key(context.run, effect)
        self._writing = threading.Lock()  # so that nothing is written after the end
        self._written: Activity | None = None
        self._ended = False

    def __enter__(self) -> Self:
        _TICKER.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _TICKER.remove(self)
        with self._writing, suppress(HandrailError):
            self._ended = True
            if self._written:
                self._store.delete_meta(self._key)

    def write(self, others: int) -> None:
        """If anything is new. `others` is how many effects share the time for looking."""
        with self._writing, suppress(HandrailError, OSError):
            if not self._ended and (activity := self._activity(others)) != self._written:
                self._store.set_meta(self._key, msgspec.json.encode(activity).decode())
                self._written = activity

    @abstractmethod
    def _activity(self, others: int) -> Activity: ...


class ProofRecorder(_Recorder):
    def __init__(
        self, context: RunContext, effect: str, progress: Callable[[], tuple[str, int]]
    ) -> None:
        """`progress` gives the stage, and the tests done so far."""
        super().__init__(context, effect)
        self._progress = progress

    def _activity(self, others: int) -> Activity:
        stage, tests = self._progress()
        return Activity(os.uname().nodename, checkout=None, stage=stage, tests=tests)


class ActivityRecorder(_Recorder):
    """Of an agent call."""

    def __init__(
        self, context: RunContext, effect: str, workdir: Workdir, redactor: Redactor
    ) -> None:
        super().__init__(context, effect)
        self._checkout, self._redactor = workdir.checkout, redactor
        self._noting = threading.Lock()
        self._calls = 0
        self._latest: dict[int, tuple[float, ToolCall]] = {}  # by number, with when it began
        self._files: list[str] = []
        self._next_look = 0.0

    def on_tool_call(self, number: int, call: ToolCall) -> None:
        with self._noting:
            if number in self._latest:
                self._latest[number] = (self._latest[number][0], call)
            elif number > self._calls:
                self._calls = number
                self._latest[number] = (time.time(), call)
                if len(self._latest) > _LATEST_CALLS:
                    del self._latest[min(self._latest)]

    def _look(self, others: int) -> None:
        if self._checkout and (began := time.monotonic()) >= self._next_look:
            with suppress(Failed):  # the agent may be moving the very files
                self._files = self._checkout.changed_so_far()
            took = time.monotonic() - began
            self._next_look = began + max(_LOOK_SECONDS, took * others / _LOOK_SHARE)

    def _activity(self, others: int) -> Activity:
        self._look(others)
        with self._noting:
            calls, latest = self._calls, list(self._latest.values())
        return Activity(
            host=os.uname().nodename,
            checkout=self._shown(str(self._checkout.path)) if self._checkout else None,
            calls=calls,
            latest=tuple(self._live_call(at, call) for at, call in latest),
            changed=len(self._files),
            files=tuple(map(self._shown, self._files[:_FIRST_FILES])),
        )

    def _live_call(self, at: float, call: ToolCall) -> LiveCall:
        target = call.use.command or " ".join(call.use.paths)
        if not target and call.input:
            target = json.dumps(self._redactor.redact_data(call.input), default=str)
        name = self._shown(call.use.name)
        return LiveCall(time=at, name=name, target=self._shown(target), denied=call.use.denied)

    def _shown(self, text: str) -> str:
        """Redacted before it is cut, since half a secret is no longer recognised."""
        text = self._redactor.redact(storable(text))
        return text if len(text) <= _TEXT_CHARS else text[:_TEXT_CHARS] + "..."


class _Ticker:
    """The one thread that writes for every recorder. It lives while there are any."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._recorders: set[_Recorder] = set()
        self._thread: threading.Thread | None = None

    def add(self, recorder: _Recorder) -> None:
        with self._turn:
            self._recorders.add(recorder)
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._tick, name="activity", daemon=True)
                self._thread.start()

    def remove(self, recorder: _Recorder) -> None:
        with self._turn:
            self._recorders.discard(recorder)

    def _tick(self) -> None:
        while True:
            with self._turn:
                before = set(self._recorders)
            time.sleep(_TICK_SECONDS)
            with self._turn:
                if not self._recorders:
                    self._thread = None
                    return
                lasting = before & self._recorders
            for recorder in lasting:
                recorder.write(len(lasting))


_TICKER = _Ticker()
