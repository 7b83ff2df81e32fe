"""Repairing an answer that failed the format eval, at the price of a call."""

from dataclasses import dataclass

from msgspec import structs

from handrail.contract.model import AgentWork
from handrail.core.kernel import Task
from handrail.core.visit import Visit
from handrail.records.effects import Choose
from handrail.records.envelope import Repair
from handrail.records.failures import Failure
from handrail.records.inputs import CallFinished
from handrail.records.specs import AgentSpec, Permissions


@dataclass(slots=True)
class AnswerRepair:
    """An attempt whose work is kept while its answer is asked for again."""

    original: CallFinished
    strategy: str
    repair: Repair

    def permissions(self, role: Permissions) -> Permissions:
        reads = self.strategy == "reask" and {"read", "write", "shell"} & set(role.tools)
        tools = ("read",) if reads else ()
        return structs.replace(role, tools=tools, write=None, create=None, commands=None)


def choose_repair(
    visit: Visit,
    work: AgentWork,
    agent: AgentSpec,
    *,
    original: CallFinished,
    cause: Failure,
    tried: list[str],
) -> Task[AnswerRepair | None]:
    """None is `redo`. Adds its choice to `tried`."""
    change = original.change
    # A candidate that holds a secret was not kept, and a cut-off answer has lost its meaning.
    kept = not (change and any(hit.policy == "no-secret" for hit in change.hits))
    whole = bool(original.text) and cause.code not in ("truncated", "refused", "multiple_objects")
    possible = {"redo": True, "reask": kept, "reformat": kept and whole}
    allowed = [strategy for strategy in work.repair if possible[strategy]]
    if not work.repair and change and kept:
        allowed = ["reask"]
    options = tuple([strategy for strategy in allowed if strategy not in tried] or allowed)
    if len(options) > 1:
        options = yield from relay_order(visit, work, (agent,), strategies=options, code=cause.code)
    strategy = options[0] if options else "redo"
    tried.append(strategy)
    if strategy == "redo":
        return None
    errors = [cause.message, *(cause.detail or "").splitlines()]
    return AnswerRepair(original, strategy, Repair(original.text or "", errors))


def relay_order(
    visit: Visit,
    work: AgentWork,
    agents: tuple[AgentSpec, ...],
    strategies: tuple[str, ...] = (),
    code: str | None = None,
) -> Task[tuple[str, ...]]:
    """The relay may reorder the contract's options, and nothing more."""
    options = strategies or tuple(agent.name for agent in agents)
    chosen = yield from visit.carry_out(
        lambda: Choose(
            **visit.header(), subject=work.subject, agents=agents, strategies=strategies, code=code
        )
    )
    return tuple(chosen.order) if sorted(chosen.order) == sorted(options) else options
