"""Whole runs in which a function stands in for the model, so that it can report usage and tools."""

from contextlib import closing

from handrail.agents.base import AgentResult
from handrail.api import functions as api
from handrail.effects.executor import Executor
from handrail.engines.options import Options
from handrail.records.facts import Usage
from handrail.runs.driver import drive
from handrail.runs.settings import settings_from
from handrail.runs.start import create_run
from handrail.store import open_store


def answer(status="success", usd=None, **more):
    return AgentResult(f'{{"status": "{status}"}}', usage=Usage(100, 20, usd=usd), **more)


def run_with(project, contract, model, inputs=None):
    """`model` goes from a `Call` to an `AgentResult`. Gives the calls that it got."""
    calls, settings = [], settings_from()

    class StandIn(Executor):
        def call(self, effect, request):
            calls.append(effect)
            return model(effect)

    workflow = api.load(project.contract(contract) if isinstance(contract, str) else contract)
    with closing(open_store(settings)) as store:
        run = create_run(settings, store, workflow, inputs or {}, project.repo)
        drive(settings, store, run, Options(executor=StandIn()))
    return calls
