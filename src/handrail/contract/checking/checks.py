"""What can be known to be wrong with a workflow before it runs."""

from itertools import pairwise

from handrail.contract import model
from handrail.contract.building.git_view import blind_git_call, wants_staged
from handrail.contract.checking.enforcement import enforcement
from handrail.contract.graph import reachable
from handrail.contract.model import (
    AgentWork,
    DeprecationGate,
    Lanes,
    Step,
    UsesWork,
    Workflow,
    walk,
)
from handrail.contract.problems import Source, Where, suggest
from handrail.records.failures import failure


def check(workflow: Workflow, source: Source, *, gated: bool = False) -> None:
    """Leaves its problems in `source`. `gated` says that a parent's gates cover what it writes."""
    if hint := workflow.document.get("deprecated"):
        _refuse_deprecated(source, ("deprecated",), hint, contract=workflow.id.name)
    _check_line(workflow.steps, source, gated=gated or workflow.workspace is None)
    for step in walk(workflow.steps, used=False):
        if step.deprecated:
            _refuse_deprecated(source, (*step.where, "deprecated"), step.deprecated, step=step.id)
        _check_state(step, workflow, source)
        _check_gates(step, workflow, source)
        if isinstance(step.work, UsesWork):
            _check_used(step, step.work, workflow, source)
        if isinstance(step.work, AgentWork):
            _check_role(step, step.work, source)
            for key in () if workflow.workspace else step.work.role.globs:
                message = f'"{key}" has no files to limit'
                source.warn(
                    (*step.work.role.where, key), message, 'remove it, or "workspace: none"'
                )
    if workflow.expressions:
        from handrail.contract.checking.scopes import Scopes

        Scopes(workflow, source).check()


def _check_line(steps: tuple[Step, ...], source: Source, *, gated: bool) -> None:
    after = reachable(steps)
    for step in steps:
        if step is not steps[0] and step.id not in after[steps[0].id]:
            hint = 'route to it with "next" or "on_failure", or remove it'
            source.error(step.where, f'the step "{step.id}" can never be reached', hint)
        for earlier, route in (*pairwise(step.next), *pairwise(step.on_failure)):
            if not earlier.when:
                hint = 'the one before it has no "when", so it always matches'
                source.warn(route.where, "this route is never taken", hint)
        _warn_if_blind(step, source)
        if step.challenge:
            _check_challenge(step, step.challenge, steps, source)
        if isinstance(step.work, Lanes):
            for line in model.lines_of(step.work):
                _check_line(line, source, gated=gated or bool(step.gates))
        elif isinstance(step.work, AgentWork) and model.writes(step) and not (gated or step.gates):
            message = f'the step "{step.id}" writes files and has no gate'
            source.warn(step.where, message, "add one, such as done: [{run: pytest -q}]")


def _check_challenge(
    step: Step, terms: model.ChallengeTerms, line: tuple[Step, ...], source: Source
) -> None:
    author, at = next(each for each in line if each.id == terms.of), (*step.where, "challenge")
    if not model.tests_gate_of(author):
        message = f'"{terms.of}" has no `tests` gate to run the challenge\'s tests'
        source.error((*at, "of"), message, "give it one, such as done: [{tests: pytest -q}]")
    if terms.route and not (isinstance(author.work, AgentWork) and model.writes(author)):
        message = f'"{terms.of}" has no agent that could mend the work'
        source.error((*at, "max"), message, "remove it, and a failing test is a doubt")
    if isinstance(step.work, AgentWork) and "write" not in step.work.role.permissions.tools:
        source.warn(at, "this role cannot leave a test", "give it the tools write and shell")


def _warn_if_blind(step: Step, source: Source) -> None:
    for index, gate in enumerate(step.gates):
        if not isinstance(gate, model.CommandGate):
            continue
        command = str(gate.command)
        staged = wants_staged(command) if gate.staged is None else gate.staged
        if call := blind_git_call(command, staged=staged):
            message = f"`{call}` finds no change here, whatever the step did"
            source.warn((*step.where, "done", index), message, "use `git diff $HANDRAIL_BASE`")


def _check_used(step: Step, work: UsesWork, parent: Workflow, source: Source) -> None:
    child, fields = work.workflow, work.workflow.inputs.document.get("properties", {})
    for name in work.inputs:
        if name not in fields:
            message = f'"{work.name}" has no input "{name}"'
            source.error((*step.where, "with", name), message, suggest(name, fields))
    for name in child.inputs.document.get("required", ()):
        if name not in work.inputs:
            message = f'"{work.name}" needs the input "{name}"'
            source.error((*step.where, "uses"), message, 'give it under "with"')
    if child.workspace and not parent.workspace:
        message = f'"{work.name}" works on files'
        source.error((*step.where, "uses"), message, 'remove "workspace: none"')
    for key in ("budget", "finally"):
        if child.document.get(key):
            message = f'the "{key}" of "{work.name}" is left out: only that of the run holds'
            source.warn((*step.where, "uses"), message)
    check(child, source.used[step.where], gated=bool(step.gates))


def _check_gates(step: Step, workflow: Workflow, source: Source) -> None:
    merges = isinstance(step.work, Lanes) and step.work.together
    if not workflow.workspace and (merges or isinstance(step.work, model.BringWork)):
        source.error(step.where, "there are no files to merge", 'remove "workspace: none"')
    pick = step.work.pick if isinstance(step.work, Lanes) else None
    if (
        pick
        and pick.by == "proof"
        and not any(map(model.tests_gate_of, walk(model.inner_steps(step))))
    ):
        source.error((*step.where, "pick"), "no step of its lanes has a `tests` gate")
    for gate in step.gates:
        if isinstance(gate, DeprecationGate) and not workflow.policy.deprecated:
            hint = "add rules or a pack under policy.deprecated"
            source.error((*step.where, "done"), '"no_deprecated" has no rule to check', hint)
        if (
            isinstance(gate, DeprecationGate | model.SizeGate | model.TestsGate)
            and not workflow.workspace
        ):
            message = f'the gate "{gate.name}" has no files to look at'
            source.error((*step.where, "done"), message, 'remove it, or "workspace: none"')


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
