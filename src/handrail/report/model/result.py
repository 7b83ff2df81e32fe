"""A run's result: what `--json` prints and what the library returns."""

from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from handrail.records.envelope import ContractId
from handrail.records.events import QuestionAsked
from handrail.records.facts import Diff
from handrail.records.failures import Failure
from handrail.records.proof import Doubt, Proof
from handrail.records.revisions import Landing
from handrail.records.tickets import Skipped
from handrail.report.model.running_work import RunningWork, running_work
from handrail.report.model.view import LaneView, RunView, StepView
from handrail.system.text import safe_json

_EXIT_CODES = {"succeeded": 0, "failed": 1, "cancelled": 1, "interrupted": 130}


class LaneDiff(Diff, frozen=True, omit_defaults=False):
    """With every field, even an empty one."""


class LaneResult(Struct, frozen=True):
    key: str
    item: Any
    status: str
    error: Failure | None
    proof: Proof | None = None
    # Only for a lane that has ended, under `merge: false` or `pick`:
    base: str | None = None
    tree: str | None = None
    diff: LaneDiff | None = None
    commit: str | None = None


class PickedLane(Struct, frozen=True):
    key: str
    reason: str


class StepResult(Struct, frozen=True):
    id: str
    status: str
    attempts: int
    output: Any
    error: Failure | None
    lanes: list[LaneResult] | UnsetType = UNSET
    separate: bool | UnsetType = UNSET  # of a fan-out: each lane is a result of its own
    picked: PickedLane | UnsetType | None = UNSET  # of a fan-out
    together: Landing | UnsetType | None = UNSET  # of a fan-out: which of its lanes clash
    proof: Proof | None = None
    summary: str | None = None
    warnings: tuple[str, ...] = ()
    reused_from: str | None = None


class WaitingStep(Struct, frozen=True):
    step: str
    question: str
    options: list[str]
    schema: dict[str, Any]  # of the reply
    expires: float | None
    doubts: tuple[Doubt, ...] = ()  # to accept or reject


class DeadStep(Struct, frozen=True):
    step: str
    error: Failure
    checkpoint: str | None


class RunUsage(Struct, frozen=True):
    """None is unknown."""

    calls: int
    tokens: int | None
    usd: float | None
    reused: int = 0  # calls that another run paid for; they are not among `calls`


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
    proof: Proof | None = None
    running: list[RunningWork] = []
    skipped: tuple[Skipped, ...] = ()  # tickets

    @property
    def ok(self) -> bool:
        return self.status == "succeeded"


def exit_code(status: str) -> int:
    return _EXIT_CODES.get(status, 3)


def usage_of(view: RunView) -> RunUsage:
    tokens, usd = view.totals.total("tokens"), view.totals.total("usd")
    return RunUsage(
        calls=view.totals.calls,
        tokens=None if tokens is None else int(tokens),
        usd=usd and round(usd, 6),
        reused=view.totals.reused,
    )


def result_of(view: RunView) -> Result:
    steps, top = list(view.ordered_steps()), view.start.document["steps"]
    return Result(
        run=view.id,
        status=view.status,
        contract=view.start.contract,
        state_version=view.state_version,
        state=view.state,
        skipped=view.start.skipped,
        outputs=view.announced.outputs,
        questions=[_waiting(step, asked) for step, asked in view.questions.values()],
        usage=usage_of(view),
        error=view.announced.error,
        steps=[_step(view, step) for step in steps],
        committed=[step.id for step in steps if step.status == "succeeded" and step.id in top],
        rolled_back=[s.id for s in steps if s.status in ("failed", "cancelled") or s.compensated],
        dead_letters=[DeadStep(s, d.failure, d.checkpoint) for s, d in view.dead_letters.items()],
        finally_errors=view.failed_alerts,
        proof=view.announced.proof,
        running=running_work(view),
    )


def result_json(view: RunView) -> str:
    text = msgspec.json.encode(result_of(view)).decode()
    if view.start.document.get("policy", {}).get("secrets") != "off":
        text = view.redactor.redact(text)
    return safe_json(text)


def lane_results(lanes: dict[str, LaneView]) -> list[LaneResult]:
    return [
        LaneResult(
            key=lane.key,
            item=lane.item,
            status=lane.status,
            error=lane.error,
            proof=lane.proof,
            base=lane.base,
            tree=lane.tree,
            diff=LaneDiff(**msgspec.structs.asdict(lane.diff)) if lane.diff else None,
            commit=lane.commit,
        )
        for lane in lanes.values()
    ]


def _waiting(step: str, asked: QuestionAsked) -> WaitingStep:
    return WaitingStep(
        step=step,
        question=asked.question,
        options=asked.options,
        schema=asked.schema,
        expires=asked.expires,
        doubts=asked.doubts,
    )


def _step(view: RunView, step: StepView) -> StepResult:
    result = StepResult(
        id=step.id,
        status=view.status_of(step),
        attempts=step.attempts,
        output=step.output,
        error=step.error,
        proof=step.proof,
        summary=step.summary,
        warnings=step.warnings,
        reused_from=step.reused_from,
    )
    if step.lanes is None:
        return result
    return msgspec.structs.replace(
        result,
        lanes=lane_results(step.lanes),
        separate=step.separate,
        together=step.landing,
        picked=step.picked and PickedLane(step.picked.key, step.picked.reason),
    )
