"""Where a run stands, folded from its log. Every report starts from this."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from handrail.records import events, inputs
from handrail.records.address import Address, Part
from handrail.records.events import Entry
from handrail.records.facts import Diff
from handrail.records.failures import Failure, HandrailError
from handrail.records.proof import Proof
from handrail.records.revisions import Landing
from handrail.report.model.settling import settled
from handrail.store.base import Store
from handrail.store.cursor import Cursor
from handrail.system.redaction import Redactor
from handrail.system.text import one_line

_STOPPED = ("interrupted", "paused")
_STARTS_AN_EFFECT = (events.CallStarted, events.CommandStarted, events.EffectStarted)


@dataclass(slots=True)
class LaneView:
    step: str  # its fan-out
    key: str
    item: Any
    needs: Sequence[str] = ()  # the keys of the lanes, and the revisions, that it starts from
    status: str = "pending"
    error: Failure | None = None
    proof: Proof | None = None
    ended_by: Failure | None = None  # a route took this failure to `end`, so the lane succeeded
    # Only once it has ended, and only under `merge: false` or `pick`:
    base: str | None = None
    tree: str | None = None
    diff: Diff | None = None
    commit: str | None = None  # the message that its contract words

    @property
    def address(self) -> Address:
        return Address.parse(self.step).in_lane(self.key)


@dataclass(slots=True)
class StepView:
    id: str
    status: str = "pending"
    attempts: int = 0
    calls: int = 0  # those that this run paid for
    output: Any = None
    error: Failure | None = None
    diff: Diff | None = None
    partial: bool = False
    compensated: bool = False
    left_to: str | None = None  # it was not undone, since this run relies on it too
    started: float | None = None
    ended: float | None = None
    tokens: int | None = None
    usd: float | None = None
    proof: Proof | None = None
    summary: str | None = None  # the agent's own
    evals: tuple[events.Eval, ...] = ()  # of its last attempt
    warnings: tuple[str, ...] = ()  # likewise
    not_kept: tuple[str, ...] = ()  # likewise
    reused_from: str | None = None  # the run that paid for its last call
    not_repeated: bool = False  # a `once` command, whose recorded outcome was taken
    lanes: dict[str, LaneView] | None = None
    separate: bool = False  # each of its lanes is a result of its own
    has_lane_trees: bool = False  # as rivals have, before one is picked
    picked: events.LanePicked | None = None
    landing: Landing | None = None  # what it brought in, or how its unmerged lanes go together
    _address: Address | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def address(self) -> Address:
        """Parsed on first use: of a large run's steps, few are ever looked at."""
        if self._address is None:
            self._address = Address.parse(self.id)
        return self._address

    @property
    def in_lane(self) -> bool:
        return "[" in self.id  # which no step's own name can hold

    @property
    def node(self) -> str:
        """Its address without lane keys, which is the same in every lane: `each.fix`."""
        return str(
            Address(tuple(Part(part.step) for part in self.address.parts), self.address.aside)
        )

    @property
    def has_results(self) -> bool:
        """Whether its lanes are results to look at one by one, as tickets and rivals are."""
        return self.separate or self.has_lane_trees or self.picked is not None


def text_output(steps: Iterable[StepView], name: str) -> str:
    """From the first of these steps that gave one."""
    values = (step.output.get(name) for step in steps if isinstance(step.output, dict))
    return next((value for value in values if value and isinstance(value, str)), "")


class Remark(NamedTuple):
    """A person's reply to a question, or their note."""

    lane: Address
    who: str
    text: str
    question: str | None = None


@dataclass(slots=True)
class Totals:
    calls: int = 0  # those that this run paid for
    reused: int = 0
    known: dict[str, float] = field(default_factory=dict)
    unknown: set[str] = field(default_factory=set)  # what some answer came without

    def total(self, name: str) -> float | None:
        return None if name in self.unknown else self.known.get(name, None if self.calls else 0)


def only_judges(start: inputs.RunStarted) -> bool:
    """`prove` and `land` told their caller the verdict, and are asked anew once files change."""
    return start.source is None and start.contract.name in ("prove", "land")


