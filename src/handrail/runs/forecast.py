"""`rerun --dry-run`: what a rerun would reuse, found with no agent and no command run.

Calls are looked up by the code that a rerun uses. For all else, the new contract is fed the old
run's outcomes for as long as it asks for the very same things.
"""

import os
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct, structs

from handrail.contract.building.build import workflow_of
from handrail.contract.model import Workflow
from handrail.contract.reading.run_inputs import checked_inputs
from handrail.core.machine import Machine
from handrail.effects.context import Done, RunContext
from handrail.effects.reuse import reused_call, take_over
from handrail.records import rules
from handrail.records.effects import Call, Effect, RunCommand
from handrail.records.inputs import INPUT_TYPES, AnyOutcome, Broke, Lost, Outcome, Reuse, Tick
from handrail.records.proof_effects import ProofEffect
from handrail.records.settings import Settings
from handrail.runs.start import with_test
from handrail.store.base import Store
from handrail.store.paid_calls import PaidCall

_OF_THIS_RUN_ONLY = {"id", "attempt", "idempotency_key", "timeout", "name"}


class Forecast(Struct):
    """Each list holds steps' addresses, one for each call."""

    reused: list[str] = msgspec.field(default_factory=list)  # if unchanged gates end as they did
    paid: list[str] = msgspec.field(default_factory=list)
    unknown_after: list[str] = msgspec.field(default_factory=list)  # a new gate, or a question
    fails: bool = False  # the old outcomes alone lead to a failure


def forecast(
    settings: Settings, store: Store, reuse: Reuse, workflow: Workflow, inputs: Mapping[str, Any]
) -> Forecast:
    assert reuse.run
    start = structs.replace(
        store.start(reuse.run)[0],
        contract=workflow.id,
        inputs=checked_inputs(workflow, with_test(workflow, inputs)),
        workflow_dir=workflow.folder,
        rules=rules.CURRENT,
        pass_env=workflow.pass_env,
        reuse=reuse,
    )
    context = RunContext(settings, store, os.urandom(6).hex(), start, workflow)
    try:
        return _Rehearsal(context, reuse.run).play()
    finally:
        if workflow.workspace:
            context.workspace.forget()


class _Rehearsal:
    def __init__(self, context: RunContext, old: str) -> None:
        self._context, self._store, self._old = context, context.store, old
        workflow = context.workflow
        self._same_checkouts = (
            workflow_of(self._store.start(old)[0]).workspace == workflow.workspace
        )
        self._outcomes = self._old_outcomes()
        self._evidence: dict[str, dict[str, str]] = {}  # by the new effect
        self._takers: dict[tuple[str, str], str] = {}  # the step that has each stored call
        self._machine = Machine(context.run, context.start, workflow, self._fetch)
        self._forecast = Forecast()

    def play(self) -> Forecast:
        machine, now = self._machine, 0.0
        todo = deque(machine.feed(self._context.start, now).effects)
        while todo or (machine.next_timer is not None and not machine.pending and not machine.idle):
            if not todo:
                now = machine.next_timer or now
                todo += machine.feed(Tick(), now).effects
            elif done := self._known(effect := todo.popleft()):
                self._evidence[effect.id] = done.evidence
                todo += machine.feed(structs.replace(done.outcome, effect=effect.id), now).effects
        self._forecast.unknown_after += machine.asking
        self._forecast.fails = machine.announced.status == "failed"
        return self._forecast

    def _known(self, effect: Effect) -> Done | None:
        if isinstance(effect, Call):
            return self._known_call(effect)
        if effect.step is None:  # an alert
            return None
        outcomes = self._outcomes[_content(effect)]
        if outcomes and (self._same_checkouts or not isinstance(effect, RunCommand | ProofEffect)):
            outcome = outcomes.popleft() if len(outcomes) > 1 else outcomes[0]
            return Done(outcome, self._store.evidence(self._old, outcome.effect))
        self._forecast.unknown_after.append(effect.step)
        return None

    def _known_call(self, call: Call) -> Done | None:
        assert call.step
        if call.tree and self._context.settings.remote:
            take_over(self._context, self._old, call.tree)
        done = reused_call(self._context, call, self._claim)
        (self._forecast.reused if done else self._forecast.paid).append(call.step)
        return done

    def _claim(self, paid: PaidCall, step: str) -> bool:
        return self._takers.setdefault(paid.original, step) == step

    def _old_outcomes(self) -> dict[bytes, deque[AnyOutcome]]:
        """Effects are not stored, so the old log is replayed to learn what each outcome is of."""
        store, run = self._store, self._old
        start = store.start(run)[0]
        machine = Machine(
            run, start, workflow_of(start), lambda e, n: store.evidence(run, e).get(n, "")
        )
        asked: dict[str, Effect] = {}
        outcomes: dict[bytes, deque[AnyOutcome]] = defaultdict(deque)
        for entry in store.entries(run, types=INPUT_TYPES):
            message: Any = entry.event
            effect = asked.pop(message.effect, None) if isinstance(message, Outcome) else None
            if effect and not isinstance(effect, Call) and not isinstance(message, Lost | Broke):
                outcomes[_content(effect)].append(message)
            asked |= {each.id: each for each in machine.feed(message, entry.time).effects}
        return outcomes

    def _fetch(self, effect: str, name: str) -> str:
        return self._evidence[effect].get(name, "")


def _content(effect: Effect) -> bytes:
    def bare(fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        kept = {k: bare(v) for k, v in fields.items() if k not in _OF_THIS_RUN_ONLY}
        return kept | {"once": bool(fields.get("once")), "step": None}

    return msgspec.json.encode([type(effect).__name__, bare(msgspec.to_builtins(effect))])
