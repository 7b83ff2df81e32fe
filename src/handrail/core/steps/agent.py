"""An agent step: call, evaluate, and then accept, ask, repair, retry or give up."""

from typing import Any, NamedTuple

from handrail.contract.model import AgentWork, JudgeGate
from handrail.core.candidate import Candidate
from handrail.core.challenges import is_disputed, try_objection
from handrail.core.gates.evals import Judge, task_eval
from handrail.core.gates.tests import doubt_to_give_back, notes_before_call
from handrail.core.kernel import Task
from handrail.core.retries import Tries, feedback_for, feedback_to_mend
from handrail.core.steps.answer import check_answer
from handrail.core.steps.brief import Brief
from handrail.core.steps.caller import Caller
from handrail.core.steps.persons_patch import try_patch
from handrail.core.steps.questions import ANY_TEXT, ask
from handrail.core.steps.repair import AnswerRepair, choose_repair
from handrail.core.visit import Visit
from handrail.evals.answer import Answer
from handrail.records.effects import Call
from handrail.records.envelope import Feedback
from handrail.records.events import Eval
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import CallFinished

_NEED_FILES = {"read", "write", "shell"}
_FAILED_A_GATE = ("gate_failed", "judge_failed")


def agent_step(visit: Visit, work: AgentWork, judge: Judge) -> Task[Candidate]:
    brief = Brief(visit, work)
    if patch := visit.history.patch:
        visit.history.patch = None
        return (yield from try_patch(visit, brief, patch, judge))
    brief.notes = yield from notes_before_call(visit)
    return (yield from Attempts(visit, brief, judge, visit.lane.at.feedback).until_accepted())


class _DoubtedWork(NamedTuple):
    """It passed every gate, and went back to its agent only in the hope of doing better."""

    candidate: Candidate
    evals: list[Eval]


