"""What is said before a run's first call: each agent's login and model, and what is too old."""

from pathlib import Path

from handrail.agents.logins import login_text
from handrail.agents.programs import GIT, outdated
from handrail.agents.registry import provider_named
from handrail.contract.model import AgentWork, Workflow, walk
from handrail.records.failures import Failed, HandrailError
from handrail.records.specs import AgentSpec


def first_lines(workflow: Workflow, repo: Path) -> list[str]:
    """Calls no model and shows no secret. Raises HandrailError if a program is too old."""
    if workflow.workspace and (problem := outdated(GIT)):
        raise HandrailError(problem)
    works = [step.work for step in walk(workflow.steps) if isinstance(step.work, AgentWork)]
    choices = [[agent.spec for agent in work.role.agents] for work in works]
    agents = {agent.name: agent for listed in choices for agent in listed}
    too_old = {name: problem for name, agent in agents.items() if (problem := _outdated(agent))}
    for listed in filter(None, choices):
        if all(agent.name in too_old for agent in listed):  # or else the next one stands in
            raise HandrailError(too_old[listed[0].name])
    logins = [line for agent in agents.values() for line in _login(agent, repo)]
    return [*logins, *(f"warning: {problem}" for problem in too_old.values())]


def _outdated(agent: AgentSpec) -> str | None:
    facts = provider_named(agent.provider).FACTS
    # A provider with presets has a program for each, and the agent uses one at most.
    used = (each for each in facts.programs if not facts.presets or each.name == agent.preset)
    return next(filter(None, (outdated(program, agent) for program in used)), None)


def _login(agent: AgentSpec, repo: Path) -> list[str]:
    if not (describe := provider_named(agent.provider).FACTS.login):
        return []
    try:
        login = describe(agent, str(repo))
    except Failed as failed:  # its call will say the same, and pause the run
        return [f"warning: {agent.name}: {failed.failure.detail}"]
    return [f"{agent.name} {login_text(login)}"]
