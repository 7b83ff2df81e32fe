"""A lane from start to end: each step as a transaction, and then what the lane still owes."""

from handrail.contract.model import (
    AgentWork,
    BringWork,
    CommandWork,
    Lanes,
    Question,
    Step,
    UsesWork,
    walk,
)
from handrail.core import challenges, obligations, routes
from handrail.core.candidate import Candidate
from handrail.core.commits import commit, for_the_merge, note_in_ledger
from handrail.core.compensation import Compensations
from handrail.core.kernel import Task
from handrail.core.lane import NOT_RUN, Lane, RewindPoint, UngatedMerge
from handrail.core.lanes.fan_out import fan_out_step
from handrail.core.lanes.merges import MergeRejected
from handrail.core.lanes.results import lane_as_result
from handrail.core.lanes.stacks import stack
from handrail.core.lanes.uses import uses_step
from handrail.core.retries import feedback_for
from handrail.core.run import Cancelled, Run
from handrail.core.scopes import error_view
from handrail.core.steps.agent import agent_step
from handrail.core.steps.bring import bring_step
from handrail.core.steps.command import command_step
from handrail.core.steps.judges import judge
from handrail.core.steps.questions import question_step
from handrail.core.visit import Visit
from handrail.records import events
from handrail.records.envelope import Feedback
from handrail.records.failures import Failed, Failure

_SKIPPED = {**NOT_RUN, "status": "skipped"}


