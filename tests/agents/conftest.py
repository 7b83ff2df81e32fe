"""One contract that declares every real agent, so that a test changes nothing but `--agent`."""

import json
import os
from contextlib import ExitStack, closing
from unittest import mock

import pytest
from support.harness import handrail
from support.real_agents import AGENTS, bare_environment, real_agent

from handrail.report.attempts import attempts
from handrail.store.sqlite import SqliteStore


class Trial:
    def __init__(self, name, project, stack):
        self.name, self.project, self._stack = name, project, stack

    def arguments(self, script, role=(), steps=None, mcp=(), **step):
        folder = self.project.folder
        agents = {n: self._stack.enter_context(real_agent(n, folder, script)) for n in AGENTS}
        self.agent = agents[self.name]
        work = {"role": "worker", "goal": "Count the sheep", "output": {"count": "integer"}}
        contract = {
            "agents": {name: agent.entry for name, agent in agents.items()},
            "mcp": dict(mcp),
            "roles": {"worker": dict(role)},
            "defaults": {"retries": 0, "timeout": "4m"},
            "steps": steps or {"work": work | step},
        }
        path = self.project.contract(json.dumps(contract))
        return ["run", path, "--repo", self.project.repo, "--json", "--agent", self.name]

    def run(self, *args, **more):
        return handrail(*self.arguments(*args, **more))

    def evidence(self, step="work"):
        """Of the step's last call: its outcome, and its texts."""
        with closing(SqliteStore(self.project.home)) as store:
            run = store.find("last").id
            last = attempts(store.entries(run))[step][-1]
            return last.outcome, store.evidence(run, last.effect)


@pytest.fixture(params=AGENTS)
def trial(request, project):
    project.commit({"src/a.txt": "eleven sheep\n"})
    env = bare_environment(project.folder) | {"HANDRAIL_HOME": str(project.home)}
    with mock.patch.dict(os.environ, env, clear=True), ExitStack() as stack:
        yield Trial(request.param, project, stack)