class RunView:
    def __init__(self, store: Store, run: str) -> None:
        self.store, self.id = store, run
        self.cursor = Cursor(store, run, 1)
        self._begin(*store.start(run))

    def _begin(self, start: inputs.RunStarted, time: float) -> None:
        self.start, self.started = start, time
        self.seq, self.updated = 1, self.started
        self.announced = events.RunChanged("running")
        self.status = "running"  # as `announced`, or interrupted
        self.state_version = 0
        self.state: dict[str, Any] = {}
        self.tree: str | None = None  # the last checkpoint
        self.steps: dict[str, StepView] = {}  # those that the log names
        self.lane_counts: Counter[str] = Counter()  # by status
        self.totals = Totals()
        self.questions: dict[str, tuple[str, events.QuestionAsked]] = {}  # open, with their step
        self.dead_letters: dict[str, events.DeadLetter] = {}
        self.rejected: dict[Address, str | None] = {}  # by lane, the tree that a person turned down
        self.remarks: list[Remark] = []
        self.failed_alerts: list[Failure] = []
        self.blocked_at: str | None = None  # the step that last paused the run
        self.in_flight: dict[str, Entry] = {}  # by effect, the entry that started it
        self._judges: dict[str, list[str]] = {}  # by the step that they judge

    @classmethod
    def of(cls, store: Store, name: str) -> "RunView":
        view = cls(store, store.find(name).id)
        view.catch_up()
        return view

    def catch_up(self) -> None:
        for _ in self.follow():
            pass

    @property
    def updated_branch(self) -> str | None:
        """The branch that `apply` adds to, where the contract has `updates`."""
        name = self.start.document.get("updates")
        return self.start.inputs[name] if name else None

    @cached_property
    def redactor(self) -> Redactor:
        """For what the log holds as it was given: inputs, replies, and what was made of them."""
        patterns = self.start.document.get("policy", {}).get("redact", ())
        # A diff's unchanged lines can come from one of these.
        files = self.start.snapshot.private_files(self.start.repo) if self.start.snapshot else ()
        return Redactor.from_environment(patterns, contract=self.start.document, files=files)

    def follow(self) -> Iterator[Entry]:
        """Take in the entries that are new, and give each."""
        status = self.store.status(self.store.find(self.id))
        for entry in self.cursor.new_entries():
            self._take(entry)
            yield entry
        logged = self.announced.status
        self.status = status if (status, logged) == ("interrupted", "running") else logged

    def ordered_steps(self) -> Iterator[StepView]:
        """As the contract lists them. Each is followed by the steps within it, and its judges."""
        return self._below(self.start.document["steps"], "")

    def lanes(self) -> Iterator[LaneView]:
        """Of every fan-out, at any depth."""
        return (lane for step in self.steps.values() for lane in (step.lanes or {}).values())

    def lane_at(self, address: Address) -> LaneView | None:
        if not address.parts or address != address.lane:
            return None
        fan_out = self.steps.get(str(address.parent.step(address.name)))
        return (fan_out.lanes or {}).get(address.parts[-1].key or "") if fan_out else None

    def remarks_at(self, lane: Address) -> list[Remark]:
        """Its own, and those of the lanes that it is in."""
        depth = len(lane.parts)
        return [r for r in self.remarks if len(r.lane.parts) <= depth and r.lane.meets(lane)]

    def find_lane(self, name: str) -> LaneView:
        """By its address, as `each[KEY]`, or by its key alone where only one lane has that."""
        if lane := self.lane_at(Address.parse(name)):
            return lane
        found = [lane for lane in self.lanes() if lane.key == name]
        if len(found) == 1:
            return found[0]
        if found:
            fits = ", ".join(str(lane.address) for lane in found[:5])
            raise HandrailError(one_line(f'"{name}" fits several lanes: {fits}'))
        advice = f"list them with: handrail show {self.id}"
        raise HandrailError(one_line(f'run {self.id} has no lane "{name}"; {advice}'))

    def status_of(self, step: StepView) -> str:
        if step.status == "running" and self.status != "running":
            waiting = (self.steps[id].address for id, _ in self.questions.values())
            asking = self.status == "needs_input" and any(map(step.address.holds, waiting))
            return "needs_input" if asking else "pending"
        return "skipped" if (step.status, self.status) == ("pending", "succeeded") else step.status

    def state_of(self, step: StepView) -> str:
        """For a person. The JSON calls a step pending when it was cut off."""
        was_cut_off = step.status == "running" and self.status in _STOPPED
        return self.status if was_cut_off else self.status_of(step)

    def lane_statuses(self, step: StepView) -> dict[str, str]:
        """By key. To the log a lane is running until it ends, also while it waits for a person."""
        depth, asking = len(step.address.parts), set()
        for id, _ in self.questions.values():
            if step.address.holds(address := self.steps[id].address):
                asking.add(address.parts[depth - 1].key)
        begun = self.status if self.status in ("running", *_STOPPED) else "unfinished"
        renamed = {"running": begun}
        return {
            key: "needs_input" if key in asking else renamed.get(lane.status, lane.status)
            for key, lane in (step.lanes or {}).items()
        }

    def _below(self, steps: dict[str, Any], prefix: str) -> Iterator[StepView]:
        for name, written in steps.items():
            step = self.steps.get(id := prefix + name) or StepView(id)
            yield step
            if "used" in written:
                yield from self._below(written["used"]["steps"], f"{id}.")
            for key in step.lanes or ():
                inner = written.get("steps") or {key: written["parallel"][key]}
                yield from self._below(inner, f"{id}[{key}].")
            for judge in self._judges.get(id, ()):
                yield self.steps[judge]

    def _new_step(self, id: str) -> StepView:
        step = self.steps[id] = StepView(id)
        if ":" in id and step.address.aside not in (None, "compensate"):
            self._judges.setdefault(str(step.address.own), []).append(id)
        return step

    def _take(self, entry: Entry) -> None:
        self.seq, self.updated, self.state_version = entry.seq, entry.time, entry.state_version
        event, address = entry.event, entry.step
        if effect := getattr(event, "effect", None):  # far quicker than to ask for its class
            if isinstance(event, _STARTS_AN_EFFECT):
                self.in_flight[effect] = entry
            elif isinstance(event, inputs.Outcome):
                self.in_flight.pop(effect, None)
        elif address is None and isinstance(event, inputs.Resumed):
            for effect in event.lost:
                self.in_flight.pop(effect, None)
        if type(event) is events.Committed:
            self.tree = event.tree or self.tree
            self.state = event.state_after(self.state)
        elif address is None:
            if isinstance(event, events.RunChanged):
                self.announced = event
            elif isinstance(event, events.FinallyFailed):
                self.failed_alerts.append(event.failure)
            elif isinstance(event, inputs.Retried) and event.note:
                self.remarks.append(Remark(Address.parse(event.lane or ""), event.who, event.note))
            elif isinstance(event, inputs.RunStarted):  # it was adopted
                self._begin(event, entry.time)
        else:
            step = self.steps.get(address) or self._new_step(address)
            if entry.attempt and entry.attempt > step.attempts:
                step.attempts = entry.attempt
            self._take_for(step, entry)

    def _take_for(self, step: StepView, entry: Entry) -> None:
        """The cases that every lane has come first, since a wide run has thousands."""
        match event := entry.event:
            case events.LaneChanged():
                assert step.lanes
                lane = step.lanes[event.key]
                self.lane_counts[lane.status] -= 1
                self.lane_counts[event.status] += 1
                lane.status, lane.error = event.status, event.error
                lane.proof, lane.commit = event.proof, event.commit
                lane.base, lane.tree, lane.diff = event.base, event.tree, event.diff
                step.has_lane_trees |= event.tree is not None
            case events.CallStarted():
                step.status = "running"
                step.calls += 1
                self.totals.calls += 1
            case inputs.CallFinished():
                self._charge(step, event)
            case events.AttemptFinished():
                _judged(step, event)
            case events.StepStarted():
                step.status, step.error, step.compensated = "running", None, False
                step.started, step.ended = step.started or entry.time, None
                step.not_repeated, step.left_to, step.landing = False, None, None
                if self.rejected:
                    self.rejected.pop(step.address.lane, None)
            case events.StepFinished(status="pending" | "failed") if self._is_rejected(step):
                # It is undone, but what it had made is still worth reading.
                step.status, step.error, step.ended = event.status, event.error, entry.time
                step.output, step.proof = None, step.proof or event.proof
            case events.StepFinished():
                step.status, step.output, step.error = event.status, event.output, event.error
                step.diff, step.partial, step.ended = event.diff, event.partial, entry.time
                refusal = step.proof if event.status == "failed" else None
                step.proof, step.summary = event.proof or refusal, event.summary
            case events.Routed(by="on_failure", to="end") if step.address.parent.parts:
                if ended := self.lane_at(step.address.parent):
                    ended.ended_by = step.error
            case inputs.Brought():
                step.landing = event.landing
            case events.LanePicked():
                step.picked = event
            case inputs.CommandFinished() if event.reused:
                step.not_repeated = True
            case events.CommandStarted() if event.purpose == "step":
                step.status = "running"
            case events.RetryScheduled() if event.failure_class == "tool":
                step.status = "needs_tool_retry"
            case events.LanesPlanned():
                self._plan(step, event)
            case events.QuestionAsked():
                step.status = "needs_input"
                self.questions[event.id] = step.id, event
            case inputs.Answered() if event.question in self.questions:
                self._settle_doubts(event)
                self._note_remarks(step.address.lane, event)
            case events.QuestionClosed():
                _, asked = self.questions.pop(event.id)
                step.status = "succeeded" if asked.doubts else "running"  # doubts follow the work
            case events.Blocked():
                self.blocked_at = step.id
            case events.DeadLetter():
                self.dead_letters[step.id] = event
            case events.DeadLetterClosed():
                del self.dead_letters[step.id]
            case events.Compensated() if event.left_to:
                step.left_to = event.left_to
            case events.Compensated() if not event.failure:
                step.status, step.compensated = "pending", True

    def _settle_doubts(self, reply: inputs.Answered) -> None:
        id, asked = self.questions[reply.question]
        lane = self.steps[id].address.lane
        for step in self.steps.values() if asked.doubts else ():
            if step.proof and lane.holds(step.address):
                step.proof = settled(step.proof, asked, reply)
        if asked.doubts and reply.value == "reject":
            own = self.lane_at(lane)
            self.rejected[lane] = own.tree if own else self.tree

    def _note_remarks(self, lane: Address, reply: inputs.Answered) -> None:
        if not (asked := self.questions[reply.question][1]).doubts:
            value = reply.value
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            self.remarks.append(Remark(lane, reply.who, text, asked.question))
        if reply.note:
            self.remarks.append(Remark(lane, reply.who, reply.note))

    def _is_rejected(self, step: StepView) -> bool:
        return bool(self.rejected) and step.address.lane in self.rejected

    def _plan(self, step: StepView, plan: events.LanesPlanned) -> None:
        self.lane_counts.subtract(lane.status for lane in (step.lanes or {}).values())
        self.lane_counts["pending"] += len(plan.keys)
        if step.lanes:  # what an earlier visit did no longer stands, but attempts count on
            address = step.address
            for stale in [each for each in self.steps.values() if address.holds(each.address)]:
                self.steps[stale.id] = StepView(stale.id, attempts=stale.attempts)
        pairs = zip(plan.keys, plan.items, strict=True)
        step.lanes = {k: LaneView(step.id, k, item, plan.needs.get(k, ())) for k, item in pairs}
        step.separate, step.picked, step.landing = plan.separate, None, None
        step.has_lane_trees = False

    def _charge(self, step: StepView, call: inputs.CallFinished) -> None:
        totals = self.totals
        step.reused_from = call.reused_from
        if call.reused_from:
            step.calls -= 1
            totals.calls -= 1
            totals.reused += 1
            return
        for name, amount in (("tokens", call.usage.tokens), ("usd", call.usage.usd)):
            if amount is not None:
                totals.known[name] = totals.known.get(name, 0) + amount
                setattr(step, name, (getattr(step, name) or 0) + amount)
            elif call.text is not None:
                totals.unknown.add(name)


def _judged(step: StepView, verdict: events.AttemptFinished) -> None:
    if step.status != "succeeded":
        step.proof, step.warnings = verdict.proof, verdict.warnings
        step.evals, step.not_kept = _shared(verdict.evals), verdict.not_kept
        return
    # Some of its gates ran again, on a later tree: after a mended merge, or under `always`.
    again = {each.name for each in verdict.evals}
    step.evals = (*(each for each in step.evals if each.name not in again), *verdict.evals)
    step.proof = verdict.proof or step.proof
    if verdict.failure:
        step.status, step.error = "failed", verdict.failure


@lru_cache(maxsize=64)
def _shared(evals: tuple[events.Eval, ...]) -> tuple[events.Eval, ...]:
    """Most lanes of a wide run have equal evals, so one copy serves them all."""
    return evals
