"""Progress on stderr: a line for each thing that happens, and on a terminal a live count."""

import os
import shutil
import sys
import time

from handrail.records import events
from handrail.records.address import Address
from handrail.records.events import Entry
from handrail.records.failures import Failure
from handrail.records.inputs import CallFinished, RunStarted
from handrail.report.model.running_work import RunningWork, running_work
from handrail.report.model.view import RunView
from handrail.report.terminal.colour import painted
from handrail.report.words import cost, duration
from handrail.system.text import one_line

_EVERY_SECONDS, _PROOFS_EVERY_SECONDS, _SAME_STAGE_SECONDS = 0.1, 1, 30
_CLEAR = "\r\x1b[K"
_UNTOLD = (events.CallStarted, CallFinished)  # every lane has them, and they get no line


class Progress:
    def __init__(self, view: RunView) -> None:
        self._view, self._due = view, 0.0
        self._live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._retrying: set[str] = set()
        self._failed_within: dict[Address, Failure] = {}  # the last failure below each step
        self._proofs: list[RunningWork] = []
        self._proofs_due = self._again_due = time.monotonic() + _PROOFS_EVERY_SECONDS

    def update(self, *, last: bool = False) -> None:
        if time.monotonic() < self._due and not last:
            return
        news = (entry for entry in self._view.follow() if type(entry.event) not in _UNTOLD)
        lines = [line for entry in news if (line := self._line(entry))]
        lines += self._new_stages()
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

    def _new_stages(self) -> list[str]:
        """Of the proofs outside lanes. A terminal has them in its live count instead."""
        if time.monotonic() < self._proofs_due:
            return []
        self._proofs_due = time.monotonic() + _PROOFS_EVERY_SECONDS
        said = set(map(_stage, self._proofs)) if time.monotonic() < self._again_due else set()
        self._proofs = [work for work in running_work(self._view) if work.progress]
        own = (work for work in self._proofs if not self._view.steps[work.step or ""].in_lane)
        new = [work for work in own if _stage(work) not in said and not self._live]
        if new:
            self._again_due = time.monotonic() + _SAME_STAGE_SECONDS
        return [f"{work.step}: proof: {work.progress}" for work in new]

    def _line(self, entry: Entry) -> str | None:
        step = entry.step or ""
        match event := entry.event:
            case RunStarted():
                return "It began under older rules, and goes on under today's."
            case _ if self._view.cursor.retells:
                return None
            case events.StepStarted() if not self._view.steps[step].in_lane:
                return f"{step}: started"
            case events.StepFinished():
                self._retrying.discard(step)
                return None if self._view.steps[step].in_lane else f"{step}: {event.status}"
            case events.LaneChanged() if event.status != "running":
                why = f": {event.error.message}" if event.error else ""
                return f"{step}[{event.key}]: {event.status}{why}"
            case events.LanePicked():
                return f"{step}: picked {event.key}: {event.reason}"
            case events.AttemptFinished() if event.failure:
                return self._failed_attempt(entry, event.failure)
            case events.RetryScheduled():
                self._retrying.add(step)
                return f"{step}: retrying in {duration(event.delay)}" if event.delay else None
            case events.QuestionAsked() if event.doubts:
                kinds = dict.fromkeys(doubt.kind for doubt in event.doubts)
                return f"{step}: doubts: {', '.join(kinds)}"
            case events.QuestionAsked():
                return f"{step}: asks: {event.question}"
            case events.Blocked():
                at = event.failure.retry_at
                until = time.strftime(" until %Y-%m-%d %H:%M", time.localtime(at)) if at else ""
                return f"paused{until}: {event.failure.message}"
            case events.Compensated() if event.left_to:
                return f"{step}: not undone, since run {event.left_to} relies on it"
            case events.Compensated():
                why = f"compensation failed: {event.failure.message}" if event.failure else ""
                return f"{step}: {why or 'compensated'}"
            case events.FinallyFailed():
                return f"finally: {event.failure.message}"
        return None

    def _failed_attempt(self, entry: Entry, failure: Failure) -> str | None:
        """A step that `uses` a contract fails as that contract's step did, which was just said."""
        address = Address.parse(entry.step or "")
        self._failed_within[address.parent] = failure
        if self._failed_within.pop(address, None) == failure:
            return None
        return f"{entry.step}: attempt {entry.attempt}: {failure.message}"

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
        parts += [work.progress for work in self._proofs[:1] if work.progress]
        known = view.totals.known
        so_far = cost(int(known.get("tokens", 0)), known.get("usd"))
        return ", ".join([*parts, duration(time.time() - view.started), *so_far])


def _stage(work: RunningWork) -> tuple[object, ...]:
    return work.step, work.what, work.activity and work.activity.stage
