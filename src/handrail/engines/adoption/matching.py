"""Feeding an old log's inputs to today's core, each to the request that stands for its own."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from msgspec import structs

from handrail.contract.building.build import workflow_of
from handrail.core.diffs import Fetch
from handrail.core.machine import Machine
from handrail.effects.context import Done
from handrail.engines.adoption import conversions
from handrail.engines.adoption.old_log import OldLog, Response, Turn, request_of
from handrail.engines.adoption.requests import Moment, Request, RequestReader
from handrail.records import events, inputs
from handrail.records.effects import Call, Effect
from handrail.records.events import Entry
from handrail.records.inputs import Answered, AnyInput, Outcome, RunStarted
from handrail.records.proof_effects import Baseline
from handrail.store.base import Evidence

Perform = Callable[[Effect], Done]


@dataclass
class NewLog:
    machine: Machine
    entries: list[Entry] = field(default_factory=list)
    ids: dict[str, str] = field(default_factory=dict)  # today's, by the old effect or question
    kept_evidence: dict[str, str] = field(default_factory=dict)  # the old effect, by today's
    new_evidence: Evidence = field(default_factory=dict)
    unplaced: list[Entry] = field(default_factory=list)  # of the old log


def new_log(run: str, old: OldLog, start: RunStarted, fetch: Fetch, perform: Perform) -> NewLog:
    """`fetch` reads the old log's evidence, and `perform` gets no call and no command step."""
    converted = old.responses | conversions.with_text_outputs(old, workflow_of(start))
    new = _Matching(run, old, start, fetch=fetch, perform=perform).feed_all(converted)
    if new.unplaced and (rejections := conversions.with_rejections(old)):
        again = _Matching(run, old, start, fetch=fetch, perform=perform)
        return again.feed_all(converted | rejections)
    return new


def renamed(response: Response, id: str) -> AnyInput:
    name = "question" if isinstance(response, Answered) else "effect"
    message: AnyInput = structs.replace(response, **{name: id})  # type: ignore[assignment]
    return message


