"""Getting an answer: choosing among a role's agents, and riding out blocks and lost calls."""

from collections.abc import Callable

from msgspec import structs

from handrail.contract.model import AgentWork
from handrail.core.kernel import Task
from handrail.core.steps.call_key import request_digest
from handrail.core.steps.repair import relay_order
from handrail.core.visit import Visit
from handrail.records import events
from handrail.records.effects import Call, CallKey
from handrail.records.failures import Failure, failure
from handrail.records.inputs import Broke, CallFinished, Lost
from handrail.records.specs import AgentSpec


class Caller:
    """The agents of one visit, and whose turn it is."""

    def __init__(self, visit: Visit, work: AgentWork, agents: list[AgentSpec]) -> None:
        self._visit, self._run, self._work = visit, visit.run, work
        self._agents = agents
        self._turn = 0

    @property
    def agent(self) -> AgentSpec:
        return self._agents[self._turn % len(self._agents)]

    @property
    def name(self) -> str:
        return self._work.role.name or self.agent.short_name

    def pass_turn(self) -> bool:
        """True if every agent has now had one."""
        self._turn += 1
        return self._turn % len(self._agents) == 0

    def order_by_relay(self) -> Task[None]:
        if self._work.role.learned and len(self._agents) > 1:
            order = yield from relay_order(self._visit, self._work, tuple(self._agents))
            self._agents.sort(key=lambda agent: order.index(agent.name))

    def call(self, make: Callable[[], Call], strategy: str | None) -> Task[CallFinished]:
        """Until there is an outcome to judge. Neither a loss nor a block spends a retry."""
        visit, run = self._visit, self._run
        may_be_free = run.start.reuse is not None
        while True:
            unfunded = yield from self._wait_for_agent(may_be_free=may_be_free)
            call = self._start(make(), strategy, unfunded)
            outcome: CallFinished | Broke | Lost = yield call
            if isinstance(outcome, Broke):
                outcome = CallFinished(outcome.effect, failure=outcome.failure)
            if isinstance(outcome, Lost):
                visit.end_attempt(failure("tool_error", "interrupted"))
                run.stop_if_cancelled()
                yield from visit.note_loss()
                continue
            if outcome.reused_from and not unfunded:
                run.budget.used["calls"] -= 1
            run.budget.charge(outcome.usage)
            run.stop_if_cancelled()
            if outcome.failure and outcome.failure.class_ == "blocked":
                visit.end_attempt(outcome.failure)
                if unfunded:
                    may_be_free = False
                else:
                    run.agents.outages[self.agent.name] = outcome.failure
                continue
            if outcome.text is not None and not outcome.reused_from:
                while cause := run.budget.unmeasured(outcome.usage, self.agent.name):
                    yield from run.pause(cause, visit.address)
            if call.key and not (outcome.failure and outcome.failure.class_ == "tool"):
                visit.history.answers[call.key.request, call.key.tree] = call.key.repeat + 1
            return outcome

    def _wait_for_agent(self, *, may_be_free: bool) -> Task[Failure | None]:
        """Take the next agent in the list that is not blocked, once it may be called.

        A call that may be reused does not wait for a spent budget. Gives the cause, if it is so.
        """
        run = self._run
        while True:
            if all(agent.name in run.agents.outages for agent in self._agents):
                causes = [run.agents.outages[agent.name] for agent in self._agents]
                soonest = min(causes, key=lambda cause: cause.retry_at or float("inf"))
                yield from run.pause(soonest, self._visit.address)
                self._turn = 0
                continue
            yield from self._visit.wait_for_budget(for_call=not may_be_free)
            if self.agent.name in run.agents.outages:
                self._turn += 1
            elif (until := run.agents.cooldowns.get(self.agent.name, 0)) > run.kernel.now:
                yield from run.sleep_until(until)
            else:
                return run.budget.exhausted(for_call=True) if may_be_free else None

    def _start(self, call: Call, strategy: str | None, unfunded: Failure | None) -> Call:
        visit, run, agent = self._visit, self._run, self.agent
        request, tree = request_digest(call), call.start_from or call.tree
        # A step with a compensation acts outside its checkout, so no copy stands for it.
        repeat = visit.history.answers.get((request, tree), 0)
        key = None if visit.step.compensate else CallKey(request, tree, repeat)
        if not unfunded:
            run.budget.used["calls"] += 1
        started = events.CallStarted(
            effect=call.id,
            role=self.name,
            agent=agent.name,
            provider=agent.provider,
            subject=self._work.subject,
            model=agent.model,
            repair=strategy,
            reuse=key,
            mends=call.start_from,
        )
        visit.emit(started)
        return structs.replace(call, key=key, unfunded=unfunded)
