"""How often each gate and each agent passed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from handrail.records.inputs import CallFinished
from handrail.report.model.attempts import SETTLING, Attempt, with_status
from handrail.report.model.view import StepView

# All that `tally` needs of a log.
TALLIED = (
    *("call_started", "call_finished", "command_started", "attempt_finished", "routed"),
    *SETTLING,
)


class Rated(NamedTuple):
    table: Literal["gate", "agent"]
    contract: str  # empty for an agent's total
    step: str  # empty for a check that every step has; for an agent, its role
    name: str


class Rate(NamedTuple):
    rated: Rated
    passes: int
    total: int
    is_part: bool = False  # of the total above it


Tally = Counter[tuple[Rated, bool]]  # by whether it passed


def tally(contract: str, steps: dict[str, list[Attempt]]) -> Tally:
    counts: Tally = Counter()
    for id, tried in steps.items():
        node = StepView(id).node
        for attempt in tried:
            counts.update(_results(contract, node, attempt))
    return counts


def pass_rates(counts: Tally, table: str) -> list[Rate]:
    """The worst first. An agent with several roles or contracts has a total, and then each."""
    groups: defaultdict[object, list[Rate]] = defaultdict(list)
    for rated in {rated for rated, _ in counts if rated.table == table}:
        rate = Rate(rated, counts[rated, True], counts[rated, True] + counts[rated, False])
        groups[rated.name if table == "agent" else rated].append(rate)
    headed = sorted(map(_with_total, groups.values()), key=lambda rates: _worst(rates[0]))
    return [rate for rates in headed for rate in rates]


def _with_total(parts: list[Rate]) -> list[Rate]:
    if len(parts) == 1:
        return parts
    whole = parts[0].rated._replace(contract="", step="")
    total = Rate(whole, sum(part.passes for part in parts), sum(part.total for part in parts))
    return [total, *(part._replace(is_part=True) for part in sorted(parts, key=_worst))]


def _worst(rate: Rate) -> tuple[float, Rate]:
    return rate.passes / rate.total, rate


def _results(contract: str, node: str, attempt: Attempt) -> Iterator[tuple[Rated, bool]]:
    if not (verdict := attempt.verdict):
        return
    call, status = attempt.call, attempt.status("")
    for result in with_status(verdict) if call else verdict.evals:
        step = "" if result.name in (None, "status") else node
        yield Rated("gate", contract, step=step, name=result.name or result.type), result.passed
    if status not in ("accepted", "conflicted", "doubted", "rejected"):
        return
    passed = status in ("accepted", "conflicted")
    if isinstance(attempt.outcome, CallFinished) and attempt.outcome.reused_from:
        return  # the run that paid for it counts it
    if call:
        has_crashed = verdict.failure is not None and verdict.failure.class_ == "tool"
        yield Rated("gate", contract, step="", name="no crash"), not has_crashed
        name = f"{call.agent}:{call.model}" if call.model else call.agent
        role = "" if call.role in (call.agent, call.agent.partition(":")[0]) else call.role
        yield Rated("agent", contract, role, name), passed and not attempt.sent_back
    elif attempt.effect:  # a `run` step reaches its evals only if its command succeeded
        yield Rated("gate", contract, step=node, name="its command"), passed or bool(verdict.evals)