class Attempts:
    def __init__(
        self, visit: Visit, brief: Brief, judge: Judge, feedback: tuple[Feedback, ...] = ()
    ) -> None:
        self._visit, self._brief, self._work, self._judge = visit, brief, brief.work, judge
        self._caller = Caller(visit, brief.work, brief.agents)
        self._tries = Tries(visit)
        self._from_routes = feedback  # every attempt gets it
        self._failures: list[Feedback] = []
        self._repairing: AnswerRepair | None = None
        self._strategy: str | None = None  # that the next call follows
        self._strategies_tried: list[str] = []
        self._to_mend: Candidate | None = None  # whose files the next call starts from
        self._rejected: str | None = None  # the effect that holds the last rolled-back patch
        self._doubted: _DoubtedWork | None = None

    def until_accepted(self) -> Task[Candidate]:
        yield from self._caller.order_by_relay()
        try:
            while not (candidate := (yield from self._attempt())):
                pass
        except Failed:
            if not self._doubted:
                raise
            candidate = self._fall_back(self._doubted)
        return candidate

    def _attempt(self) -> Task[Candidate | None]:
        """None if there is to be another. Raises Failed when the retries are spent."""
        visit = self._visit
        outcome = yield from self._caller.call(self._next_call, self._strategy)
        try:
            answer = check_answer(
                visit,
                self._brief,
                outcome,
                agent=self._caller.name,
                repairing=self._repairing,
                inherited=self._to_mend.diff.facts if self._to_mend else None,
            )
            if answer.status != "needs_input":
                return (yield from self._check_task(answer))
        except Failed as failed:
            visit.end_attempt(failed.failure)
            if failed.failure.class_ == "tool":
                yield from self._prepare_after_tool_failure(failed.failure, outcome)
            else:
                yield from self._prepare_retry(failed.failure, outcome)
        else:
            visit.end_attempt(asked=True)
            yield from self._clarify(answer.whole["clarification_request"])
        return None

    def _next_call(self) -> Call:
        visit, brief, repairing = self._visit, self._brief, self._repairing
        timeout = visit.timeout(visit.step.timeout)
        visit.begin_attempt()
        permissions, tree = brief.permissions, visit.tree
        start_from = self._to_mend.tree if self._to_mend else None
        if repairing:
            permissions, start_from = repairing.permissions(permissions), None
            tree = repairing.original.change.tree if repairing.original.change else tree
        said = visit.run.notes.feedback_at(visit.address)
        feedback = [*self._from_routes, *said, *self._failures]
        return Call(
            **visit.header(),
            envelope=brief.envelope(
                self._caller.name, feedback, repairing.repair if repairing else None
            ),
            agent=self._caller.agent,
            permissions=permissions,
            mcp={} if repairing else brief.mcp,
            tree=tree if _NEED_FILES.intersection(permissions.tools) else None,
            timeout=timeout,
            idempotency_key=visit.idempotency_key,
            start_from=start_from,
            rejected=self._rejected,
        )

    def _check_task(self, answer: Answer) -> Task[Candidate]:
        visit, candidate = self._visit, self._visit.candidate
        assert candidate
        candidate.output, candidate.status = answer.output, answer.status
        candidate.partial = answer.status == "partial"
        if answer.status == "failed" or (candidate.partial and not visit.step.accepts_partial):
            visit.evals.append(Eval("task", False, "status"))
            code, agent = f"agent_{answer.status}", self._caller.name
            raise Failed(failure("eval_error", code, detail=candidate.summary, agent=agent))
        visit.history.rejected_output = answer.output
        if visit.step.challenge:
            yield from try_objection(visit, visit.step.challenge, candidate)
        yield from task_eval(visit, candidate, visit.step.gates, self._judge)
        if (
            not self._doubted
            and (doubt := doubt_to_give_back(candidate))
            and self._tries.allow(doubt)
        ):
            self._doubted = _DoubtedWork(candidate, visit.evals)
            raise Failed(doubt)
        visit.history.rejected_output = {}
        self._accept()
        return candidate

    def _accept(self) -> None:
        judged = any(isinstance(gate, JudgeGate) for gate in self._visit.step.gates)
        self._visit.end_attempt(unchecked=() if judged else self._brief.prose)

    def _fall_back(self, doubted: _DoubtedWork) -> Candidate:
        """The agent did no better, and a doubt must never cost the work."""
        self._visit.begin_attempt()
        self._visit.candidate, self._visit.evals = doubted
        self._accept()
        return doubted.candidate

    def _prepare_after_tool_failure(self, cause: Failure, outcome: CallFinished) -> Task[None]:
        """The next agent in the list is tried at once. The wait comes once all have failed."""
        run, agent = self._visit.run, self._caller.agent
        if cause.code == "rate_limited":
            until = run.kernel.now + self._tries.delay(cause)
            cooldowns = run.agents.cooldowns
            cooldowns[agent.name] = max(until, cooldowns.get(agent.name, 0))
        all_tried = self._caller.pass_turn()
        if cause.code == "context_full" and all_tried:
            raise Failed(cause)  # the same request would not fit next time either
        start = self._tries.wait_out(cause, back_off=all_tried)
        if start is None:
            start = self._tries.spend(cause, back_off=all_tried)
            self._tell(Feedback(cause.message), keep_details=True)
        elif not outcome.usage.tokens:
            run.budget.used["calls"] -= 1  # no model was reached
        yield from run.sleep_until(start)

    def _prepare_retry(self, cause: Failure, outcome: CallFinished) -> Task[None]:
        visit, rejected = self._visit, self._visit.candidate
        assert rejected
        is_final = self._work.failed_is_final or self._doubted or is_disputed(visit, cause)
        if cause.code == "agent_failed" and is_final:
            raise Failed(cause)
        if self._finds_nothing_to_do(cause, rejected):
            raise Failed(failure("eval_error", "nothing_changed", detail=rejected.summary))
        self._tries.spend(cause)
        original = self._repairing.original if self._repairing else outcome
        self._repairing = self._strategy = None
        if cause.class_ == "format":
            tried = self._strategies_tried
            self._repairing = yield from choose_repair(
                visit, self._work, self._caller.agent, original=original, cause=cause, tried=tried
            )
            self._strategy = tried[-1]
        if self._repairing:
            feedback = feedback_for(cause)
        elif rejected.diff.facts.paths and self._mends(cause, original):
            self._to_mend, self._rejected = rejected, None
            feedback = feedback_to_mend(cause, rejected)
        else:
            self._to_mend, self._rejected = None, rejected.diff.effect
            feedback = feedback_for(cause, visit)
        self._tell(feedback, keep_details=False)

    def _finds_nothing_to_do(self, cause: Failure, rejected: Candidate) -> bool:
        """A success with a reason and no file, on untouched work, is as final as giving up."""
        is_first = self._visit.tree == self._visit.proof_base
        lacks_files = cause.code == "gate_failed" and cause.fields.get("found") == 0
        return self._work.failed_is_final and is_first and lacks_files and bool(rejected.summary)

    def _mends(self, cause: Failure, worked: CallFinished) -> bool:
        """Only work that kept to its role and to the policy is built on."""
        if cause.code == "files_modified_mismatch":  # found before the policy's turn came
            breaks_policy = worked.secret or (worked.change and worked.change.hits)
            return self._work.mends and not breaks_policy
        is_doubt = "doubts" in cause.fields
        return is_doubt or (self._work.mends and cause.code in _FAILED_A_GATE)

    def _tell(self, feedback: Feedback, *, keep_details: bool) -> None:
        """Earlier failures are recalled in a line each, so that they are not made again."""
        earlier = (f if keep_details else Feedback(f.message, f.hint) for f in self._failures)
        self._failures = [*(f for f in earlier if f.message != feedback.message), feedback]

    def _clarify(self, request: dict[str, Any]) -> Task[None]:
        question, options = request["question"], request.get("options") or []
        patience = self._visit.step.patience
        reply = yield from ask(self._visit, question, options, ANY_TEXT, timeout=patience)
        self._visit.run.notes.add_reply(self._visit.address, question, reply)
        self._repairing = self._strategy = None