class Flow:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.compensations = Compensations(run)
        # Fan-outs that succeeded with dead lanes, oldest first. A `retry` reopens them.
        self.left_with_dead_lanes: dict[str, RewindPoint] = {}

    def run_lane(self, lane: Lane) -> Task[None]:
        """Goes on from where the lane stands, and leaves its end in `status` and `error`."""
        run = self._run
        run.close_dead_letter(lane.dead_letter)
        lane.status, lane.error, lane.dead_letter = "running", None, None
        lane.keeps_outputs = False
        visit = None
        try:
            if lane.needs and not lane.is_stacked:
                yield from stack(run, lane)
            while lane.at.position < len(lane.steps):
                visit = Visit(run, lane, lane.steps[lane.at.position])
                yield from self._step(visit)
            yield from self._finish(lane)
        except obligations.FailedLate as failed:
            self._fail(failed.visit, failed.failure)
        except Failed as failed:
            self._fail(visit or Visit(run, lane, lane.steps[-1]), failed.failure)
        except Cancelled:
            lane.status = "cancelled"
        else:
            lane.status = "succeeded"

    def _fail(self, visit: Visit, cause: Failure) -> None:
        lane, kept = visit.lane, visit.lane.at.kept
        lane.status, lane.error = "failed", cause
        lane.at.loops = {}  # a person's `retry` gives the loops anew
        if kept and kept.is_used_contract and kept.lanes[0].dead_letter:
            lane.dead_letter = kept.lanes[0].dead_letter  # one failure is one letter
        else:
            lane.dead_letter = visit.address
            self._run.add_dead_letter(visit.address, cause, lane.at.tree)

    def _finish(self, lane: Lane) -> Task[None]:
        """A lane whose work is merged hands its lasting gates and doubts up, and owes none."""
        run, at = self._run, lane.at
        for owed in at.ungated:
            visit, candidate = yield from obligations.gate_mended_merge(run, lane, owed)
            note_in_ledger(visit, candidate, routes.position_of(lane, owed.step.id))
            if lane.group:
                at.write_gates += for_the_merge(visit, candidate, owed.gates)
            else:
                visit.emit(events.Committed(at.tree))
        at.ungated = ()
        fan_out = _fan_out_of(lane)
        if not lane.group or (fan_out and (fan_out.separate or fan_out.pick)):
            yield from obligations.gate_last_tree(run, lane)
        if fan_out and fan_out.detailed:
            lane.diff = run.diffs.get((at.base, at.tree)) or (
                yield from Visit(run, lane, lane.steps[-1]).describe(at.base, at.tree)
            )
        if not lane.group:
            yield from obligations.settle_doubts(run, lane)
        elif fan_out and fan_out.separate:
            if at.ledger.open_doubts():  # the person must be able to read its change first
                run.emit(
                    lane_as_result(lane, "running"),
                    lane.group.address,
                    run.last_attempt(lane.group.address),
                )
            yield from obligations.settle_doubts(run, lane)
            self.compensations.forgive(lane)

    def _step(self, visit: Visit) -> Task[None]:
        run, step, at = self._run, visit.step, visit.lane.at
        yield from run.wait_until_unblocked()
        try:
            yield from visit.learn_run_diff(at.tree)
            if step.when and not step.when.is_true(visit.scope()):
                at.results, at.position = at.results | {step.id: _SKIPPED}, at.position + 1
                visit.emit(events.StepFinished("skipped"))
                return
            if at.ledger.lasting and obligations.reaches_outside(step):
                yield from obligations.gate_last_tree(run, visit.lane)
            if at.ledger.proofs and _needs_sure_ground(step):
                yield from obligations.settle_doubts(run, visit.lane)
            visit.emit(events.StepStarted())
            if step.compensate:
                self.compensations.owe(visit)
            candidate = yield from self._work(visit)
        except Cancelled:
            visit.emit(events.StepFinished("cancelled"))
            raise
        except obligations.FailedLate:
            raise  # it is an earlier step that has failed
        except Failed as failed:
            if challenges.is_disputed(visit, failed.failure):
                self._leave(visit)
                challenges.keep_disputed_work(visit, failed.failure)
            else:
                self._roll_back(visit, failed)
        else:
            commit(visit, candidate)
            self._leave(visit)
            (challenges if step.challenge else routes).go_on(visit, candidate)

    def _work(self, visit: Visit) -> Task[Candidate]:
        match work := visit.step.work:
            case AgentWork():
                return agent_step(visit, work, judge)
            case CommandWork():
                return command_step(visit, work, judge)
            case Question():
                return question_step(visit, work, judge)
            case Lanes():
                return fan_out_step(visit, work, self.run_lane, self.compensations)
            case BringWork():
                return bring_step(visit, work, judge)
            case UsesWork():
                return uses_step(visit, work, self.run_lane)

    def _roll_back(self, visit: Visit, failed: Failed) -> None:
        """The lane's checkpoint never moved, so there is nothing to undo, only to route."""
        at, step, cause = visit.lane.at, visit.step, failed.failure
        rejected, error = visit.candidate or Candidate(at.tree), error_view(cause)
        result = {**NOT_RUN, "status": "failed", "error": error, "lanes": rejected.lanes}
        at.results = at.results | {step.id: result}
        visit.emit(events.StepFinished("failed", error=cause, proof=rejected.proof))
        taken = routes.match(visit, "on_failure", visit.scope() | {"error": error})
        told = visit.told if visit.told and visit.told.message == cause.message else None
        told = told or feedback_for(cause, None if isinstance(failed, MergeRejected) else visit)
        if not taken or taken.route.to == "fail":
            if not at.kept:  # for the attempt that a `retry` brings
                at.feedback = (*(f for f in at.feedback if f.message != told.message), told)
            raise Failed(routes.with_reason(cause, taken))
        at.error, at.feedback, at.output = cause, (told,), None
        if taken.reason:
            at.feedback += (Feedback(taken.reason),)
        if isinstance(failed, MergeRejected):
            _hand_on(visit, failed, routes.position_of(visit.lane, taken.route.to))
        self._leave(visit)
        routes.follow(visit, taken)

    def _leave(self, visit: Visit) -> None:
        at, name = visit.lane.at, visit.step.id
        if at.kept and at.kept.is_used_contract:
            self._run.close_dead_letter(at.kept.lanes[0].dead_letter)  # a route has taken it
        elif at.kept:
            self.left_with_dead_lanes.pop(visit.address, None)
            if at.kept.failed:
                self.left_with_dead_lanes[visit.address] = at.kept.start
        at.visits, at.kept = at.visits | {name: at.visits.get(name, 0) + 1}, None


def _hand_on(visit: Visit, failed: MergeRejected, target: int) -> None:
    """A later step that is to mend a rejected merge needs the merged files, not the checkpoint.

    This is the one way in which a checkpoint moves without its gates, so the lane now owes them.
    """
    at, merged = visit.lane.at, visit.candidate
    assert merged
    if at.position < target < len(visit.lane.steps) and at.tree and merged.tree != at.tree:
        note_in_ledger(visit, Candidate(merged.tree, taken=merged.taken), at.position)
        at.ungated += (UngatedMerge(visit.step, failed.gates, at.tree, target),)
        at.tree, at.write_gates = merged.tree, ()


def _fan_out_of(lane: Lane) -> Lanes | None:
    if not lane.group:
        return None
    work = lane.group.parent.steps[lane.group.start.at.position].work
    return work if isinstance(work, Lanes) else None


def _needs_sure_ground(step: Step) -> bool:
    """An unmerged lane is delivered with the work before it, so that work must be settled too."""
    makes_results = any(isinstance(s.work, Lanes) and s.work.separate for s in walk((step,)))
    return makes_results or obligations.runs_a_command(step)
