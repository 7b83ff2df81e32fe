"""What a lane owes at its end: gates on its last tree, and a person's word on doubts."""

from dataclasses import replace

from handrail.contract.datatypes.schemas import Schema
from handrail.contract.model import CommandWork, Gate, Step, walk
from handrail.core.candidate import Candidate
from handrail.core.gates.evals import task_eval
from handrail.core.kernel import Task
from handrail.core.lane import Lane, UngatedMerge
from handrail.core.ledger import LastingGate, doubt_lines
from handrail.core.retries import feedback_for
from handrail.core.rewinds import rewind_lane
from handrail.core.run import Run
from handrail.core.steps.judges import judge
from handrail.core.steps.questions import wait_for_reply
from handrail.core.visit import Visit
from handrail.records import events
from handrail.records.failures import Failed, Failure, failure

_CHOICES = ["accept", "reject"]


class FailedLate(Failed):
    """A step that had succeeded is found wanting. No route of its applies any more."""

    def __init__(self, cause: Failure, visit: Visit) -> None:
        super().__init__(cause)
        self.visit = visit


def gate_mended_merge(run: Run, lane: Lane, owed: UngatedMerge) -> Task[tuple[Visit, Candidate]]:
    """If it still fails, a `retry` goes back to the step that was to mend it."""
    visit = _late_visit(run, lane, owed.step, owed.base)
    try:
        return visit, (yield from _gate_again(visit, owed.gates))
    except FailedLate as failed:
        lane.at.position, lane.at.feedback = owed.mender, (feedback_for(failed.failure),)
        raise


def gate_last_tree(run: Run, lane: Lane) -> Task[None]:
    """Run each gate with `always` that has not seen the tree which the lane ends with."""
    at = lane.at
    due = [each for each in at.ledger.lasting.values() if each.passed_on != at.tree]
    for index, owed in enumerate(due):
        visit = _late_visit(run, lane, lane.steps[owed.position], owed.base)
        try:
            candidate = yield from _gate_again(visit, (owed.gate,))
        except FailedLate as failed:
            _send_to_last_writer(lane, failed.failure)
            raise
        at.ledger = at.ledger.with_lasting([LastingGate(owed.gate, owed.base, at.tree, 0)])
        if candidate.proof:
            name = f"{lane.lineage}{lane.address} at its end {index}"
            at.ledger = at.ledger.with_proof(name, candidate.proof, owed.position)


def settle_doubts(run: Run, lane: Lane) -> Task[None]:
    """Ask a person. If they reject the work, it is rolled back, and a `retry` does it anew."""
    if not (doubts := lane.at.ledger.open_doubts()):
        return
    position = min(doubts.values())
    visit = Visit(run, lane, lane.steps[position])
    visit.attempt = run.last_attempt(visit.address)
    text = (
        f"The tests pass, but with doubts:\n{doubt_lines(doubts)}\nAccept this work, or reject it?"
    )
    schema = Schema({"type": "string", "enum": _CHOICES})
    asked = events.QuestionAsked("", text, _CHOICES, schema.document, doubts=tuple(doubts))
    reply = yield from wait_for_reply(visit, asked, None)
    ledger = lane.at.ledger
    if reply.value == "accept":
        lane.at.ledger = ledger._replace(
            accepted={**ledger.accepted, **dict.fromkeys(doubts, reply.who)}
        )
        return
    cause = failure("eval_error", "doubts_rejected", detail=doubt_lines(doubts), by=reply.who)
    rewind_lane(run, lane.at.proof_starts[position])
    lane.at.feedback = (feedback_for(cause),)
    if not lane.group:
        visit.emit(events.Committed(lane.at.tree, lane.frame.state))
    visit.emit(events.StepFinished("failed", error=cause, proof=ledger.proof))
    raise FailedLate(cause, visit)


def runs_a_command(step: Step) -> bool:
    """A command may reach outside the repository, so no doubtful work may come before it."""
    return any(isinstance(each.work, CommandWork) for each in walk((step,)))


def reaches_outside(step: Step) -> bool:
    """Such a step delivers the tree as the run's end does. Another command may be what mends it."""
    return any(
        isinstance(each.work, CommandWork) and (each.work.once or each.compensate)
        for each in walk((step,))
    )


def _late_visit(run: Run, lane: Lane, step: Step, base: str | None) -> Visit:
    visit = Visit(run, lane, replace(step, set={}))
    visit.tree = visit.proof_base = base
    return visit


def _gate_again(visit: Visit, gates: tuple[Gate, ...]) -> Task[Candidate]:
    """As one more attempt of the step that has these gates."""
    at = visit.lane.at
    visit.begin_attempt()
    try:
        diff = yield from visit.describe(visit.tree, at.tree)
        candidate = Candidate(at.tree, diff=diff, lanes=at.results[visit.step.id]["lanes"])
        visit.candidate = candidate
        yield from task_eval(visit, candidate, gates, judge)
    except Failed as failed:
        visit.end_attempt(failed.failure)
        raise FailedLate(failed.failure, visit) from None
    visit.end_attempt()
    return candidate


def _send_to_last_writer(lane: Lane, cause: Failure) -> None:
    """So that a `retry` can mend it. But not if a command would then be run a second time."""
    at = lane.at
    if not any(map(runs_a_command, lane.steps[at.last_writer :])):
        at.position, at.feedback = at.last_writer, (feedback_for(cause),)
