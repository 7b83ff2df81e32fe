"""Progress on stderr: a line for each thing that happens, and on a terminal a live count."""

import os
import shutil
import sys
import time

from handrail.records import events
from handrail.records.address import Address
from handrail.records.events import Entry
from handrail.report.colour import painted
from handrail.report.view import RunView
from handrail.report.words import cost, duration
from handrail.system.text import one_line

_EVERY_SECONDS = 0.1
_CLEAR = "\r\x1b[K"


class Progress:
    def __init__(self, view: RunView) -> None:
        self._view, self._due = view, 0.0
        self._live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._retrying: set[str] = set()

    def update(self, *, last: bool = False) -> None:
        if time.monotonic() < self._due and not last:
            return
        lines = [line for entry in self._view.follow() if (line := self._line(entry))]
        text = self._view.redactor.redact("".join(f"{one_line(line)}\n" for line in lines))
        text = painted(text, sys.stderr)
        if self._live:
            width = shutil.get_terminal_size().columns - 1
            text = _CLEAR + text + ("" if last else self._counts()[:width])
        try:
            print(text, end="", file=sys.stderr, flush=True)
        except OSError:  # a closed terminal is no reason to stop the run
            self._live = False
        self._due = time.monotonic() + _EVERY_SECONDS

    def _line(self, entry: Entry) -> str | None:
        step = entry.step or ""
        match event := entry.event:
            case events.StepStarted() if not self._view.steps[step].in_lane:
                return f"{step}: started"
            case events.StepFinished():
                self._retrying.discard(step)
                return None if self._view.steps[step].in_lane else f"{step}: {event.status}"
            case events.LaneChanged() if event.status != "running":
                why = f": {event.error.message}" if event.error else ""
                return f"{Address.parse(step).in_lane(event.key)}: {event.status}{why}"
            case events.LanePicked():
                return f"{step}: picked {event.key}: {event.reason}"
            case events.AttemptFinished() if event.failure:
                return f"{step}: attempt {entry.attempt}: {event.failure.message}"
            case events.RetryScheduled():
                self._retrying.add(step)
                return f"{step}: retrying in {duration(event.delay)}" if event.delay else None
            case events.QuestionAsked():
                return f"{step}: asks: {event.question}"
            case events.Blocked():
                at = event.failure.retry_at
                until = time.strftime(" until %Y-%m-%d %H:%M", time.localtime(at)) if at else ""
                return f"paused{until}: {event.failure.message}"
            case events.Compensated():
                why = f"compensation failed: {event.failure.message}" if event.failure else ""
                return f"{step}: {why or 'compensated'}"
            case events.FinallyFailed():
                return f"finally: {event.failure.message}"
        return None

    def _counts(self) -> str:
        view, lanes, retrying = self._view, self._view.lane_counts, len(self._retrying)
        parts = []
        if lanes.total():
            parts = [
                f"{lanes['succeeded']}/{lanes.total()} done",
                f"{max(0, lanes['running'] - retrying)} running",
                f"{retrying} retrying",
                f"{lanes['failed']} failed",
            ]
        known = view.totals.known
        so_far = cost(int(known.get("tokens", 0)), known.get("usd"))
        return ", ".join([*parts, duration(time.time() - view.started), *so_far])
