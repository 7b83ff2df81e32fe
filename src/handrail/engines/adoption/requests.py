"""What a core asks for, as its log shows it. Ids are left out, since each core counts its own."""

from collections import Counter
from typing import NamedTuple

from handrail.records import events
from handrail.records.events import Entry

# What must never be done a second time, and so is never done by adoption either.
_WORK = ("call", "step", "compensate", "finally", "question", "doubts")


class Moment(NamedTuple):
    step: str | None
    verdicts: int  # on that step and its attempts, so far


class Request(NamedTuple):
    """An effect or a question."""

    id: str
    kind: str
    name: str | None  # of a gate
    moment: Moment
    entry: Entry

    @property
    def is_work(self) -> bool:
        return self.kind in _WORK

    @property
    def signature(self) -> tuple[object, ...]:
        """Work pairs in its order. What judges work pairs only within the attempt it judged."""
        return (
            (self.kind, self.moment.step) if self.is_work else (self.kind, self.name, self.moment)
        )


class RequestReader:
    """Give it each event of one log, in order."""

    def __init__(self) -> None:
        self._verdicts: Counter[str | None] = Counter()

    def moment(self, step: str | None) -> Moment:
        return Moment(step, self._verdicts[step])

    def align(self, moment: Moment) -> None:
        """With another log, in which the attempt that is under way came at this moment."""
        self._verdicts[moment.step] = moment.verdicts

    def read(self, entry: Entry) -> Request | None:
        moment = self.moment(entry.step)
        match event := entry.event:
            case events.CallStarted():
                return Request(event.effect, "call", None, moment, entry)
            case events.CommandStarted():
                return Request(event.effect, event.purpose, event.name, moment, entry)
            case events.EffectStarted():
                return Request(event.effect, event.kind, None, moment, entry)
            case events.QuestionAsked():
                kind = "doubts" if event.doubts else "question"
                return Request(event.id, kind, None, moment, entry)
            case events.AttemptFinished() | events.StepFinished():
                self._verdicts[entry.step] += 1
        return None
