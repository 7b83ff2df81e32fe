"""The engine of one process: feed the machine, log, and run its effects on threads."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from msgspec import structs

from handrail.effects.context import Done
from handrail.effects.kept_answers import forget_logged, rescue_files
from handrail.effects.perform import perform
from handrail.engines.journal import Journal, LogDiffers, stored_context
from handrail.engines.options import Options
from handrail.records import inputs
from handrail.records.effects import Effect
from handrail.records.events import ENDED
from handrail.records.settings import Settings
from handrail.store.base import Store
from handrail.system.mailbox import Mailbox
from handrail.system.open_files import room_for_effects
from handrail.system.process import end_orphans

_POLL_SECONDS = 0.1


def drive(settings: Settings, store: Store, run: str, options: Options) -> None:
    """Until the run is settled or interrupted. While another process holds it, follow it."""
    while not options.interrupt.is_set():
        row = store.find(run)
        waits = options.wait and row.status in ("paused", "needs_input")
        if row.settled and not waits and not store.inbox(run) and store.find(run) == row:
            return
        with store.hold(run) as held:
            if held:
                settings.scratch(run).mkdir(mode=0o700, parents=True, exist_ok=True)
                end_orphans(settings.scratch(run))
                rescue_files(settings.folder(run))
                _Loop(_journal(settings, store, run, options), options).run()
                if store.find(run).status in ENDED:
                    forget_logged(settings.folder(run))
                return
        options.watch()
        time.sleep(_POLL_SECONDS)


def _journal(settings: Settings, store: Store, run: str, options: Options) -> Journal:
    try:
        journal = options.journal or Journal(settings, store, run)
        journal.catch_up()
    except LogDiffers as differs:
        from handrail.engines.adoption.switch import adopt

        context, stop = stored_context(settings, store, run), options.interrupt
        adopt(store, run, differs, lambda effect: perform(context, options.executor, effect, stop))
        journal = Journal(settings, store, run)
    return journal


class _Loop:
    def __init__(self, journal: Journal, options: Options) -> None:
        self._journal, self._machine, self._options = journal, journal.machine, options
        self._clock = options.clock
        self._done: Mailbox[Done] = Mailbox()
        self._stops: defaultdict[str, threading.Event] = defaultdict(threading.Event)  # by effect
        self._in_flight = 0
        self._next_inbox = 0.0

    def run(self) -> None:
        self._take_over()
        with ThreadPoolExecutor(min(self._options.threads, room_for_effects())) as threads:
            try:
                while not self._options.interrupt.is_set():
                    self._stop(self._journal.take_abandoned())  # some have yet to start
                    for effect in self._journal.flush()[1]:
                        self._in_flight += 1
                        threads.submit(self._perform, effect, self._stops[effect.id])
                    self._options.watch()
                    reset = self._journal.reset_time() if self._options.wait else None
                    asks = self._options.wait and self._machine.announced.status == "needs_input"
                    if self._machine.idle and reset is None and not asks:
                        return
                    self._take_next(reset)
                self._suspend()
            finally:
                self._stop(self._stops)

    def _perform(self, effect: Effect, stop: threading.Event) -> None:
        self._done.put(perform(self._journal.context, self._options.executor, effect, stop))

    def _stop(self, effects: Iterable[str]) -> None:
        for effect in effects:
            self._stops[effect].set()

    def _take_over(self) -> None:
        """What was in flight is lost. A waiting `cancel` is heard before anything is redone."""
        journal, machine = self._journal, self._machine
        cut_off = not journal.is_new and not machine.settled
        lost = tuple(machine.pending) if cut_off else ()
        if cut_off and not machine.idle:
            journal.feed(inputs.Suspended(), 0)  # as of its last entry: the time since is free
        for message in journal.take_inbox():
            if isinstance(message, inputs.Resumed):
                message, cut_off = structs.replace(message, lost=lost), False
            journal.feed(message, self._clock.now())
        if cut_off:
            journal.feed(inputs.Resumed(lost), self._clock.now())

    def _take_next(self, reset: float | None) -> None:
        """Outcomes that are ready share one write to the log."""
        timer = self._machine.next_timer
        soonest = min((each for each in (timer, reset) if each is not None), default=float("inf"))
        if not self._in_flight and soonest < float("inf"):
            self._clock.skip_to(soonest)
        for done in self._done.take(max(0, min(_POLL_SECONDS, soonest - self._clock.now()))):
            self._in_flight -= 1
            del self._stops[done.outcome.effect]
            self._journal.finish(done, self._clock.now())
        now, timer = self._clock.now(), self._machine.next_timer
        if timer is not None and timer <= now:
            self._journal.feed(inputs.Tick(), now)
        if reset is not None and reset <= now:
            self._journal.feed(inputs.Resumed(), now)
        if time.monotonic() >= self._next_inbox:
            self._next_inbox = time.monotonic() + _POLL_SECONDS
            for message in self._journal.take_inbox():
                self._journal.feed(message, now)

    def _suspend(self) -> None:
        """Keep every answer that still arrives. What is stopped is lost to the next holder."""
        if not self._machine.settled:
            self._journal.feed(inputs.Suspended(), self._clock.now())
        self._stop(self._stops)
        while self._in_flight:
            for done in self._done.take(_POLL_SECONDS):
                self._in_flight -= 1
                if not isinstance(done.outcome, inputs.Lost):
                    self._journal.finish(done, self._clock.now())
        self._journal.flush()
