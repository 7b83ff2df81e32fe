"""One contract that declares every real agent, so that a test changes nothing but `--agent`."""

import json
import os
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from unittest import mock

import pytest
from support.agent_docs import outcomes
from support.harness import handrail
from support.real_agents import AGENTS, bare_environment, real_agent

from handrail.report.model.attempts import attempts
from handrail.store.sqlite import SqliteStore


class Trial:
    def __init__(self, name, outcome, project, stack):
        self.name, self.project, self._stack = name, project, stack
        self.documented = outcome
        self.prepare = lambda agent: None  # may change the agent's entry and its home

    def arguments(self, script, role=(), mcp=(), prepare=None, **step):
        folder = Path(tempfile.mkdtemp(dir=self.project.folder))
        agents = {n: self._stack.enter_context(real_agent(n, folder, script)) for n in AGENTS}
        self.agent = agents[self.name]
        (prepare or self.prepare)(self.agent)
        work = {"role": "worker", "goal": "Count the sheep", "output": {"count": "integer"}}
        contract = {
            "agents": {name: agent.entry for name, agent in agents.items()},
            "mcp": dict(mcp),
            "roles": {"worker": dict(role)},
            "defaults": {"retries": 0, "timeout": "4m"},
            "steps": {"work": work | step},
        }
        path = self.project.contract(json.dumps(contract))
        return ["run", path, "--repo", self.project.repo, "--json", "--agent", self.name]

    def run(self, *args, **more):
        return self.as_documented(handrail(*self.arguments(*args, **more)))

    def as_documented(self, ran):
        """A cell in docs/agents.md starts with the run's failure code, or else its status."""
        status = ran.json["status"]
        outcome = ran.json["error"]["code"] if status in ("failed", "paused") else status
        assert outcome == self.documented.partition(",")[0], ran.err
        assert ran.code == {"succeeded": 0, "paused": 3}.get(status, 1)
        return ran

    def evidence(self):
        """Of the last call: its outcome, and its texts."""
        with closing(SqliteStore(self.project.home)) as store:
            run = store.find("last").id
            last = attempts(store.entries(run))["work"][-1]
            return last.outcome, store.evidence(run, last.effect)


@pytest.fixture
def trial_on(project):
    """From an agent's name, and the outcome that it must have, to its Trial."""
    project.commit({"src/a.txt": "eleven sheep\n"})
    env = bare_environment(project.folder) | {"HANDRAIL_HOME": str(project.home)}
    with mock.patch.dict(os.environ, env, clear=True), ExitStack() as stack:
        yield lambda name, outcome="succeeded": Trial(name, outcome, project, stack)


@pytest.fixture(params=AGENTS)
def trial(request, trial_on):
    case = request.node.originalname.removeprefix("test_").replace("_", " ")
    return trial_on(request.param, outcomes()[case][request.param])
