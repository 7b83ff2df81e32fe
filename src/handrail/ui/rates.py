"""How often each gate and each agent passed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from handrail.report.model.attempts import Attempt, with_status
from handrail.report.model.view import StepView

# All that `tally` needs of a log.
TALLIED = ("call_started", "command_started", "attempt_finished")


class Rated(NamedTuple):
    table: Literal["gate", "agent"]
    contract: str
    step: str  # empty for a check that every step has, and for an agent
    name: str


Tally = Counter[tuple[Rated, bool]]  # by whether it passed


def tally(contract: str, steps: dict[str, list[Attempt]]) -> Tally:
    counts: Tally = Counter()
    for id, tried in steps.items():
        node = StepView(id).node
        for attempt in tried:
            counts.update(_results(contract, node, attempt))
    return counts


def pass_rates(counts: Tally, table: str) -> Iterable[tuple[Rated, int, int]]:
    """With passes and total, the worst first."""
    rows = [
        (rated, counts[rated, True], counts[rated, True] + counts[rated, False])
        for rated in {rated for rated, _ in counts if rated.table == table}
    ]
    return sorted(rows, key=lambda row: (row[1] / row[2], row))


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
    if call:
        name = f"{call.agent}:{call.model}" if call.model else call.agent
        has_own_name = call.role not in (call.agent, call.agent.partition(":")[0])
        name += f" as {call.role}" if has_own_name else ""
        yield Rated("agent", contract, step="", name=name), passed
    elif attempt.effect:  # a `run` step reaches its evals only if its command succeeded
        yield Rated("gate", contract, step=node, name="its command"), passed or bool(verdict.evals)
