"""A run as a state machine: `feed` an input, and get log entries and effects."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from handrail.contract.model import Workflow
from handrail.contract.templates.expressions import evaluate
from handrail.core.alerts import Alerts
from handrail.core.diffs import Fetch
from handrail.core.flow import Flow
from handrail.core.kernel import Signal, Task, Thread, Wait
from handrail.core.lane import Frame, Lane, LaneState, not_run
from handrail.core.phases import TRANSITIONS, Cause, Phase
from handrail.core.rewinds import is_still_done, rewind
from handrail.core.run import Run
from handrail.core.scopes import error_view, lane_scope
from handrail.records import events, inputs
from handrail.records.address import Address
from handrail.records.effects import Effect
from handrail.records.events import Entry, RunChanged
from handrail.records.failures import Failed
from handrail.records.inputs import AnyInput, RunStarted

_RUNNING = RunChanged("running")


class Transition(NamedTuple):
    entries: list[Entry]  # the input, then what was decided; none if the input was ignored
    effects: list[Effect]
    abandoned: Sequence[str] = ()  # effects in flight that are to be ended; each still reports


class Machine:
    def __init__(self, id: str, start: RunStarted, workflow: Workflow, fetch: Fetch) -> None:
        self._run = run = Run(id, start, workflow, fetch)
        self._flow, self._alerts = Flow(run), Alerts(run)
        frame = Frame(workflow, start.inputs, start.workflow_dir, run.first_tree)
        at = LaneState(run.first_tree, run.first_tree, not_run(workflow.steps))
        self._root = Lane(workflow.steps, at, frame)
        self._phase = Phase.NEW
        self._life: Thread | None = None
        self._ending = _RUNNING  # how its steps last ended
        self._request: AnyInput | None = None  # that wakes a run which has ended
        self._requested = Signal()
        self._last_news: tuple[RunChanged, int] = (_RUNNING, 0)  # and the questions asked by then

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
    def next_backoff(self) -> float | None:
        """The next timer, unless a question expires with it."""
        timer = self.next_timer
        return None if any(q.expires == timer for q in self._run.questions.values()) else timer

    @property
    def index(self) -> tuple[str, int, int]:
        """What the list of runs holds: the status, whether it is settled, and its dead letters."""
        return self.announced.status, int(self.settled), len(self._run.dead_letters)

    @property
    def asking(self) -> list[str]:
        """The steps that wait for a person."""
        return [question.step for question in self._run.questions.values()]

    def accepts(self, message: AnyInput) -> bool:
        """A late or duplicate input is ignored, and not logged."""
        run, flow = self._run, self._flow
        has_ended = self._phase is Phase.ENDED
        match message:
            case inputs.Outcome():
                return message.effect in run.kernel.pending
            case RunStarted():
                return self._can(Cause.START)
            case inputs.Answered():
                question = run.questions.get(message.question)
                return question is not None and not question.schema.misfits(message.value)
            case inputs.Retried():
                has_dead_work = bool(flow.left_with_dead_lanes) or flow.compensations.stuck
                return self._can(Cause.RETRY) and (
                    self._ending.status != "succeeded" or has_dead_work
                )
            case inputs.CancelRequested():
                return self._can(Cause.CANCEL) and (not has_ended or flow.compensations.stuck)
            case inputs.Resumed():
                return not (has_ended and self.idle)
            case inputs.Suspended():
                return self.announced.status == "running"
        return not has_ended

    def feed(self, message: AnyInput, time: float) -> Transition:
        if not self.accepts(message):
            return Transition([], [])
        run, kernel = self._run, self._run.kernel
        was_running = self._phase is not Phase.NEW and self.announced.status == "running"
        was_active = was_running and not run.suspended
        if was_active and not isinstance(message, inputs.Resumed):
            run.budget.used["time"] += max(0.0, time - kernel.now)
        kernel.advance(time)
        run.entries = [Entry(0, kernel.now, *self._step_of(message), run.state_version, message)]
        self._take(message)
        effects = kernel.drain()
        if self._announce():
            effects += kernel.drain()
        abandoned, kernel.abandoned = kernel.abandoned, []
        return Transition(run.entries, effects, abandoned)

    def _can(self, cause: Cause) -> bool:
        return (self._phase, cause) in TRANSITIONS

    def _move(self, cause: Cause) -> None:
        self._phase = TRANSITIONS[self._phase, cause]

    def _step_of(self, message: AnyInput) -> tuple[str | None, int | None]:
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
                self._move(Cause.START)
                run.emit(events.Committed(run.first_tree, self._root.frame.state))
                self._life = kernel.spawn(self._live())
            case inputs.Answered():
                question = run.questions[message.question]
                if question.expires is None or kernel.now < question.expires:
                    question.reply = message
                    run.notes.add(Address.parse(question.step).lane, message.note)
                    kernel.fire(question.replied)
            case inputs.Resumed():
                run.lift_block()
                run.suspended = False
                run.budget.change(message.budget)
                for effect in message.lost:
                    if effect in kernel.pending:
                        kernel.deliver(inputs.Lost(effect))
                kernel.fire(run.resumed)
            case inputs.Suspended():
                run.suspended = True
            case inputs.Retried():
                run.budget.change(message.budget)
                run.retried = Address.parse(message.lane or "")
                run.notes.add(run.retried, message.note)
                for history in run.history.values():
                    history.patch = None
                if message.patch:
                    run.history[message.patch.step].patch = message.patch
                self._wake(Cause.RETRY, message)
            case inputs.CancelRequested() if self._phase is Phase.ENDED:
                self._wake(Cause.CANCEL, message)
            case inputs.CancelRequested():
                assert self._life
                self._move(Cause.CANCEL)
                run.suspended = False
                kernel.stop([self._life])

    def _wake(self, cause: Cause, request: AnyInput) -> None:
        self._move(cause)
        self._request, self._run.suspended = request, False
        self._run.kernel.fire(self._requested)

    def _live(self) -> Task[None]:
        """The run's whole life: to an end, and on from there each time a person retries it."""
        run, compensations = self._run, self._flow.compensations
        while True:
            yield from self._flow.run_lane(self._root)
            self._ending = self._ending_of_root()
            succeeded = self._ending.status == "succeeded"
            self._move(Cause.STEPS_ENDED)
            assert self._life
            self._life.stopped = False
            run.lift_block()
            if not succeeded:
                yield from compensations.pay(only_dropped=False)
            yield from self._until_retried(succeeded=succeeded)
            self._move(Cause.REWOUND)
            self._go_back(succeeded=succeeded)

    def _until_retried(self, *, succeeded: bool) -> Task[None]:
        """Steps are not done again while their first outside effects may still stand."""
        compensations = self._flow.compensations
        while True:
            self._move(Cause.COMPENSATED)
            self._request = None
            while not self._request:
                yield Wait(self._requested)
            if compensations.stuck:
                yield from compensations.pay(only_dropped=succeeded)
            if isinstance(self._request, inputs.Retried) and not compensations.stuck:
                return

    def _ending_of_root(self) -> RunChanged:
        run, root = self._run, self._root
        if root.status == "cancelled" or self._phase is Phase.CANCELLING:
            return RunChanged("cancelled")
        if root.status == "failed" and not root.keeps_outputs:
            return RunChanged("failed", root.error)
        scope, wording = lane_scope(run, root), run.workflow.commit
        try:
            outputs: dict[str, Any] = evaluate(run.workflow.outputs, scope)
            commit = wording.text(scope) if wording else root.commit
        except Failed as failed:
            return RunChanged("failed", root.error or failed.failure)
        if root.status == "failed":
            return RunChanged("failed", root.error, outputs)
        return RunChanged("succeeded", outputs=outputs, proof=root.at.ledger.proof, commit=commit)

    def _go_back(self, *, succeeded: bool) -> None:
        """To the earliest compensated step or, in a run that succeeded, to its dead lanes.

        The points are taken latest first, so that each lane ends up at its earliest one.
        """
        run, flow, root = self._run, self._flow, self._root
        left = flow.left_with_dead_lanes
        asked = [at for id, at in reversed(left.items()) if run.retried.meets(Address.parse(id))]
        points = asked if succeeded else flow.compensations.rewind_points()
        for point in points:
            rewind(run, point)
        if points:
            flow.left_with_dead_lanes = {at: p for at, p in left.items() if is_still_done(p)}
            run.state_version += 1
            run.emit(events.Committed(root.at.tree, root.frame.state))

    def _status(self) -> RunChanged:
        """A run waits, for a block or a reply, only once nothing else can happen by itself."""
        run, kernel = self._run, self._run.kernel
        if self._phase is Phase.ENDED:
            return self._ending
        if len(kernel.pending) > self._alerts.in_flight or run.suspended:
            return _RUNNING
        if run.block:
            return RunChanged("paused", run.block)
        if run.questions and not kernel.sleepers:
            return RunChanged("needs_input", proof=self._root.at.ledger.proof)
        return _RUNNING

    def _announce(self) -> bool:
        """Log a change of status. True if there was one, which may have started the alerts."""
        run, now = self._run, self._status()
        asked = 0 if now is _RUNNING else run.questions_asked  # a new question is news too
        if (now, asked) == self._last_news:
            return False
        self._last_news = (now, asked)
        run.emit(now)
        if now is not _RUNNING and run.workflow.finally_:
            scope = lane_scope(run, self._root) | {"error": error_view(now.error)}
            run.kernel.spawn(self._alerts.send(scope))
        return True
