"""An agent step: call, evaluate, and then accept, ask, repair, retry or give up."""

from typing import Any

from handrail.contract.model import AgentWork, JudgeGate
from handrail.core.brief import Brief
from handrail.core.gates import note_eval, policy_eval, task_eval, tool_eval
from handrail.core.kernel import Task
from handrail.core.questions import ANY_TEXT, ask
from handrail.core.repair import AnswerRepair, choose_repair, relay_order
from handrail.core.retries import Tries, feedback_for
from handrail.core.visit import Candidate, Visit
from handrail.evals.answer import Answer, is_closed, read_answer
from handrail.evals.meaning import changed_meaning, claims_more
from handrail.evals.role import role_violation
from handrail.records import events
from handrail.records.effects import Call
from handrail.records.envelope import Feedback
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import Broke, CallFinished, Lost
from handrail.records.specs import AgentSpec

_NEED_FILES = {"read", "write", "shell"}


def agent_step(visit: Visit, work: AgentWork) -> Task[Candidate]:
    return _Attempts(visit, work, Brief(visit, work), visit.lane.at.feedback).until_accepted()


def judge(visit: Visit, gate: JudgeGate, candidate: Candidate) -> Task[dict[str, Any]]:
    """Fails closed: a judge that gives no valid verdict has not passed the work."""
    own = Visit(visit.run, visit.lane, gate.judge)
    own.tree, work = candidate.tree, gate.judge.work
    assert isinstance(work, AgentWork)
    own.emit(events.StepStarted())
    try:
        brief = Brief(own, work)
        brief.sender = candidate.agent
        evidence = {"output": candidate.output, "lanes": candidate.lanes}
        evidence["patch"] = candidate.diff["patch"]
        brief.artifacts = [{**visit.brief, **{k: v for k, v in evidence.items() if v}}]
        verdict = yield from _Attempts(own, work, brief, ()).until_accepted()
    except Failed as failed:
        own.emit(events.StepFinished("failed", error=failed.failure))
        detail = failed.failure.message
        cause = failure("eval_error", "judge_failed", detail=detail, gate=gate.name)
        raise Failed(cause) from None
    own.emit(events.StepFinished("succeeded", verdict.output))
    return dict(verdict.output)


