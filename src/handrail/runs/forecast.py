"""`rerun --dry-run`: what a rerun would reuse, found with the core alone and nothing run.

The new contract is fed the old run's outcomes for as long as it asks for the very same things.
"""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct, structs

from handrail.contract.building.build import workflow_of
from handrail.contract.model import Workflow
from handrail.contract.reading.run_inputs import checked_inputs
from handrail.core.machine import Machine
from handrail.records import rules
from handrail.records.effects import Call, Effect, RunCommand
from handrail.records.facts import Usage
from handrail.records.inputs import INPUT_TYPES, AnyOutcome, Broke, Lost, Outcome, Reuse, Tick
from handrail.records.proof_effects import ProofEffect
from handrail.runs.start import with_test
from handrail.store.base import Store
from handrail.store.paid_calls import PaidCalls

_OF_THIS_RUN_ONLY = {"id", "attempt", "idempotency_key", "timeout", "name"}


class Forecast(Struct):
    """Each list holds steps' addresses, one for each call."""

    reused: list[str] = msgspec.field(default_factory=list)  # if unchanged gates end as they did
    paid: list[str] = msgspec.field(default_factory=list)
    unknown_after: list[str] = msgspec.field(default_factory=list)  # a new gate, or a question
    fails: bool = False  # the old outcomes alone lead to a failure


def forecast(store: Store, reuse: Reuse, workflow: Workflow, inputs: Mapping[str, Any]) -> Forecast:
    return _Rehearsal(store, reuse, workflow, inputs).play()


class _Rehearsal:
    def __init__(
        self, store: Store, reuse: Reuse, workflow: Workflow, inputs: Mapping[str, Any]
    ) -> None:
        assert reuse.run
        self._store, self._old = store, reuse.run
        old = store.start(reuse.run)[0]
        self._same_policy = workflow_of(old).policy == workflow.policy
        self._same_checkouts = workflow_of(old).workspace == workflow.workspace
        self._start = structs.replace(
            old,
            contract=workflow.id,
            inputs=checked_inputs(workflow, with_test(workflow, inputs)),
            workflow_dir=workflow.folder,
            rules=rules.CURRENT,
            reuse=reuse,
        )
        self._calls, self._outcomes = PaidCalls(store, reuse, None), self._old_outcomes()
        self._evidence_at: dict[str, tuple[str, str]] = {}  # a new effect's, by run and old effect
        self._machine = Machine("rehearsal", self._start, workflow, self._fetch)
        self._forecast = Forecast()

    def play(self) -> Forecast:
        machine, now = self._machine, 0.0
        todo = deque(machine.feed(self._start, now).effects)
        while todo or (machine.next_timer is not None and not machine.pending and not machine.idle):
            if not todo:
                now = machine.next_timer or now
                todo += machine.feed(Tick(), now).effects
            elif found := self._known(effect := todo.popleft()):
                run, outcome = found
                self._evidence_at[effect.id] = run, outcome.effect
                todo += machine.feed(structs.replace(outcome, effect=effect.id), now).effects
        self._forecast.unknown_after += machine.asking
        self._forecast.fails = machine.announced.status == "failed"
        return self._forecast

    def _known(self, effect: Effect) -> tuple[str, AnyOutcome] | None:
        if isinstance(effect, Call):
            return self._known_call(effect)
        if effect.step is None:  # an alert
            return None
        outcomes = self._outcomes[_content(effect)]
        if outcomes and (self._same_checkouts or not isinstance(effect, RunCommand | ProofEffect)):
            return self._old, outcomes.popleft() if len(outcomes) > 1 else outcomes[0]
        self._forecast.unknown_after.append(effect.step)
        return None

    def _known_call(self, call: Call) -> tuple[str, AnyOutcome] | None:
        assert call.step and call.key
        for paid in self._calls.like(call):
            if paid.key.tree == call.key.tree and (outcome := self._calls.outcome(paid)):
                self._forecast.reused.append(call.step)
                if outcome.change and not self._same_policy:
                    self._forecast.unknown_after.append(call.step)
                    return None
                return paid.run, structs.replace(outcome, usage=Usage(), reused_from=paid.run)
        self._forecast.paid.append(call.step)
        return None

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
        run, old_effect = self._evidence_at[effect]
        return self._store.evidence(run, old_effect).get(name, "")


def _content(effect: Effect) -> bytes:
    def bare(fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        kept = {k: bare(v) for k, v in fields.items() if k not in _OF_THIS_RUN_ONLY}
        return kept | {"once": bool(fields.get("once")), "step": None}

    return msgspec.json.encode([type(effect).__name__, bare(msgspec.to_builtins(effect))])
