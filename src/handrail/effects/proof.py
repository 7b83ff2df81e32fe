"""The effects of the `tests` gate: a lab is set up, and the proof library works in it."""

import hashlib
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import msgspec

from handrail.effects.bring import land
from handrail.effects.context import Done, RunContext, redacted_record
from handrail.effects.executor import Executor
from handrail.effects.suite import SuiteBench
from handrail.proof.lab import CannotStart, Lab, Seen
from handrail.proof.prove import baseline, prove
from handrail.records.failures import Stopped
from handrail.records.inputs import TestsCannotStart
from handrail.records.proof_effects import Baseline, Land, ProofEffect, Prove

_POLL_SECONDS = 0.1


def perform_proof(
    context: RunContext, executor: Executor, effect: ProofEffect, stop: threading.Event
) -> Done:
    bench = SuiteBench(context, executor, effect, stop)
    notebook = _StoredNotebook(context, effect, stop)
    lab = Lab(bench, notebook, context.workspace, attempt=(effect.step, effect.attempt))
    try:
        if isinstance(effect, Land):
            return land(context, lab, effect)
        assert isinstance(effect, Baseline | Prove)
        outcome, shown = prove(lab, effect) if isinstance(effect, Prove) else baseline(lab, effect)
    except CannotStart as cannot:
        lab.forget()
        return Done(TestsCannotStart(effect.id, cannot.cause), {})
    redactor = context.redactor_with(effect.suite.command.env)
    return Done(redacted_record(redactor, outcome), shown.evidence)


class _StoredNotebook:
    """In the store, beside the log, which is all that two workers share."""

    def __init__(self, context: RunContext, effect: ProofEffect, stop: threading.Event) -> None:
        self._store, self._run, self._stop = context.store, context.run, stop
        self._suite = (effect.suite, effect.demands.report)

    def read(self, page: Hashable) -> Seen | None:
        stored = self._store.meta(self._name(page))
        return msgspec.json.decode(stored, type=Seen) if stored else None

    def write(self, page: Hashable, seen: Seen) -> None:
        self._store.set_meta(self._name(page), msgspec.json.encode(seen).decode())

    def erase(self, page: Hashable) -> None:
        self._store.delete_meta(self._name(page))

    @contextmanager
    def held(self, page: Hashable) -> Iterator[None]:
        while True:
            with self._store.hold(self._name(page)) as is_ours:
                if is_ours:
                    yield
                    return
            if self._stop.wait(_POLL_SECONDS):
                raise Stopped

    def _name(self, page: Hashable) -> str:
        digest = hashlib.sha256(repr((self._suite, page)).encode()).hexdigest()[:32]
        return f"tests:{self._run}:{digest}"
