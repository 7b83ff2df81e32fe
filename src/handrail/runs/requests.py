"""What a person can ask of a run. Each is checked here, and left for whoever drives it."""

import getpass
import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from handrail.contract.datatypes.schemas import Schema
from handrail.contract.problems import suggest
from handrail.contract.reading.run_inputs import typed
from handrail.records import events, inputs
from handrail.records.events import ENDED
from handrail.records.failures import HandrailError
from handrail.report.model.view import RunView
from handrail.runs.given_secrets import masked
from handrail.store.base import Evidence, RunRow, Store
from handrail.system.text import is_utf8, one_line, say

Budget = Mapping[str, float | None]


def resume(store: Store, row: RunRow, budget: Budget) -> None:
    if row.status == "running" and row.engine == "local" and store.is_held(row.id):
        raise HandrailError(f"another process holds run {row.id}; see: handrail show {row.id}")
    if not (row.settled and row.status in ENDED):
        store.send(row.id, inputs.Resumed(budget=dict(budget)))


def retry(
    store: Store,
    row: RunRow,
    budget: Budget,
    patch: Callable[[], tuple[inputs.PersonsPatch, Evidence]] | None = None,
    *,
    lane: str | None = None,
    note: str | None = None,
) -> None:
    if row.status not in ENDED:
        state = store.status(row)
        raise HandrailError(f"run {row.id} has not ended ({state}); see: handrail show {row.id}")
    if row.status == "succeeded" and not row.dead:
        raise HandrailError(f"run {row.id} succeeded, and has no dead letter to retry")
    if lane is not None or note is not None:
        view = RunView.of(store, row.id)
        lane, note = None if lane is None else _dead_lane(view, lane), _stored_note(view, note)
    change, evidence = patch() if patch else (None, None)
    store.send(row.id, inputs.Retried(_who(), dict(budget), change, lane, note), evidence)


def _dead_lane(view: RunView, name: str) -> str:
    lane = view.find_lane(name)
    if lane.status == "succeeded":
        raise HandrailError(
            one_line(f"lane {lane.address} succeeded. To change its work, make a branch of it")
            + " with `handrail apply`, and then: handrail revise BRANCH -m NOTE"
        )
    return str(lane.address)


def cancel(store: Store, row: RunRow) -> None:
    store.send(row.id, inputs.CancelRequested(_who()))


def answer(
    view: RunView, text: str, step: str | None, note: str | None = None, who: str | None = None
) -> bool:
    """False if that reply was given already."""
    waiting = dict(view.questions.values())
    if step is None and len(waiting) > 1:
        raise HandrailError(f"several steps wait; choose one with --step: {', '.join(waiting)}")
    asked = waiting.get(step or next(iter(waiting), ""))
    if asked is None:
        if _was_given(view, text, step):
            return False
        if step and waiting:
            raise HandrailError(f'"{step}" waits for no reply; {suggest(step, waiting)}')
        raise HandrailError(f"run {view.id} has no open question ({view.status})")
    value = _stored_reply(view, text, Schema(asked.schema))
    for _, sent in view.store.inbox(view.id):  # which the run has yet to hear, and will hear first
        if isinstance(sent, inputs.Answered) and sent.question == asked.id:
            if sent.value == value:
                return False
            raise HandrailError(f"{sent.who} has just given another reply, so this is not used")
    if asked.expires and asked.expires <= time.time():
        say("warning: the question has expired, so this reply is not used")
    view.store.send(
        view.id, inputs.Answered(asked.id, value, who or _who(), _stored_note(view, note))
    )
    return True


def require_asker(view: RunView, step: str | None, attempt: int) -> None:
    """An agent may ask again at the same step, and an earlier reply must not answer that."""
    for id, _ in view.questions.values():
        if step in (None, id) and view.steps[id].attempts != attempt:
            raise HandrailError(f'"{id}" now asks another question; see: handrail show {view.id}')


def reply(text: str, schema: Schema) -> Any:
    """The whole reply as YAML or JSON or, where it has one field, that field's value."""
    _require_utf8(text)
    fields = list(schema.resolve(schema.document).get("properties", ()))
    readings: list[Callable[[], Any]] = [lambda: typed(text, schema, (), "the reply")]
    if text.lstrip().startswith("{"):
        readings.append(lambda: typed(text, Schema({"type": "object"}), (), "the reply"))
    if len(fields) == 1:
        readings.append(lambda: {fields[0]: typed(text, schema, (fields[0],), "the reply")})
    problem = ""
    for read in readings:
        try:
            _require_utf8(json.dumps(value := read(), ensure_ascii=False))  # JSON can escape it
            if not (misfits := schema.misfits(value)):
                return value
            problem = "; ".join(map(str, misfits))
        except HandrailError as error:
            problem = str(error)
    shape = f"; give a JSON object with {', '.join(fields)}" if len(fields) > 1 else ""
    raise HandrailError(f"the reply does not fit: {problem}{shape}")


def _stored_reply(view: RunView, text: str, schema: Schema) -> Any:
    value = reply(text, schema)
    without = _masked(view, value, "the reply")
    return value if schema.misfits(without) else without  # one of the contract's own options


def _stored_note(view: RunView, note: str | None) -> str | None:
    if note is not None and not (note.strip() and is_utf8(note)):
        raise HandrailError("the note must be text in UTF-8, and not empty")
    return note and _masked(view, note, "the note")


def _masked(view: RunView, value: Any, what: str) -> Any:
    is_off = view.start.document.get("policy", {}).get("secrets") == "off"
    return value if is_off else masked(value, view.redactor, what)


def _require_utf8(text: str) -> None:
    if not is_utf8(text):
        raise HandrailError("the reply is not UTF-8")


def _was_given(view: RunView, text: str, step: str | None) -> bool:
    schemas = {}
    for entry in view.store.entries(view.id, types=("question_asked", "answered")):
        event = entry.event if step in (None, entry.step) else None
        if isinstance(event, events.QuestionAsked):
            schemas[event.id] = event.schema
        elif isinstance(event, inputs.Answered):
            with suppress(HandrailError):
                if _stored_reply(view, text, Schema(schemas[event.question])) == event.value:
                    return True
    return False


def _who() -> str:
    try:
        return f"{getpass.getuser()}@{os.uname().nodename}"
    except (KeyError, OSError):  # a container's user may have no name
        return f"{os.getuid()}@{os.uname().nodename}"
