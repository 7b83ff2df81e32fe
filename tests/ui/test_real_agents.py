"""What the views show of real agents, each of them talking to a mock model."""

import json

import pytest
from support.harness import handrail, wait_for
from support.real_agents import AGENTS, answer, bare_environment, real_agent
from ui.chromium import chromium
from ui.samples import fetch

pytestmark = [pytest.mark.real_cli, pytest.mark.browser]

# It lasts until the test has seen it running.
WAIT = "cat flock; until grep -q . go; do sleep 0.1; done"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.mark.parametrize("name", AGENTS)
def test_tool_calls_show_at_once_and_stay_with_tokens_and_cost(project, site, browser, name):
    project.commit({"flock": "eleven sheep\n", "go": ""})
    env = bare_environment(project.folder) | {"HANDRAIL_HOME": str(project.home)}
    script = [{"write": "count.txt", "content": "11\n"}, {"shell": WAIT}, answer()]
    with real_agent(name, project.folder, script) as agent:
        step = {"goal": "Count", "agent": "real", "tools": ["read", "write", "shell"]}
        contract = {"agents": {"real": agent.entry}, "steps": {"count": step}}
        path = project.contract(json.dumps(contract))
        process = project.spawn("run", path, "--repo", project.repo, "--json", env=env)

        def seen_waiting():
            assert process.poll() is None, process.communicate()
            return WAIT in handrail("watch", "--once").out

        wait_for(seen_waiting, 240)
        browser.open(f"{site}run?run=last")
        assert WAIT in browser.texts(".activity")[0]
        (watched,) = handrail("watch", "--json").json
        with open(f"{watched['running'][0]['activity']['checkout']}/go", "w") as go:
            go.write("now\n")
        ran = project.finish(process)
    assert ran.code == 0, ran.err

    browser.open(f"{site}step?run=last&step=count")
    browser.click(".pair > :last-child > details > summary")
    calls = browser.texts(".pair > :last-child > details")[0]
    assert calls.startswith("2 tool calls") and "count.txt" in calls and "eleven sheep" in calls
    texts = [browser.texts(".attempt > p")[0], fetch(f"{site}run?run=last").text]
    texts += [handrail("show", "last", *more).out for more in ([], ["count"], ["--markdown"])]
    # Each of the three turns reports 100 tokens in, and 20 out (for Codex, 10).
    tokens = {"codex": 330, "opencode": None}.get(name, 360)
    assert ran.json["usage"]["tokens"] == tokens
    for text in texts:
        if tokens:
            assert f"{tokens} tokens" in text and f"${ran.json['usage']['usd']:.4f}" in text
        else:  # an unknown amount is never shown as 0
            assert "tokens" not in text and "$0" not in text
