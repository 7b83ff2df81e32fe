"""The record that keeps a `once` command from running twice, whatever crashes."""

import threading
import time
from collections.abc import Callable

import msgspec
from msgspec import structs

from handrail.effects.context import Done, RunContext
from handrail.records.effects import RunCommand
from handrail.records.failures import Failed, Stopped, failure
from handrail.records.inputs import CommandFinished
from handrail.store.base import OnceRow

_POLL_SECONDS = 0.2


def at_most_once(
    context: RunContext, effect: RunCommand, stop: threading.Event, run: Callable[[], Done]
) -> Done:
    once, store = effect.once, context.store
    assert once
    mine = OnceRow(context.run, effect.idempotency_key, "started")
    deadline = time.monotonic() + effect.timeout
    while True:
        row = store.once(once.key)
        theirs = row is not None and row.owner != mine.owner
        if row and (
            row.state == "done" or (row.state == "failed" and not theirs and not once.after_failure)
        ):
            return _recorded(row, effect, theirs=theirs)
        if row and row.state == "started" and theirs and _is_live(context, row.run):
            if stop.wait(_POLL_SECONDS):
                raise Stopped
            if time.monotonic() < deadline:
                continue
        if row and row.state != "failed" and not once.rerun and once.done_with is None:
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


def undo(context: RunContext, effect: RunCommand, run: Callable[[], Done]) -> Done:
    """Compensate, and free the key.

    With no record, the command never ran or is undone already. Another step's is that step's.
    """
    assert effect.once
    row = context.store.once(effect.once.key)
    if not row or row.owner != effect.idempotency_key:
        return Done(CommandFinished(effect.id, 0, reused=True), {})
    done = run()
    assert isinstance(done.outcome, CommandFinished)
    if done.outcome.exit_code == 0 and not done.outcome.failure:
        context.store.release_once(effect.once.key)
    return done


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


def _is_live(context: RunContext, run: str) -> bool:
    return any(context.store.status(row) == "running" for row in context.store.runs(id=run))