class _Attempts:
    def __init__(
        self, visit: Visit, work: AgentWork, brief: Brief, feedback: tuple[Feedback, ...]
    ) -> None:
        self._visit, self._run, self._work, self._brief = visit, visit.run, work, brief
        self._tries = Tries(visit)
        self._agents = brief.agents
        self._turn = 0
        self._lasting_feedback = list(feedback)  # from routes and replies; every attempt gets these
        self._failures: list[Feedback] = []
        self._repairing: AnswerRepair | None = None
        self._strategy: str | None = None  # that the next call follows
        self._strategies_tried: list[str] = []
        visit.brief = {
            "goal": brief.goal,
            "constraints": brief.constraints,
            "done_criteria": list(brief.prose),
        }

    @property
    def _agent(self) -> AgentSpec:
        return self._agents[self._turn % len(self._agents)]

    @property
    def _name(self) -> str:
        return self._work.role.name or self._agent.name

    def until_accepted(self) -> Task[Candidate]:
        visit = self._visit
        if self._work.role.learned and len(self._agents) > 1:
            order = yield from relay_order(visit, self._work, tuple(self._agents))
            self._agents.sort(key=lambda agent: order.index(agent.name))
        while True:
            outcome = yield from self._call()
            try:
                answer = self._check_answer(outcome)
                if answer.status != "needs_input":
                    return (yield from self._check_task(answer))
            except Failed as failed:
                visit.end_attempt(failed.failure)
                yield from self._prepare_retry(failed.failure, outcome)
            else:
                visit.end_attempt(asked=True)
                yield from self._clarify(answer.whole["clarification_request"])

    def _call(self) -> Task[CallFinished]:
        """Until there is an outcome to judge. Neither a loss nor a block spends a retry."""
        visit, run = self._visit, self._run
        while True:
            yield from self._wait_for_agent()
            outcome = yield self._start_call()
            if isinstance(outcome, Broke):
                outcome = CallFinished(outcome.effect, failure=outcome.failure)
            if isinstance(outcome, Lost):
                visit.end_attempt(failure("tool_error", "interrupted"))
                run.stop_if_cancelled()
                yield from visit.note_loss()
                continue
            run.budget.charge(outcome.usage)
            run.stop_if_cancelled()
            if outcome.failure and outcome.failure.class_ == "blocked":
                visit.end_attempt(outcome.failure)
                run.outages[self._agent.name] = outcome.failure
                continue
            while outcome.text is not None and (
                cause := run.budget.unmeasured(outcome.usage, self._agent.name)
            ):
                yield from run.pause(cause, visit.address)
            return outcome  # type: ignore[no-any-return]

    def _wait_for_agent(self) -> Task[None]:
        """Take the next agent in the list that is not blocked, once it may be called."""
        run = self._run
        while True:
            if all(agent.name in run.outages for agent in self._agents):
                causes = [run.outages[agent.name] for agent in self._agents]
                soonest = min(causes, key=lambda cause: cause.retry_at or float("inf"))
                yield from run.pause(soonest, self._visit.address)
                self._turn = 0
                continue
            yield from self._visit.wait_for_budget(for_call=True)
            if self._agent.name in run.outages:
                self._turn += 1
            elif (until := run.cooldowns.get(self._agent.name, 0)) > run.kernel.now:
                yield from run.sleep_until(until)
            else:
                return

    def _start_call(self) -> Call:
        visit, agent, repairing = self._visit, self._agent, self._repairing
        timeout = visit.timeout(visit.step.timeout)
        visit.begin_attempt()
        self._run.budget.used["calls"] += 1
        permissions, tree = self._brief.permissions, visit.tree
        if repairing:
            permissions = repairing.permissions(permissions)
            tree = repairing.original.change.tree if repairing.original.change else tree
        feedback = [*self._lasting_feedback, *self._failures]
        call = Call(
            **visit.header(),
            envelope=self._brief.envelope(
                self._name, feedback, repairing.repair if repairing else None
            ),
            agent=agent,
            permissions=permissions,
            mcp={} if repairing else self._brief.mcp,
            tree=tree if _NEED_FILES.intersection(permissions.tools) else None,
            timeout=timeout,
            idempotency_key=visit.idempotency_key,
        )
        named = (call.id, self._name, agent.name, agent.provider, self._work.subject, agent.model)
        visit.emit(events.CallStarted(*named, self._strategy))
        return call

    def _check_answer(self, outcome: CallFinished) -> Answer:
        """The format, tool and policy evals."""
        visit, repairing, role = self._visit, self._repairing, self._brief.permissions
        worked = repairing.original if repairing else outcome
        candidate = visit.candidate = visit.candidate_of(worked.change, worked.effect)
        candidate.agent = self._name
        if cause := outcome.failure:
            if cause.code == "role_violation":  # the provider stopped it
                cause = failure(cause.kind, cause.code, hint=cause.hint, **self._blame(cause))
            if cause.class_ == "tool":
                raise Failed(cause)
            note_eval(visit, "format" if cause.class_ == "format" else "tool", cause)
        try:
            answer = read_answer(outcome.text or "", self._work.answer)
            if repairing:
                self._refuse_changed_meaning(repairing, answer)
        except Failed as failed:
            note_eval(visit, "format", failed.failure)
        visit.repairs = tuple(answer.repairs)
        note_eval(visit, "format", None)
        if repairing:
            diff = visit.candidate_of(outcome.change, outcome.effect).diff.facts
            limits = repairing.permissions(role)
            if cause := role_violation(self._name, limits, outcome.tools, diff, ()):
                note_eval(visit, "tool", cause)
        finished = answer.status in ("success", "partial")
        claimed = answer.whole.get("files_modified") if finished else None
        tool_eval(visit, self._name, role, worked.tools, claimed)
        copied = (
            repairing.original.secret if repairing and repairing.strategy == "reformat" else None
        )
        policy_eval(visit, outcome.secret or copied, worked.change.hits if worked.change else ())
        return answer

    def _blame(self, cause: Failure) -> dict[str, Any]:
        return {"agent": self._name, **{k: v for k, v in cause.fields.items() if k != "agent"}}

    def _refuse_changed_meaning(self, repairing: AnswerRepair, answer: Answer) -> None:
        shape, original = self._work.answer, repairing.repair.text
        if repairing.strategy == "reformat":
            why = changed_meaning(original, answer.whole, lambda path: is_closed(shape, path))
        else:
            why = claims_more(original, answer.status)
        if why:
            raise Failed(failure("validation_error", "repair_changed_meaning", detail=why))

    def _check_task(self, answer: Answer) -> Task[Candidate]:
        visit, candidate = self._visit, self._visit.candidate
        assert candidate
        candidate.output, candidate.partial = answer.output, answer.status == "partial"
        if answer.status == "failed" or (candidate.partial and not visit.step.accepts_partial):
            visit.evals.append(events.Eval("task", False, "status"))
            summary = answer.whole.get("summary")
            detail = summary if isinstance(summary, str) else None
            code = f"agent_{answer.status}"
            raise Failed(failure("eval_error", code, detail=detail, agent=self._name))
        yield from task_eval(visit, candidate, visit.step.gates, judge)
        judged = any(isinstance(gate, JudgeGate) for gate in visit.step.gates)
        visit.end_attempt(unchecked=() if judged else self._brief.prose)
        return candidate

    def _prepare_retry(self, cause: Failure, outcome: CallFinished) -> Task[None]:
        """Raises Failed when the retries are spent."""
        visit, run, agent = self._visit, self._run, self._agent
        if cause.class_ == "tool":
            if cause.code == "rate_limited":
                until = run.kernel.now + self._tries.delay(cause)
                run.cooldowns[agent.name] = max(until, run.cooldowns.get(agent.name, 0))
            self._turn += 1
            wrapped = self._turn % len(self._agents) == 0
            if cause.code == "context_full" and wrapped:
                raise Failed(cause)  # the same request would not fit next time either
            start = self._tries.spend(cause, back_off=wrapped)
            self._tell(Feedback(cause.message), keep_details=True)
            yield from run.sleep_until(start)
            return
        self._tries.spend(cause)
        original = self._repairing.original if self._repairing else outcome
        self._repairing = self._strategy = None
        if cause.class_ == "format":
            tried = self._strategies_tried
            self._repairing = yield from choose_repair(
                visit, self._work, agent, original, cause, tried
            )
            self._strategy = tried[-1]
        self._tell(feedback_for(cause, None if self._repairing else visit), keep_details=False)

    def _tell(self, feedback: Feedback, *, keep_details: bool) -> None:
        """Earlier failures are recalled in a line each, so that they are not made again."""
        earlier = (f if keep_details else Feedback(f.message, f.hint) for f in self._failures)
        self._failures = [*(f for f in earlier if f.message != feedback.message), feedback]

    def _clarify(self, request: dict[str, Any]) -> Task[None]:
        question, options = request["question"], request.get("options") or []
        reply = yield from ask(self._visit, question, options, ANY_TEXT, self._visit.step.patience)
        self._lasting_feedback.append(
            Feedback(f"You asked: {question}\nThe reply: {reply}", None, reply)
        )
        self._repairing = self._strategy = None
