"""The most agent calls that a run can make.

It holds for a run with no crash, block, outage, agent's question or person's `retry`. Branches that
exclude each other are all counted, so it may be more than any one run can reach.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from handrail.contract import model
from handrail.contract.datatypes.types import defaults
from handrail.contract.model import Lanes, Retries, Step, Workflow
from handrail.contract.templates.expressions import Expression, evaluate
from handrail.records.failures import Failed

# A sum of terms: the unknown list lengths that a term multiplies, and its factor.
_Sum = Counter[tuple[str, ...]]
_START_A_PROCESS = (model.CommandGate, model.DeprecationGate)


def calls(workflow: Workflow, inputs: Mapping[str, Any] | None = None) -> int | None:
    """None if it depends on a number of items that neither `inputs` nor the budget settles."""
    total, budget = _Counting(workflow, inputs).line(workflow.steps), workflow.budget.get("calls")
    bounds = [] if any(total) else [total[()]]
    return min(bounds if budget is None else [*bounds, int(budget)], default=None)


def formula(workflow: Workflow, inputs: Mapping[str, Any] | None = None) -> str:
    """Before the budget, as `5 + 10 x len(inputs.files)`."""
    total = _Counting(workflow, inputs).line(workflow.steps)
    terms = sorted(total.items(), key=lambda term: len(term[0]))
    return " + ".join(" x ".join([str(factor), *lengths]) for lengths, factor in terms) or "0"


class _Counting:
    def __init__(self, workflow: Workflow, inputs: Mapping[str, Any] | None) -> None:
        self._merges = workflow.workspace is not None
        self._scope = {}
        if inputs is not None:
            given = defaults(workflow.inputs) | dict(inputs)
            self._scope["inputs"] = workflow.inputs.with_nulls(given)

    def line(self, steps: tuple[Step, ...]) -> _Sum:
        """A step is visited again only by a backward route that spans it."""
        position = {step.id: index for index, step in enumerate(steps)}
        loops = [
            (position[route.to], index, route.max or 0)
            for index, step in enumerate(steps)
            for route in (*step.next, *step.on_failure)
            if route.to in position
        ]
        total: _Sum = Counter()
        for index, step in enumerate(steps):
            visits = 1 + sum(most for first, last, most in loops if first <= index <= last)
            mended = any(position.get(route.to, 0) > index for route in step.on_failure)
            total += _times(self._visit(step, mended), visits)
        return total

    def _visit(self, step: Step, mended: bool) -> _Sum:
        judges = [gate for gate in step.gates if isinstance(gate, model.JudgeGate)]
        judging = sum(_attempts(gate.judge.retries) for gate in judges)
        if isinstance(step.work, Lanes):  # a mended merge is gated again at the lane's end
            pick = step.work.pick
            picking = _attempts(pick.judge.retries) if pick and pick.judge else 0
            return self._lanes(step, step.work) + Counter({(): picking + judging * (1 + mended)})
        if isinstance(step.work, model.UsesWork):
            return self._used(step.work) + Counter({(): judging})
        gated = _attempts(step.retries, step.retries.logic)
        if isinstance(step.work, model.CommandWork) and step.work.once:
            gated = 1
        elif judges and any(
            isinstance(gate, _START_A_PROCESS) for gate in step.gates[step.gates.index(judges[0]) :]
        ):  # a gate that breaks after the judge has spoken spends a tool retry
            gated = _attempts(step.retries, step.retries.logic + step.retries.tool)
        own = _attempts(step.retries) if isinstance(step.work, model.AgentWork) else 0
        return Counter({(): own + gated * judging})

    def _used(self, work: model.UsesWork) -> _Sum:
        """The child's list lengths are known if its inputs follow from the parent's alone."""
        try:
            given = evaluate(work.inputs, self._scope)
        except Failed:
            return _Counting(work.workflow, None).line(work.workflow.steps)
        if any(name not in self._scope for name in _names(work.inputs)):
            given = None
        return _Counting(work.workflow, given).line(work.workflow.steps)

    def _lanes(self, step: Step, work: Lanes) -> _Sum:
        """A lane that conflicts is redone once. The first that writes cannot conflict."""
        redone = self._merges and step.retries.logic > 0 and step.retries.total != 0
        redone = redone and not (work.separate or work.pick)
        if work.items is None:
            again = [each for each in work.steps if redone and model.writes(each)][1:]
            return sum((self.line((each,)) for each in (*work.steps, *again)), Counter())
        lane, count = self.line(work.steps), self._count(work.items)
        redone = redone and model.writes(step)
        if isinstance(count, str):
            return _times(lane, 1 + redone, count)
        return _times(lane, count + redone * max(count - 1, 0))

    def _count(self, items: Expression | list[Any]) -> int | str:
        if isinstance(items, list):
            return len(items)
        if items.names <= {"range", *self._scope}:
            try:
                value = items.value(self._scope)
            except Failed:
                value = None
            return len(value) if isinstance(value, list) else 0  # or else the step fails
        return f"len({' '.join(items.source.split())})"


def _names(data: Any) -> set[str]:
    """That the expressions among its leaves read."""
    if isinstance(data, dict | list):
        return {
            n for each in (data.values() if isinstance(data, dict) else data) for n in _names(each)
        }
    return set(data.names) if isinstance(data, Expression) else set()


def _attempts(retries: Retries, allowed: int | None = None) -> int:
    allowed = retries.format + retries.tool + retries.logic if allowed is None else allowed
    return 1 + (allowed if retries.total is None else min(allowed, retries.total))


def _times(total: _Sum, factor: int, *lengths: str) -> _Sum:
    return Counter({(*lengths, *term): own * factor for term, own in total.items()})
