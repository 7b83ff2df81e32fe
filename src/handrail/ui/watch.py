"""A run as the pages need it, kept up to date without reading its log twice."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from handrail.contract.building.build import rebuild
from handrail.contract.graph import Graph, graph
from handrail.report.attempts import Attempt, attempts, with_status
from handrail.report.view import RunView, StepView

# Counted by table, contract, gate or agent, and whether it passed.
Tally = Counter[tuple[Literal["gate", "agent"], str, str, bool]]
_URGENCY = {"failed": 0, "needs_input": 1, "needs_tool_retry": 2, "running": 3, "succeeded": 5}


class Watch:
    def __init__(self, view: RunView) -> None:
        self.view = view
        self.attempts = attempts(view.store.entries(view.id)) if view.seq > 1 else {}

    def catch_up(self) -> None:
        attempts(self.view.follow(), self.attempts)

    @cached_property
    def graph(self) -> Graph:
        return graph(rebuild(self.view.start.document, self.view.start.agent))

    def steps(self) -> tuple[list[StepView], list[StepView]]:
        """The top steps in order, and those in lanes with the ones that need a look first."""
        steps = list(self.view.ordered_steps())
        in_lanes = sorted((step for step in steps if "[" in step.id), key=self.urgency)
        return [step for step in steps if "[" not in step.id], in_lanes

    def urgency(self, step: StepView) -> int:
        return (
            4 if step.attempts > 1 and step.status == "succeeded" else _URGENCY.get(step.status, 6)
        )


def tally(contract: str, steps: Iterable[list[Attempt]]) -> Tally:
    counts: Tally = Counter()
    for attempt in (each for tried in steps for each in tried if each.verdict):
        assert attempt.verdict
        for result in with_status(attempt.verdict) if attempt.call else attempt.verdict.evals:
            counts["gate", contract, result.name or result.type, result.passed] += 1
        if (call := attempt.call) and (status := attempt.status("")) in ("accepted", "rejected"):
            name = f"{call.agent}:{call.model}" if call.model else call.agent
            name += f" as {call.role}" if call.role != call.agent else ""
            counts["agent", contract, name, status == "accepted"] += 1
    return counts


def pass_rates(counts: Tally, table: str) -> list[tuple[str, str, int, int]]:
    """Contract, name, passes and total, the worst first."""
    rows = [
        (contract, name, passes, passes + counts[kind, contract, name, False])
        for kind, contract, name in {key[:3] for key in counts if key[0] == table}
        for passes in [counts[kind, contract, name, True]]
    ]
    return sorted(rows, key=lambda row: (row[2] / row[3], row))