class _Matching:
    """Either core may ask first, so a request or a response waits until its counterpart comes."""

    def __init__(
        self, run: str, old: OldLog, start: RunStarted, *, fetch: Fetch, perform: Perform
    ) -> None:
        self._old, self._start, self._fetch_old, self._perform = old, start, fetch, perform
        self._machine = Machine(run, start, workflow_of(start), self._fetch)
        self._new, self._reader = NewLog(self._machine), RequestReader()
        self._now = 0.0
        # By signature, oldest first: the requests that the other core has yet to make.
        self._only_old: defaultdict[object, deque[Request]] = defaultdict(deque)
        self._only_new: defaultdict[object, deque[Request]] = defaultdict(deque)
        self._awaited: set[str] = set()  # the work among `_only_old`
        self._unpaired: dict[str, Request] = {}  # all of `_only_new`, in the order of asking
        self._effects: dict[str, Effect] = {}
        self._early: dict[str, Response] = {}  # responses to `_only_old`
        self._due: deque[AnyInput] = deque()
        # Where the old core stands.
        self._to_come = Counter(r.signature for r in old.requests.values() if old.can_pair(r))
        self._checking: Counter[Moment] = Counter()  # in flight, and not to be paired
        self._passed: set[Moment] = set()  # it ended these, or asked in them what today's has not

    def feed_all(self, responses: Mapping[str, Response]) -> NewLog:
        for turn in self._old.turns:
            self._now = turn.input.time
            self._take_input(turn.input, responses)
            self._take_decisions(turn)
            self._catch_up()
        self._catch_up(wholly=self._old.has_ended)
        self._wait_out_backoffs()
        new = self._new
        for id, request in self._old.requests.items():
            if id not in new.ids and self._old.must_be_placed(request, responses.get(id)):
                new.unplaced.append(request.entry)
        for seq, entry in enumerate(new.entries, 1):
            entry.seq = seq
        return new

    def _take_input(self, entry: Entry, responses: Mapping[str, Response]) -> None:
        match message := entry.event:
            case RunStarted():
                self._feed(self._start)
            case Outcome() | Answered():
                self._respond(responses[request_of(message)])
            case inputs.Resumed():
                ids = self._new.ids
                self._feed(
                    structs.replace(
                        message, lost=tuple(ids[id] for id in message.lost if id in ids)
                    )
                )
                for id in message.lost:
                    self._respond(inputs.Lost(id))
            case inputs.Retried() | inputs.CancelRequested():
                self._catch_up(wholly=True)
                self._wait_out_backoffs()
                if not self._machine.accepts(message):
                    self._new.unplaced.append(entry)
                self._feed(message)
            case inputs.Suspended() | inputs.Tick():
                self._feed(message)

    def _respond(self, response: Response) -> None:
        request = self._old.requests.get(request_of(response))
        if request is None:
            return
        self._checking[request.moment] -= not self._old.can_pair(request)
        if id := self._new.ids.get(request.id):
            self._feed(renamed(response, id))
        else:
            self._early[request.id] = response

    def _take_decisions(self, turn: Turn) -> None:
        for id in self._awaited.intersection(turn.given_up):
            request = self._old.requests[id]
            self._awaited.remove(id)
            self._only_old[request.signature].remove(request)
        for request in turn.requests:
            if not self._old.can_pair(request):
                self._checking[request.moment] += 1
                continue
            self._to_come[request.signature] -= 1
            self._only_old[request.signature].append(request)
            if request.is_work:
                self._awaited.add(request.id)
            self._pair(request.signature)
            if request.id not in self._new.ids:
                self._passed.add(request.moment)
        self._passed.update(turn.judged)
        self._feed_due()

    def _catch_up(self, *, wholly: bool = False) -> None:
        """Answer the checks that only today's core asks for, where the old one is further on."""
        while any(
            self._answer_unpaired(request)
            for request in list(self._unpaired.values())
            if wholly or self._awaited or request.moment in self._passed
        ):
            pass

    def _answer_unpaired(self, request: Request) -> bool:
        """Not while the old core is checking that step: this may stand for what it is doing."""
        if request.is_work or self._to_come[request.signature] or self._checking[request.moment]:
            return False
        effect = self._effects[request.id]
        if recalled := conversions.recalled_proof(self._old, effect, request.moment):
            outcome = recalled.outcome
            if recalled.evidence:
                self._new.kept_evidence[effect.id] = recalled.evidence
        elif isinstance(effect, Baseline):
            if request.moment not in self._passed:
                return False
            outcome = inputs.BaselineFinished(effect.id)  # its note is for a call that was made
        else:
            outcome, self._new.new_evidence[effect.id] = self._perform(effect)
        self._feed(outcome)
        return True

    def _wait_out_backoffs(self) -> None:
        """Today's core may wait longer than the old one did. No question expires for that."""
        while self._awaited and (timer := self._machine.next_backoff) is not None:
            self._now = timer
            self._feed(inputs.Tick())
            self._catch_up()

    def _feed(self, message: AnyInput) -> None:
        self._due.append(message)
        self._feed_due()

    def _feed_due(self) -> None:
        while self._due:
            transition = self._machine.feed(message := self._due.popleft(), self._now)
            self._new.entries += transition.entries
            self._effects |= {effect.id: effect for effect in transition.effects}
            if isinstance(message, Outcome):
                self._withdraw(message.effect)
            for entry in transition.entries:
                self._take_new(entry)
            self._due += (inputs.Lost(id) for id in transition.abandoned if id in self._unpaired)

    def _take_new(self, entry: Entry) -> None:
        if isinstance(entry.event, events.QuestionClosed):
            self._withdraw(entry.event.id)
        elif request := self._reader.read(entry):
            self._unpaired[request.id] = request
            self._only_new[request.signature].append(request)
            self._pair(request.signature)

    def _withdraw(self, id: str) -> None:
        if request := self._unpaired.pop(id, None):
            self._only_new[request.signature].remove(request)

    def _pair(self, signature: object) -> None:
        olds, news = self._only_old[signature], self._only_new[signature]
        if not (olds and news and self._asks_the_same(olds[0], news[0])):
            return
        old, new = olds.popleft(), news.popleft()
        self._awaited.discard(old.id)
        del self._unpaired[new.id]
        self._new.ids[old.id], self._new.kept_evidence[new.id] = new.id, old.id
        if old.kind in ("call", "step"):
            self._reader.align(old.moment)
        if response := self._early.pop(old.id, None):
            self._due.append(renamed(response, new.id))

    def _asks_the_same(self, old: Request, new: Request) -> bool:
        """An answer holds only for the files that it was given, and a reply for what was asked."""
        then, now, response = old.entry.event, new.entry.event, self._old.responses.get(old.id)
        if isinstance(then, events.QuestionAsked) and isinstance(now, events.QuestionAsked):
            fits = response is None or self._machine.accepts(renamed(response, new.id))
            return fits and set(now.doubts) <= set(then.doubts)
        if isinstance(call := self._effects[new.id], Call) and isinstance(then, events.CallStarted):
            if then.reuse:
                return then.reuse.tree == (call.start_from or call.tree)
            if isinstance(response, inputs.CallFinished) and response.change:
                return response.change.base == call.tree
        return True

    def _fetch(self, effect: str, name: str) -> str:
        if effect in self._new.new_evidence:
            return self._new.new_evidence[effect].get(name, "")
        old = self._new.kept_evidence.get(effect, effect)  # a person's patch keeps its id
        return self._fetch_old(old, name)
