"""Resolving `uses`: a child contract, and what it inherits from its parent."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from msgspec import structs

from handrail.contract.building.values import Values
from handrail.contract.document import ContractDoc, StepDoc, listed
from handrail.contract.model import Policy, UsesWork, Workflow
from handrail.contract.problems import Source, Where
from handrail.records.failures import HandrailError


class Inherited(NamedTuple):
    """What a contract is built under. Only a child has a prefix and a policy."""

    agent: str | None = None  # --agent
    prefix: str = ""  # of its steps' names, as `each.fix.`
    policy: Policy | None = None


Build = Callable[[ContractDoc, Source, Inherited], Workflow]


class UsedContracts:
    def __init__(
        self, doc: ContractDoc, values: Values, passed_on: Inherited, build: Build
    ) -> None:
        self._parent, self._values = doc, values
        self._passed_on, self._build = passed_on, build
        self.prefix = passed_on.prefix

    def work(self, step: StepDoc, where: Where, name: str) -> UsesWork:
        source, written = self._values.source, ",".join(listed(step.agent))
        if step.used is None:  # loading has said why
            source.raise_errors()
        assert step.uses and step.used
        child, inherited = step.used, self._passed_on._replace(prefix=f"{name}.")
        its_source = source.used.get(where) or Source(source.file, {(): source.line(where)})
        source.used[where] = its_source

        @cache
        def with_agent(agent: str) -> Workflow:
            chosen = inherited._replace(agent=agent) if agent else inherited
            return self._build(self._with_agents(child, chosen.agent), its_source, chosen)

        template = self._values.template(written, (*where, "agent"))
        is_chosen_later = template.tree is not None
        try:
            workflow = with_agent("" if is_chosen_later else written)
        except HandrailError as error:
            if not written or is_chosen_later:
                raise
            source.error((*where, "agent"), str(error).removeprefix("--agent: "))
            workflow = with_agent("")
        return UsesWork(
            name=step.uses,
            workflow=workflow,
            inputs=self._values.expressions(step.with_, (*where, "with")),
            agent=template if is_chosen_later else None,
            with_agent=with_agent,
        )

    def _with_agents(self, child: ContractDoc, chosen: str | None) -> ContractDoc:
        """A name means what it means in the file that wrote it."""
        parent = self._parent
        default = child.defaults.agent or parent.defaults.agent
        from_parent = chosen.split(",") if chosen else []
        if not chosen and not child.defaults.agent:
            from_parent = listed(default)
        names = {name.partition(":")[0] for name in from_parent} | {*from_parent}
        theirs = {name: agent for name, agent in parent.agents.items() if name in names}
        return structs.replace(
            child,
            agents=parent.agents | child.agents | theirs,
            defaults=structs.replace(child.defaults, agent=default),
        )
