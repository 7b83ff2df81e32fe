"""The `finally` commands, which run each time that a run ends, pauses or asks."""

from typing import Any

from handrail.contract.model import DEFAULT_TIMEOUT, CommandTemplate
from handrail.core.commands import command_failure, was_cut_off
from handrail.core.kernel import Task
from handrail.core.run import Run
from handrail.records import events
from handrail.records.effects import RunCommand
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import Lost

_MOST_TIMES_LOST = 3


class Alerts:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.in_flight = 0  # they are no work of the run's, and leave its status as it is
        self._rounds = 0

    def send(self, scope: dict[str, Any]) -> Task[None]:
        """A failing command is reported, and changes nothing."""
        self._rounds += 1
        key = f"{self._run.id}-{self._rounds}"
        for template in self._run.workflow.finally_:
            try:
                cause = yield from self._run_one(template, scope, key)
            except Failed as failed:
                cause = failed.failure
            if cause:
                self._run.emit(events.FinallyFailed(cause))

    def _run_one(
        self, template: CommandTemplate, scope: dict[str, Any], key: str
    ) -> Task[Failure | None]:
        run, command = self._run, template.render(scope)
        for _ in range(_MOST_TIMES_LOST):
            effect = RunCommand(
                id=run.next_id(":finally"),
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
            self.in_flight += 1
            outcome = yield effect
            self.in_flight -= 1
            if not was_cut_off(outcome):
                break
        if isinstance(outcome, Lost):
            return failure("tool_error", "interrupted")
        return command_failure(run, outcome, command=effect.name)
