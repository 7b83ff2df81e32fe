"""A run as a state machine: `feed` an input, and get log entries and effects."""

from typing import Any, NamedTuple

from handrail.contract.model import DEFAULT_TIMEOUT, Workflow
from handrail.contract.templates.expressions import evaluate
from handrail.core.compensation import is_still_done, rewind
from handrail.core.flow import Flow
from handrail.core.kernel import Signal, Task, Wait
from handrail.core.lane_state import NOT_RUN, Lane, LaneState
from handrail.core.run import Fetch, Run
from handrail.core.visit import command_failure, error_view, lane_scope
from handrail.records import events, inputs
from handrail.records.effects import Effect, RunCommand
from handrail.records.events import Entry, RunChanged
from handrail.records.failures import Failed, failure
from handrail.records.inputs import AnyInput, RunStarted

_RUNNING = RunChanged("running")
_FINALLY = ":finally"
_MOST_LOSSES = 3


class Transition(NamedTuple):
    entries: list[Entry]  # the input, then what was decided; none if the input was ignored
    effects: list[Effect]
    stop: bool = False  # end every effect that was in flight before this


class Machine:
    def __init__(self, id: str, start: RunStarted, workflow: Workflow, fetch: Fetch) -> None:
        self._run = run = Run(id, start, workflow, fetch)
        self._flow = Flow(run)
        blank = dict.fromkeys((step.id for step in workflow.steps), NOT_RUN)
        self._root = Lane(workflow.steps, LaneState(run.first_tree, run.first_tree, blank))
        self._started = self._winding_up = False
        self._ending: RunChanged | None = None
        self._request: AnyInput | None = None  # that wakes a run which has ended
        self._requested = Signal()
        self._alerts = 0  # `finally` commands in flight
        self._last_news: tuple[RunChanged, int] = (_RUNNING, 0)

    @property
    def announced(self) -> RunChanged:
        return self._last_news[0]

    @property
    def pending(self) -> dict[str, Effect]:
        return {id: effect for id, (effect, _) in self._run.kernel.pending.items()}

    @property
    def idle(self) -> bool:
        """Whether nothing more will happen until a person acts or a question expires."""
        waiting = self.announced.status != "running" or self._run.suspended
        return waiting and not self._run.kernel.pending

    @property
    def settled(self) -> bool:
        """Idle, and not merely suspended."""
        return self.announced.status != "running" and not self._run.kernel.pending

    @property
    def next_timer(self) -> float | None:
        """When to feed a Tick."""
        return self._run.kernel.next_timer

    @property
    def dead_letters(self) -> int:
        return len(self._run.dead_letters)

    def accepts(self, message: AnyInput) -> bool:
        """A late or duplicate input is ignored, and not logged."""
        run = self._run
        match message:
            case inputs.Outcome():
                return message.effect in run.kernel.pending
            case RunStarted():
                return not self._started
            case inputs.Answered():
                question = run.questions.get(message.question)
                return question is not None and not question.schema.misfits(message.value)
            case inputs.Retried():
                ending = self._ending
                return bool(
                    ending and (ending.status != "succeeded" or self._flow.left_with_dead_lanes)
                )
            case inputs.CancelRequested() if self._ending:
                return self._flow.compensations.stuck
            case inputs.CancelRequested():
                return not (run.cancelling or self._winding_up)
            case inputs.Resumed():
                return not (self._ending and self.idle)
            case inputs.Suspended():
                return self.announced.status == "running"
        return not self._ending

    def feed(self, message: AnyInput, time: float) -> Transition:
        if not self.accepts(message):
            return Transition([], [])
        run, kernel = self._run, self._run.kernel
        was_active = self._started and self.announced.status == "running" and not run.suspended
        if was_active and not isinstance(message, inputs.Resumed):
            run.budget.used["time"] += max(0.0, time - kernel.now)
        kernel.advance(time)
        run.entries = [Entry(0, kernel.now, *self._place(message), run.state_version, message)]
        self._take(message)
        effects = kernel.drain()
        if self._announce():
            effects += kernel.drain()
        stop = isinstance(message, inputs.CancelRequested)
        return Transition(run.entries, effects, stop)

    def _place(self, message: AnyInput) -> tuple[str | None, int | None]:
        if isinstance(message, inputs.Outcome):
            effect = self._run.kernel.pending[message.effect][0]
            return effect.step, effect.attempt
        if isinstance(message, inputs.Answered):
            question = self._run.questions[message.question]
            return question.step, question.attempt
        return None, None

    def _take(self, message: AnyInput) -> None:
        run, kernel = self._run, self._run.kernel
        match message:
            case inputs.Outcome():
                kernel.deliver(message)
            case RunStarted():
                self._started = True
                run.emit(events.Committed(run.first_tree, run.state))
                kernel.spawn(self._live())
            case inputs.Answered():
                question = run.questions[message.question]
                if question.expires is None or kernel.now < question.expires:
                    question.reply = message
                    kernel.fire(question.replied)
            case inputs.Resumed():
                run.block, run.suspended, run.outages = None, False, {}
                run.budget.change(message.budget)
                for effect in message.lost:
                    if effect in kernel.pending:
                        kernel.deliver(inputs.Lost(effect))
                kernel.fire(run.resumed)
            case inputs.Suspended():
                run.suspended = True
            case inputs.Retried() | inputs.CancelRequested() if self._ending:
                if isinstance(message, inputs.Retried):
                    run.budget.change(message.budget)
                self._request, self._ending, run.suspended = message, None, False
                kernel.fire(self._requested)
            case inputs.CancelRequested():
                run.cancelling, run.suspended = True, False
                kernel.wake_all()

    def _live(self) -> Task[None]:
        """The run's whole life: to an end, and on from there each time a person retries it."""
        run, flow = self._run, self._flow
        while True:
            yield from flow.run_lane(self._root)
            ending = self._ending_of_root()
            run.cancelling, run.block, run.outages = False, None, {}
            self._winding_up = True
            if ending.status != "succeeded":
                yield from flow.compensations.pay()
            while True:
                self._ending, self._request = ending, None
                while not self._request:
                    yield Wait(self._requested)
                if flow.compensations.stuck:
                    yield from flow.compensations.pay()
                if isinstance(self._request, inputs.Retried) and not flow.compensations.stuck:
                    break
            self._winding_up = False
            self._go_back(succeeded=ending.status == "succeeded")

    def _ending_of_root(self) -> RunChanged:
        run, root = self._run, self._root
        if root.status == "cancelled" or run.cancelling:
            return RunChanged("cancelled")
        if root.status == "failed":
            return RunChanged("failed", root.error)
        try:
            outputs: dict[str, Any] = evaluate(run.workflow.outputs, lane_scope(run, root))
        except Failed as failed:
            return RunChanged("failed", failed.failure)
        return RunChanged("succeeded", outputs=outputs)

    def _go_back(self, *, succeeded: bool) -> None:
        """To the earliest compensated step or, in a run that succeeded, to its dead lanes."""
        run, flow, root = self._run, self._flow, self._root
        rewind_points = (
            [*reversed(flow.left_with_dead_lanes.values())]
            if succeeded
            else flow.compensations.rewind_points()
        )
        for rewind_point in rewind_points:
            rewind(run, rewind_point)
        if rewind_points:
            flow.left_with_dead_lanes = {
                at: rewind_point
                for at, rewind_point in flow.left_with_dead_lanes.items()
                if is_still_done(rewind_point)
            }
            run.state_version += 1
            run.emit(events.Committed(root.at.tree, run.state))

    def _announce(self) -> bool:
        """Log a change of status. True if that started the `finally` commands."""
        run, kernel = self._run, self._run.kernel
        if self._ending:
            now = self._ending
        elif len(kernel.pending) > self._alerts or run.suspended:
            now = _RUNNING
        elif run.block:
            now = RunChanged("paused", run.block)
        else:
            now = RunChanged("needs_input") if run.questions and not kernel.sleepers else _RUNNING
        asked = 0 if now is _RUNNING else run.questions_asked  # a new question is news too
        if (now, asked) == self._last_news:
            return False
        self._last_news = (now, asked)
        run.emit(now)
        if now is not _RUNNING and run.workflow.finally_:
            kernel.spawn(self._alert(now))
        return True

    def _alert(self, announced: RunChanged) -> Task[None]:
        """A failing `finally` command is reported, and changes nothing."""
        run = self._run
        scope = lane_scope(run, self._root) | {"error": error_view(announced.error)}
        key = f"{run.id}-{run.next_id('finally').partition('#')[2]}"
        for template in run.workflow.finally_:
            cause = failure("tool_error", "interrupted")
            try:
                command = template.render(scope)
                for _ in range(_MOST_LOSSES):
                    effect = RunCommand(
                        id=run.next_id(_FINALLY),
                        step=None,
                        attempt=None,
                        purpose="finally",
                        name=str(template),
                        command=command,
                        tree=run.first_tree,
                        timeout=template.timeout or DEFAULT_TIMEOUT,
                        idempotency_key=key,
                    )
                    run.emit(events.CommandStarted(effect.id, "finally", effect.name))
                    self._alerts += 1
                    outcome = yield effect
                    self._alerts -= 1
                    if not isinstance(outcome, inputs.Lost):
                        cause = command_failure(run, outcome, command=effect.name)  # type: ignore[assignment]
                        break
            except Failed as failed:
                cause = failed.failure
            if cause:
                run.emit(events.FinallyFailed(cause))
