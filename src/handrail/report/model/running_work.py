"""What a run is doing at this moment: its calls and commands, and what each agent has done."""

import msgspec
from msgspec import Struct

from handrail.records import events
from handrail.records.activity import Activity, activity_key
from handrail.records.events import Entry
from handrail.report.model.view import RunView

_MOST = 100
_COMMANDS = {"step": "its command", "compensate": "its compensation", "finally": "finally"}


class RunningWork(Struct, frozen=True):
    step: str | None  # None for a `finally` command
    attempt: int | None
    what: str  # such as "agent codex" or "gate tests pass"
    started: float
    activity: Activity | None  # of an agent or a proof, once it has worked for a second or two

    @property
    def progress(self) -> str | None:
        """Of a proof."""
        if not self.activity or not self.activity.stage:
            return None
        return f"{self.activity.stage}; tests done: {self.activity.tests:,}"


def running_work(view: RunView) -> list[RunningWork]:
    """The oldest first. What a killed run had in flight is not running."""
    entries = list(view.in_flight.items())[:_MOST] if view.status == "running" else []
    return [
        RunningWork(
            step=entry.step,
            attempt=entry.attempt,
            what=described(entry),
            started=entry.time,
            activity=_activity(view, effect),
        )
        for effect, entry in entries
    ]


def described(start: Entry) -> str:
    match event := start.event:
        case events.CallStarted():
            return f"agent {event.agent}"
        case events.CommandStarted():
            return _COMMANDS.get(event.purpose, f"gate {event.name}")
    assert isinstance(event, events.EffectStarted)
    return event.kind.replace("_", " ")


def _activity(view: RunView, effect: str) -> Activity | None:
    stored = view.store.meta(activity_key(view.id, effect))
    return msgspec.json.decode(stored, type=Activity) if stored else None
