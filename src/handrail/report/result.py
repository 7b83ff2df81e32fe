"""A run's result: what `--json` prints and what the library returns."""

from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from handrail.records.envelope import ContractId
from handrail.records.failures import Failure
from handrail.report.view import LaneView, RunView, StepView
from handrail.system.text import safe_json

_EXIT_CODES = {"succeeded": 0, "failed": 1, "cancelled": 1, "interrupted": 130}


class LaneResult(Struct, frozen=True):
    key: str
    item: Any
    status: str
    error: Failure | None


class StepResult(Struct, frozen=True):
    id: str
    status: str
    attempts: int
    output: Any
    error: Failure | None
    lanes: list[LaneResult] | UnsetType = UNSET


class WaitingStep(Struct, frozen=True):
    step: str
    question: str
    options: list[str]
    schema: dict[str, Any]  # of the reply
    expires: float | None


class DeadStep(Struct, frozen=True):
    step: str
    error: Failure
    checkpoint: str | None


class RunUsage(Struct, frozen=True):
    """None is unknown."""

    calls: int
    tokens: int | None
    usd: float | None


class Result(Struct, frozen=True):
    run: str
    status: str
    contract: ContractId
    state_version: int
    state: dict[str, Any]
    outputs: dict[str, Any]
    questions: list[WaitingStep]
    usage: RunUsage
    error: Failure | None
    steps: list[StepResult]
    committed: list[str]
    rolled_back: list[str]
    dead_letters: list[DeadStep]
    finally_errors: list[Failure]

    @property
    def ok(self) -> bool:
        return self.status == "succeeded"


def exit_code(status: str) -> int:
    return _EXIT_CODES.get(status, 3)


def usage_of(view: RunView) -> RunUsage:
    tokens, usd = view.totals.total("tokens"), view.totals.total("usd")
    return RunUsage(
        view.totals.calls, None if tokens is None else int(tokens), usd and round(usd, 6)
    )


def result_of(view: RunView) -> Result:
    steps, top = list(view.ordered_steps()), view.start.document["steps"]
    return Result(
        run=view.id,
        status=view.status,
        contract=view.start.contract,
        state_version=view.state_version,
        state=view.state,
        outputs=view.announced.outputs,
        questions=[
            WaitingStep(step, asked.question, asked.options, asked.schema, asked.expires)
            for step, asked in view.questions.values()
        ],
        usage=usage_of(view),
        error=view.announced.error,
        steps=[_step(view, step) for step in steps],
        committed=[step.id for step in steps if step.status == "succeeded" and step.id in top],
        rolled_back=[s.id for s in steps if s.status in ("failed", "cancelled") or s.compensated],
        dead_letters=[DeadStep(s, d.failure, d.checkpoint) for s, d in view.dead_letters.items()],
        finally_errors=view.failed_alerts,
    )


def result_json(view: RunView) -> str:
    text = msgspec.json.encode(result_of(view)).decode()
    if view.start.document.get("policy", {}).get("secrets") != "off":
        text = view.redactor.redact(text)
    return safe_json(text)


def lane_results(lanes: dict[str, LaneView]) -> list[LaneResult]:
    return [LaneResult(key, lane.item, lane.status, lane.error) for key, lane in lanes.items()]


def _step(view: RunView, step: StepView) -> StepResult:
    lanes = UNSET if step.lanes is None else lane_results(step.lanes)
    return StepResult(step.id, view.status_of(step), step.attempts, step.output, step.error, lanes)
