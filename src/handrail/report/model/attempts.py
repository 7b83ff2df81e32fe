"""A step's attempts, gathered from the log: what was asked, what came back, and the verdict."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import structs

from handrail.records import events, inputs
from handrail.records.address import Address
from handrail.records.events import Entry
from handrail.records.failures import Failure
from handrail.report.model.settling import settled
from handrail.store.base import Store

SETTLING = ("question_asked", "answered")
_GAVE_UP = events.Eval("task", False, "status")


@dataclass(slots=True)
class Attempt:
    """Its texts are the evidence of `effect`: envelope, prompt, command, stdout, stderr, tools
    and patch. Each gate's are that of its eval's `effect`."""

    step: str
    number: int
    started: float
    ended: float | None = None
    effect: str | None = None  # the call or the command; a question or a fan-out has none
    call: events.CallStarted | None = None
    outcome: inputs.CallFinished | inputs.CommandFinished | None = None
    verdict: events.AttemptFinished | None = None
    questions: list[events.QuestionAsked] = field(default_factory=list)
    replies: list[inputs.Answered] = field(default_factory=list)
    conflict: Failure | None = None  # it passed, but its lane could not be merged
    rejected_by: str | None = None  # it passed, but a person turned its work down
    sent_back: bool = False  # it passed, but a later step had it done again

    def status(self, run_status: str) -> str:
        if not self.verdict:
            if self.questions and not self.replies and run_status not in events.ENDED:
                return "asked"
            return "running" if run_status == "running" else "unfinished"
        if self.verdict.asked:
            return "asked"
        if self.rejected_by:
            return "rejected"
        if not (cause := self.verdict.failure):
            return "conflicted" if self.conflict else "accepted"
        if cause.code == "doubted":  # its work is kept, and the agent is asked to do better
            return "doubted"
        # Neither a crash nor a block is a verdict on the work.
        stopped = cause.class_ == "blocked" or cause.code == "interrupted"
        return "unfinished" if stopped else "rejected"


def with_status(verdict: events.AttemptFinished) -> list[events.Eval]:
    """An agent's evals, for a rate: the log has the check of its `status` only when that fails."""
    tasks = [each for each in verdict.evals if each.type == "task"]
    accepted = not (verdict.failure or verdict.asked)
    passed = tasks[0] != _GAVE_UP if tasks else accepted
    return [*[events.Eval("task", True, _GAVE_UP.name)] * passed, *verdict.evals]


def attempts_at(store: Store, run: str, step: str) -> list[Attempt]:
    """Its doubts may have been put to a person at another step, such as the one that holds it."""
    others = (entry for entry in store.entries(run, types=SETTLING) if entry.step != step)
    entries = heapq.merge(store.entries(run, step=step), others, key=lambda entry: entry.seq)
    return attempts(entries).get(step, [])


def attempts(
    entries: Iterable[Entry], earlier: dict[str, list[Attempt]] | None = None
) -> dict[str, list[Attempt]]:
    """By step address, in order. They are added to `earlier`, if it is given."""
    steps = {} if earlier is None else earlier
    for entry in entries:
        if isinstance(entry.event, inputs.RunStarted):  # again, if the run was adopted
            steps.clear()
        if (conflict := _conflict_in(entry)) and (tried := steps.get(entry.step or "")):
            tried[-1].conflict = conflict
        if isinstance(entry.event, events.Routed) and entry.step in steps:
            _note_return(steps, entry.step, entry.event)
        if entry.step is None or entry.attempt is None:
            continue
        listed = steps.setdefault(entry.step, [])
        if not listed or listed[-1].number < entry.attempt:
            listed.append(Attempt(entry.step, entry.attempt, entry.time))
        attempt = listed[-1]
        match event := entry.event:
            case events.CallStarted():
                attempt.effect, attempt.call = event.effect, event
            case events.CommandStarted(purpose="step"):
                attempt.effect = event.effect
            case inputs.CallFinished() | inputs.CommandFinished() if event.effect == attempt.effect:
                attempt.outcome = event
            case events.AttemptFinished():
                attempt.verdict, attempt.ended = event, entry.time
            case events.QuestionAsked():
                attempt.questions.append(event)
            case inputs.Answered():
                attempt.replies.append(event)
                for asked in attempt.questions:
                    if asked.doubts and asked.id == event.question:
                        _settle(steps, Address.parse(entry.step), asked, event)
    return steps


def _note_return(steps: dict[str, list[Attempt]], source: str, route: events.Routed) -> None:
    target = steps.get(str(Address.parse(source).parent.step(route.to)))
    if target and target[0].started < steps[source][0].started:
        target[-1].sent_back = True


def _settle(
    steps: dict[str, list[Attempt]],
    asker: Address,
    asked: events.QuestionAsked,
    reply: inputs.Answered,
) -> None:
    """The reply is about the asking step, and each one that proved its work or raised a doubt."""
    for id, tried in steps.items():
        last = next((a for a in reversed(tried) if a.verdict and not a.verdict.failure), None)
        if not (last and last.verdict and asker.lane.holds(address := Address.parse(id))):
            continue
        proof = settled(last.verdict.proof, asked, reply)
        is_about = (
            address == asker or proof != last.verdict.proof or (proof and asker.holds(address))
        )
        last.verdict = structs.replace(last.verdict, proof=proof)
        if is_about and reply.value == "reject":
            last.rejected_by = reply.who


def _conflict_in(entry: Entry) -> Failure | None:
    event = entry.event
    if isinstance(event, events.StepFinished) and event.status == "pending" and event.error:
        return event.error if event.error.code == "merge_conflict" else None
    return None
