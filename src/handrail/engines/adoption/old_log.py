"""The log that is to be adopted: what its core asked for and was told, and how it judged."""

from collections.abc import Iterable
from typing import NamedTuple

from handrail.engines.adoption.requests import Moment, Request, RequestReader
from handrail.records import events, inputs
from handrail.records.events import AttemptFinished, Entry
from handrail.records.inputs import Answered, Input, Outcome, RunStarted

Response = Outcome | Answered


class Turn(NamedTuple):
    """One input, and what the old core made of it."""

    input: Entry
    requests: list[Request]
    given_up: list[str]  # the questions that it closed with no reply
    judged: list[Moment]  # the attempts and steps that it ended


class OldLog:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.turns: list[Turn] = []
        self.requests: dict[str, Request] = {}
        self.responses: dict[str, Response] = {}  # by request
        self.work: dict[Moment, Request] = {}  # the call or command that made each attempt
        self.verdicts: dict[Moment, AttemptFinished] = {}
        self.outputs: dict[str, object] = {}  # by the call or command that was accepted
        self.has_ended, self.length = False, 0
        self._tests_gates: dict[str | None, str | None] = {}  # the last to run, by step and in all
        reader = RequestReader()
        for entry in entries:
            self._note(entry, moment := reader.moment(entry.step))
            request = reader.read(entry)
            if reader.moment(entry.step) != moment:
                self.turns[-1].judged.append(moment)
            if request and request.kind == "readchange":  # today a part of the gate's one effect
                name = self._tests_gates.get(entry.step) or self._tests_gates.get(None)
                request = request._replace(kind="gate", name=name)
            if request:
                self.requests[request.id] = request
                self.turns[-1].requests.append(request)
                if request.kind in ("call", "step"):
                    self.work[request.moment] = request

    @property
    def start(self) -> RunStarted:
        start = self.turns[0].input.event
        assert isinstance(start, RunStarted)
        return start

    def can_pair(self, request: Request) -> bool:
        """Not a check that never ended, nor one whose outcome today's core cannot read."""
        outcome = self.responses.get(request.id)
        return request.is_work or not isinstance(outcome, inputs.Retired | None)

    @staticmethod
    def must_be_placed(request: Request, response: Response | None) -> bool:
        """A command step must, even with no outcome: it may have taken effect."""
        if isinstance(response, inputs.CallFinished):
            return response.text is not None or bool(response.usage.tokens)
        return request.kind in ("step", "compensate") or isinstance(response, Answered)

    def _note(self, entry: Entry, moment: Moment) -> None:
        self.length = entry.seq
        if isinstance(entry.event, Input):
            self.turns.append(Turn(entry, [], [], []))
        match event := entry.event:
            case Outcome() | Answered():
                self.responses[request_of(event)] = event
                if isinstance(event, inputs.TestsRan):
                    name = self.requests[event.effect].name
                    self._tests_gates |= {entry.step: name, None: name}
            case inputs.Resumed():
                for id in event.lost:
                    self.responses.setdefault(id, inputs.Lost(id))
            case events.QuestionClosed(answered=False):
                self.turns[-1].given_up.append(event.id)
            case events.RunChanged():
                self.has_ended = event.status in events.ENDED
            case AttemptFinished():
                self.verdicts[moment] = event
            case events.StepFinished(status="succeeded"):
                if accepted := self.work.get(Moment(entry.step, moment.verdicts - 1)):
                    self.outputs[accepted.id] = event.output


def request_of(response: Response) -> str:
    return response.question if isinstance(response, Answered) else response.effect
