"""One contract's recent attempts. However long the log is, a bounded part of it is read."""

from collections import defaultdict, deque
from contextlib import suppress

from handrail.records.effects import Subject
from handrail.records.events import AttemptFinished, CallStarted, Entry
from handrail.records.inputs import CallFinished
from handrail.relay.policy import WINDOW, Option, Sample
from handrail.store.base import Store, StoreError

RESET = "relay_reset"  # the log is append-only, so a reset is a time before which nothing counts
_RUNS = 100
_NEWEST_ENTRIES = 5_000  # read without a gap; beyond them, only both ends of each run
_END_ENTRIES = 200
_TYPES = ("call_started", "call_finished", "attempt_finished")
_NOT_ITS_DOING = ("interrupted", "judge_failed")

Topic = tuple[Subject, str | None]  # a step's attempts, or its repairs of one validation error


class History:
    def __init__(self, store: Store, contract: str, run: str | None = None) -> None:
        """`run` is the one that goes on, and is read last."""
        self.windows: dict[Topic, deque[Sample]] = defaultdict(lambda: deque(maxlen=WINDOW))
        self._store, self._since = store, float(store.meta(RESET) or 0)
        rows = store.runs(contract=contract, limit=_RUNS)
        runs = [row.id for row in rows if row.updated > self._since and row.id != run]
        spare, parts = _NEWEST_ENTRIES, []
        for each in [run, *runs] if run else runs:
            last = store.last_seq(each)
            tail = max(0, last - max(spare, _END_ENTRIES))
            parts += [(each, tail, last), (each, 0, min(tail, _END_ENTRIES))]
            spare -= last
        for self._run, self._seq, until in reversed(parts):
            self._calls: dict[str | None, tuple[CallStarted, float | None]] = {}  # by step
            self._errors: dict[str | None, str] = {}
            with suppress(StoreError):  # another run's log may be newer, or damaged
                self._read(until)

    def catch_up(self) -> None:
        """Take in what the run that goes on has logged since."""
        self._read(self._store.last_seq(self._run))

    def _read(self, until: int) -> None:
        if until > self._seq:
            for entry in self._store.entries(self._run, self._seq, until=until, types=_TYPES):
                self._take(entry)
            self._seq = until

    def _take(self, entry: Entry) -> None:
        step = entry.step
        match event := entry.event:
            case CallStarted():
                self._calls[step] = event, None
            case CallFinished() if step in self._calls:
                self._calls[step] = self._calls[step][0], event.usage.usd
            case AttemptFinished() if step in self._calls:
                call, usd = self._calls.pop(step)
                excused = event.failure and event.failure.code in _NOT_ITS_DOING
                if entry.time > self._since and not (event.asked or excused):
                    self._note(step, call, usd, event)

    def _note(
        self, step: str | None, call: CallStarted, usd: float | None, verdict: AttemptFinished
    ) -> None:
        cause, agent = verdict.failure, Option(call.agent, call.model)
        if cause and cause.class_ in ("tool", "blocked"):
            self.windows[call.subject, None].append(Sample(agent, None))
            return
        error = f"{cause.kind}: {cause.code}" if cause else None
        self.windows[call.subject, None].append(Sample(agent, not cause, usd, error))
        malformed = cause.code if cause and cause.class_ == "format" else None
        if (mended := self._errors.pop(step, None)) and call.repair:
            repair = agent._replace(strategy=call.repair)
            self.windows[call.subject, mended].append(Sample(repair, not malformed, usd))
        if malformed:
            self._errors[step] = malformed
