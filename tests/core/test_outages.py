"""`retries.wait`: an outage is waited out before it spends a retry."""

import pytest
from support.harness import handrail
from support.stand_in import answer, run_with

from handrail.agents.base import AgentResult
from handrail.agents.verdicts import agent_failure


def run(project, replies, retries, top=""):
    """The last reply repeats. Gives the calls, and the run as JSON."""
    contract = f"""
        {top}
        agents: {{only: {{provider: command, run: unused}}}}
        steps:
          work: {{goal: Work, agent: only, tools: [], retries: {{backoff: 0, {retries}}}}}
    """
    waiting = list(replies)
    calls = run_with(project, contract, lambda _: waiting.pop(0) if waiting[1:] else waiting[0])
    return calls, handrail("show", "last", "--json").json


def failing(code, **fields):
    return AgentResult(failure=agent_failure(code, **fields))


@pytest.mark.parametrize("code", ["unavailable", "rate_limited"])
def test_an_outage_spends_neither_retries_nor_budget(project, code):
    replies = [*[failing(code)] * 4, answer()]
    calls, shown = run(project, replies, "tool: 0, wait: 15m", top="budget: {calls: 2}")
    assert (shown["status"], len(calls)) == ("succeeded", 5)
    assert calls[-1].envelope.feedback == []  # the model is not told of what it never saw


def test_an_outage_that_outlasts_the_wait_ends_the_run(project):
    _, shown = run(project, [failing("unavailable")], "tool: 1, wait: 0.3s")
    assert (shown["status"], shown["error"]["code"]) == ("failed", "unavailable")


@pytest.mark.parametrize(
    ("reply", "retries"),
    [
        (failing("unavailable"), "tool: 0"),
        (failing("crashed"), "tool: 0, wait: 15m"),
        (failing("rate_limited", retry_at=4e9), "tool: 0, wait: 15m"),
    ],
    ids=["no wait", "no outage", "known to last longer"],
)
def test_what_is_not_waited_for(project, reply, retries):
    calls, shown = run(project, [reply, answer()], retries)
    assert (shown["status"], len(calls)) == ("failed", 1)
