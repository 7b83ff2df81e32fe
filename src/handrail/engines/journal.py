"""A run's machine and its log, kept in step. Both engines drive a run through this."""

import msgspec

from handrail.contract.building.build import workflow_of
from handrail.core.machine import Machine, Transition
from handrail.effects.context import Done, RunContext, redacted_texts
from handrail.engines.comparison import feed_and_compare
from handrail.records.effects import Call, Effect
from handrail.records.events import Entry, RunChanged
from handrail.records.inputs import AnyInput, Lost, Retired
from handrail.records.settings import Settings
from handrail.store.base import Evidence, Store, StoreError

_SHORTEST_SLEEP, _LONGEST_DOUBT = 1.0, 900.0  # for a reset time that is already past


class LogDiffers(StoreError):
    """Today's core would not have written this log. If an older one did, the run is adopted."""

    def __init__(self, run: str, seq: int) -> None:
        super().__init__(
            f"run {run} cannot go on: at entry {seq} this Handrail would decide otherwise than "
            f"its log did. Nothing was changed. See: handrail replay {run}"
        )


class Journal:
    """If `flush` raises, the machine is ahead of the log, and the journal must be thrown away."""

    def __init__(self, settings: Settings, store: Store, run: str) -> None:
        self._store, self._run = store, run
        self._entries: list[Entry] = []
        self._evidence: Evidence = {}
        self._taken: list[int] = []
        self._effects: list[Effect] = []
        self._abandoned: list[str] = []
        start, started = store.start(run)
        self.context = RunContext(settings, store, run, start, workflow_of(start))
        self.machine = Machine(run, start, self.context.workflow, self._fetch)
        self.is_new = store.last_seq(run) == 1  # a run is created with its start alone
        if self.is_new:
            self._seq = 1
            opening = self.machine.feed(start, started)
            self._hold_back(opening._replace(entries=opening.entries[1:]))
        else:
            self._seq = 0
            self.catch_up()

    def catch_up(self) -> None:
        """Take in what others have logged. Raises LogDiffers."""
        last = self._store.last_seq(self._run)
        if last <= self._seq:
            return
        log = self._store.entries(self._run, self._seq, until=last)
        if difference := feed_and_compare(self.machine, log):
            raise LogDiffers(self._run, difference.seq)
        self._seq = last

    def take_abandoned(self) -> list[str]:
        """The effects to end, because of what was fed since the last time."""
        abandoned, self._abandoned = self._abandoned, []
        return abandoned

    def feed(self, message: AnyInput, time: float) -> Transition:
        transition = self.machine.feed(message, time)
        self._hold_back(transition)
        return transition

    def finish(self, done: Done, time: float) -> None:
        if done.evidence and self.machine.accepts(done.outcome):
            self._evidence.setdefault(done.outcome.effect, {}).update(done.evidence)
        self.feed(done.outcome, time)

    def take_inbox(self) -> list[AnyInput]:
        """They leave it with the next flush."""
        letters = [each for each in self._store.inbox(self._run) if each[0] not in self._taken]
        self._taken += [id for id, _ in letters]
        return [Lost(each.effect) if isinstance(each, Retired) else each for _, each in letters]

    def flush(self) -> tuple[list[Entry], list[Effect]]:
        """Make what was fed durable. Only then may its effects start."""
        machine, entries, effects = self.machine, self._entries, self._effects
        if entries or self._taken:
            self._store.append(self._run, entries, self._evidence, machine.index, self._taken)
        self._entries, self._evidence, self._taken, self._effects = [], {}, [], []
        return entries, effects

    def reset_time(self) -> float | None:
        """As of the last flush."""
        paused = self.machine.announced.status == "paused"
        return reset_time(self._store, self._run) if paused else None

    def _hold_back(self, transition: Transition) -> None:
        for entry in transition.entries:
            entry.seq = self._seq = self._seq + 1
        self._entries += transition.entries
        self._effects += transition.effects
        self._abandoned += transition.abandoned
        for effect in transition.effects:
            if isinstance(effect, Call):
                envelope = msgspec.json.encode(effect.envelope).decode()
                self._evidence[effect.id] = redacted_texts(self.context.redactor, envelope=envelope)

    def _fetch(self, effect: str, name: str) -> str:
        held_back = self._evidence.get(effect, {}).get(name)
        return held_back or self._store.evidence_named(self._run, effect, name)


def stored_context(settings: Settings, store: Store, run: str) -> RunContext:
    """For carrying out effects with no machine."""
    start, _ = store.start(run)
    return RunContext(settings, store, run, start, workflow_of(start))


def reset_time(store: Store, run: str) -> float | None:
    """When `--wait` tries a paused run again: less and less often, if it is told a past time."""
    again, doubt = None, _SHORTEST_SLEEP
    for entry in store.entries(run, types=("run_changed",)):
        if isinstance(change := entry.event, RunChanged) and change.status != "running":
            at = change.error.retry_at if change.error and change.status == "paused" else None
            again = None if at is None else max(at, entry.time + doubt)
            doubt = _SHORTEST_SLEEP if again == at else min(doubt * 2, _LONGEST_DOUBT)
    return again
