"""What can be known to be wrong with a workflow before it runs."""

from handrail.contract.enforcement import enforcement
from handrail.contract.model import AgentWork, DeprecationGate, Lanes, Step, Workflow, walk
from handrail.contract.problems import Source, Where, suggest
from handrail.records.failures import failure


def check(workflow: Workflow, source: Source) -> None:
    """Leaves its problems in `source`."""
    if hint := workflow.document.get("deprecated"):
        _refuse_deprecated(source, ("deprecated",), hint, contract=workflow.id.name)
    for step in walk(workflow.steps):
        if step.deprecated:
            _refuse_deprecated(source, (*step.where, "deprecated"), step.deprecated, step=step.id)
        _check_state(step, workflow, source)
        if isinstance(step.work, AgentWork):
            _check_role(step, step.work, source)
        if not workflow.policy.deprecated and any(
            isinstance(gate, DeprecationGate) for gate in step.gates
        ):
            hint = "add rules or a pack under policy.deprecated"
            source.error((*step.where, "done"), '"no_deprecated" has no rule to check', hint)


def _check_state(step: Step, workflow: Workflow, source: Source) -> None:
    fields = workflow.state.document.get("properties", {})
    for name in step.set:
        if name not in fields:
            message = f'the state has no field "{name}"'
            source.error((*step.where, "set", name), message, suggest(name, fields))
    if isinstance(step.work, Lanes):
        for inner in step.work.steps:
            if inner.set:
                hint = f"set it on {step.id}, from steps.{step.id}.lanes"
                source.error((*inner.where, "set"), "a lane cannot write state", hint)


def _check_role(step: Step, work: AgentWork, source: Source) -> None:
    for agent in work.role.agents:
        name, provider = agent.spec.name, agent.spec.provider
        if agent.deprecated:
            _refuse_deprecated(source, step.where, agent.deprecated, agent=name)
        for limit, level in enforcement(provider, work.role.permissions).items():
            if level == "unenforceable":
                message = f'the provider "{provider}" can neither prevent nor detect "{limit}"'
                source.error((*work.role.where, limit), message, "remove it, or use another agent")


def _refuse_deprecated(source: Source, where: Where, hint: str, **what: str) -> None:
    source.error(where, failure("policy_error", "no-depr-api", **what).message, hint)  # type: ignore[arg-type]
