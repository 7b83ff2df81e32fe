"""The effects of the `tests` gate: a lab is set up, and the proof library works in it."""

import hashlib
import os
import sys
import threading
from collections.abc import Hashable, Iterator
from contextlib import closing, contextmanager

import msgspec
from msgspec import structs

from handrail.effects.activity import ProofRecorder
from handrail.effects.bring import land
from handrail.effects.context import Done, RunContext, redacted_record, redacted_texts
from handrail.effects.executor import Executor
from handrail.effects.suite import SuiteBench
from handrail.proof.challenge import try_challenge
from handrail.proof.lab import CannotStart, Lab, Seen
from handrail.proof.prove import baseline, prove
from handrail.proof.rivals import compare
from handrail.records import limits
from handrail.records.failures import Stopped
from handrail.records.inputs import ChallengeTried, RivalsCompared, TestsCannotStart
from handrail.records.proof import Challenge
from handrail.records.proof_effects import (
    Baseline,
    CompareRivals,
    Land,
    ProofEffect,
    Prove,
    TryChallenge,
)
from handrail.records.specs import Command
from handrail.system.environment import child_environment, passed_variables

_POLL_SECONDS = 0.1


def perform_proof(
    context: RunContext, executor: Executor, effect: ProofEffect, stop: threading.Event
) -> Done:
    bench = SuiteBench(context, executor, effect, stop)
    notebook = _StoredNotebook(context, effect, stop)
    lab = Lab(bench, notebook, context.workspace, attempt=(effect.step, effect.attempt))
    with closing(bench), ProofRecorder(context, effect.id, lambda: (lab.stage, bench.tests_done)):
        return _in_the_lab(context, lab, effect)


def _in_the_lab(context: RunContext, lab: Lab, effect: ProofEffect) -> Done:
    try:
        if isinstance(effect, Land):
            return land(context, lab, effect)
        if isinstance(effect, TryChallenge):
            return _challenge(context, lab, effect)
        if isinstance(effect, CompareRivals):
            return Done(RivalsCompared(effect.id, compare(lab, effect)), {})
        assert isinstance(effect, Baseline | Prove)
        outcome, shown = prove(lab, effect) if isinstance(effect, Prove) else baseline(lab, effect)
    except CannotStart as cannot:
        lab.forget()
        return Done(TestsCannotStart(effect.id, cannot.cause), {})
    redactor = context.redactor_with(effect.suite.command.env)
    return Done(redacted_record(redactor, outcome), shown.evidence)


def _challenge(context: RunContext, lab: Lab, effect: TryChallenge) -> Done:
    found, redactor = try_challenge(lab, effect), context.redactor_with(effect.suite.command.env)
    if found.outcome == "upheld":
        context.workspace.pin(found.tree)
    diff, patch = context.workspace.diff(effect.tree, found.tree)
    evidence = (found.seen.evidence if found.seen else {}) | redacted_texts(redactor, patch=patch)
    record = Challenge(
        found.outcome,
        tests=tuple(sorted(found.tests)),
        files=diff.paths,
        patch=limits.trim(evidence.get("patch", ""), limits.FEEDBACK_CHARS),
        output=found.output,
        why=found.why,
    )
    outcome = ChallengeTried(effect.id, record, found.tree, diff)
    return Done(redacted_record(redactor, outcome), evidence)


class _StoredNotebook:
    """In the store, beside the log, which is all that two workers share."""

    def __init__(self, context: RunContext, effect: ProofEffect, stop: threading.Event) -> None:
        self._store, self._run, self._stop = context.store, context.run, stop
        self._suite = (effect.suite, effect.demands.report)
        self._environment = _environment(context, effect.suite.command)

    def read(self, page: Hashable) -> Seen | None:
        return self._seen(self._name(page))

    def publish(self, page: Hashable) -> None:
        """As a pointer to this run, so that it goes when the run does."""
        self._store.set_meta(self._public_name(page), self._run)

    def recall(self, page: Hashable) -> Seen | None:
        run = self._store.meta(self._public_name(page))
        return self._seen(self._name(page, run)) if run else None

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

    def _seen(self, name: str) -> Seen | None:
        stored = self._store.meta(name)
        return msgspec.json.decode(stored, type=Seen) if stored else None

    def _name(self, page: Hashable, run: str | None = None) -> str:
        return f"tests:{run or self._run}:{_digest(self._suite, page)}"

    def _public_name(self, page: Hashable) -> str:
        return f"tests::{_digest(self._suite, page, self._environment)}"


def _environment(context: RunContext, command: Command) -> tuple[object, ...]:
    """What a run's results depend on beside its tree, as far as that can be known."""
    start, workflow = context.start, context.workflow
    variables = child_environment(passed_variables(start.pass_env), command.pass_env)
    spec = workflow.workspace and structs.replace(workflow.workspace, from_=None)
    # Not the host's name, which in CI is new for each job.
    machine = (sys.platform, os.uname().machine, start.handrail, sorted(variables.items()))
    return machine, start.repo, spec, workflow.policy.redact


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
