"""The record that keeps a `once` command from running twice, whatever crashes."""

import threading
import time
from collections.abc import Callable

import msgspec
from msgspec import structs

from handrail.effects.context import Done, RunContext
from handrail.effects.reuse import take_over
from handrail.records.effects import RunCommand
from handrail.records.failures import Failed, Failure, Stopped, failure
from handrail.records.inputs import CommandFinished
from handrail.store.base import OnceRow
from handrail.store.debts import Debt
from handrail.store.earlier_once import earlier_once
from handrail.store.paid_calls import is_again, relatives

_POLL_SECONDS = 0.2


def at_most_once(
    context: RunContext, effect: RunCommand, stop: threading.Event, run: Callable[[], Done]
) -> Done:
    """It is neither repeated nor taken for done on a guess: in doubt, the core asks a person."""
    once, store = effect.once, context.store
    assert once
    if not (once.is_named or once.rerun or store.once(once.key)) and (
        doubt := _inherit(context, effect)
    ):
        return Done(CommandFinished(effect.id, failure=doubt), {})
    mine = OnceRow(context.run, effect.idempotency_key, "started")
    deadline = time.monotonic() + effect.timeout
    while True:
        row = store.once(once.key)
        theirs = once.is_named and row is not None and row.owner != mine.owner
        standing = row and row.state == "done" and Debt(store, row).join(mine.owner, mine.run)
        failed_here = row and row.state == "failed" and not theirs
        if row and (standing == "stands" or (failed_here and not once.after_failure)):
            return _recorded(row, effect, theirs=theirs)
        if row and theirs and _is_at_work(context, row):
            if stop.wait(_POLL_SECONDS):
                raise Stopped
            if time.monotonic() < deadline:
                continue
        in_doubt = row and row.state != "failed" and standing != "undone"
        if row and in_doubt and once.done_with is not None:
            Debt(store, row).join(effect.idempotency_key, context.run, vouched=True)
            mine = mine._replace(owner=row.owner)
        elif row and in_doubt and not once.rerun:
            if not theirs:
                store.swap_once(once.key, row, row._replace(state="unknown"))
            cause = failure("tool_error", "outcome_unknown")
            return Done(CommandFinished(effect.id, failure=cause), {})
        if store.swap_once(once.key, row, mine):
            break
    if once.done_with is not None:
        done = Done(CommandFinished(effect.id, 0, once.done_with, reused=True), {})
    else:
        try:
            done = run()
        except Failed:
            store.release_once(once.key)
            raise
    store.swap_once(once.key, mine, _record(mine, done))
    return done


def undo(context: RunContext, effect: RunCommand, run: Callable[[str], Done]) -> Done:
    """Compensate and free the key, unless another run relies on the command too.

    `run` gets the idempotency key that the command had.
    """
    assert effect.once
    if not (row := context.store.once(effect.once.key)):  # it never ran, or is undone already
        return Done(CommandFinished(effect.id, 0, reused=True), {})
    debt = Debt(context.store, row)
    if heir := debt.leave(effect.idempotency_key):
        return Done(CommandFinished(effect.id, 0, reused=True, left_to=heir), {})
    done = run(row.owner)
    assert isinstance(done.outcome, CommandFinished)
    if done.outcome.exit_code == 0 and not done.outcome.failure:
        debt.settle()
        context.store.release_once(effect.once.key)
    return done


def _inherit(context: RunContext, effect: RunCommand) -> Failure | None:
    """Copy the record of an earlier time that the step ran, or say why a person must decide."""
    once, store, reuse = effect.once, context.store, context.start.reuse
    assert once and effect.step
    runs = [context.run]  # before a `retry`, it may have left the command to a rerun
    if reuse and reuse.run and not is_again(reuse, effect.step):
        runs += [run for run in relatives(store, reuse.run)[1] if run != context.run]
    if not (found := earlier_once(store, runs, effect)):
        return None
    earlier, row = found
    debt, copy = Debt(store, row), OnceRow(context.run, row.owner, "unknown")
    if once.done_with is None:
        if not earlier.outcome:
            return _doubt(earlier.run, "began it, and has no outcome")
        if earlier.request not in (None, once.request):
            return _doubt(earlier.run, "ran it with other text or inputs")
        if debt.state != "stands":
            return _doubt(earlier.run, "ran it, and its compensation was begun")
        if earlier.outcome.change:
            take_over(context, earlier.run, earlier.outcome.change.tree)
        evidence = store.evidence(earlier.run, earlier.outcome.effect)
        copy = _record(copy, Done(earlier.outcome, evidence))
    store.swap_once(once.key, None, copy)
    debt.join(effect.idempotency_key, context.run)
    return None


def _doubt(run: str, what: str) -> Failure:
    return failure("tool_error", "outcome_unknown", hint=f"Run {run} {what}.", run=run)


def _record(mine: OnceRow, done: Done) -> OnceRow:
    outcome = done.outcome
    assert isinstance(outcome, CommandFinished)
    if outcome.failure and outcome.failure.class_ in ("tool", "blocked"):
        return mine._replace(state="unknown")
    body = msgspec.json.encode(done)
    return mine._replace(state="done" if outcome.exit_code == 0 else "failed", body=body)


def _recorded(row: OnceRow, effect: RunCommand, *, theirs: bool) -> Done:
    outcome, evidence = msgspec.json.decode(row.body, type=tuple[CommandFinished, dict[str, str]])
    if theirs:  # its files belong to the step that ran it
        outcome = structs.replace(outcome, change=None)
        evidence.pop("patch", None)
    return Done(structs.replace(outcome, effect=effect.id, reused=True), evidence)


def _is_at_work(context: RunContext, row: OnceRow) -> bool:
    store = context.store
    return row.state == "started" and any(
        store.status(each) == "running" for each in store.runs(id=row.run)
    )
