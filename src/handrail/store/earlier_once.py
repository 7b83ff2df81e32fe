"""Finding, in the logs, a `once` command with no `key` that may have taken effect already."""

from collections.abc import Iterable
from typing import NamedTuple

from handrail.records import events
from handrail.records.effects import UNKNOWN_OUTCOMES, RunCommand, idempotency_key
from handrail.records.inputs import Broke, CommandFinished
from handrail.store.base import OnceRow, Store
from handrail.store.debts import Debt

_ENTRIES = ("command_started", "command_finished", "broke", "compensated")


class EarlierOnce(NamedTuple):
    run: str
    key: str  # the idempotency key of that run's step
    request: str | None
    outcome: CommandFinished | None = None  # None if it is not known whether it took effect
    compensated: bool = False


def earlier_once(
    store: Store, runs: Iterable[str], effect: RunCommand
) -> tuple[EarlierOnce, OnceRow] | None:
    """The first of these runs in which this visit's command is not undone, and its record."""
    for run in runs:
        if not (earlier := _last_in(store, run, effect)):
            continue
        row = store.once(f"step:{earlier.key}") or OnceRow(run, earlier.key, "unknown")
        if not earlier.compensated and Debt(store, row).state != "undone":
            return earlier, row
    return None


def _last_in(store: Store, run: str, effect: RunCommand) -> EarlierOnce | None:
    assert effect.once and effect.step
    visit, compensations = effect.once.visit or "", 0
    started, before, earlier = None, None, None
    for entry in store.entries(run, step=effect.step, types=_ENTRIES):
        match event := entry.event:
            case events.CommandStarted(purpose="step") if event.visit in (visit, None):
                key = idempotency_key(run, effect.step, visit, compensations)
                if key != effect.idempotency_key:
                    started, before = event.effect, earlier
                    earlier = EarlierOnce(run, key, event.request)
            case CommandFinished(exit_code=0, failure=None) if event.effect == started:
                earlier = earlier and earlier._replace(outcome=event)
            case CommandFinished() | Broke() if event.effect == started:
                if isinstance(event, Broke) or _only_asked(event):
                    earlier = before  # it was not begun
                elif not (event.failure and event.failure.code in UNKNOWN_OUTCOMES):
                    earlier = None  # it is known to have failed
            case events.Compensated(failure=None):
                compensations += 1
                if earlier and not event.left_to:
                    earlier = earlier._replace(compensated=True)
    return earlier


def _only_asked(outcome: CommandFinished) -> bool:
    """It stands for the doubt about an earlier run's command, which it names."""
    return bool(outcome.failure and "run" in outcome.failure.fields)
