"""`handrail metrics`, the example rules, and the alert that the manual shows."""

import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support.harness import handrail
from support.stand_in import answer, run_with

from handrail.agents.base import AgentResult
from handrail.agents.verdicts import agent_failure

DOCS = Path(__file__).parents[2] / "docs"
CONTRACT = """
    name: fix
    workspace: none
    defaults: {agent: "codex:small", retries: {backoff: 0}}
    steps:
      work: {goal: Work, tools: []}
      check: {run: "false", retries: 0}
    finally: ["false"]
"""


def eventful(call):
    outage = AgentResult(failure=agent_failure("unavailable"))
    return [outage, AgentResult("prose"), answer("failed", 0.25), answer(usd=0.5)][call.attempt - 1]


def run_named(project, name, model="small"):
    agents = {"a": {"provider": "codex", "model": model}}
    steps = {"work": {"goal": "Work", "agent": "a", "tools": []}}
    contract = {"name": name, "workspace": "none", "agents": agents, "steps": steps}
    run_with(project, contract, lambda _: answer())


def samples():
    lines = [line for line in handrail("metrics").out.splitlines() if line[0] != "#"]
    return {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines)}


def promtool(*args, stdin=None):
    done = subprocess.run(["promtool", *args], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_count(project):
    for _ in range(2):
        run_with(project, CONTRACT, eventful)
    who = 'agent="codex:small",model="small"'
    found = {re.sub('handrail_|contract="fix",?', "", k): v / 2 for k, v in samples().items() if v}
    assert found == {
        'runs{status="failed"}': 1,
        "dead_letters_open{}": 1,
        "dead_letters_total{}": 1,
        'evals_total{type="format",result="fail"}': 1,
        'evals_total{type="format",result="pass"}': 2,
        'evals_total{type="tool",result="pass"}': 2,
        'evals_total{type="policy",result="pass"}': 2,
        'evals_total{type="task",result="fail"}': 1,
        'evals_total{type="task",result="pass"}': 1,
        'failures_total{class="tool",kind="tool_error"}': 1,
        'failures_total{class="format",kind="validation_error"}': 1,
        'failures_total{class="logic",kind="eval_error"}': 2,
        'retries_total{class="tool"}': 1,
        'retries_total{class="format"}': 1,
        'retries_total{class="logic"}': 1,
        "finally_failures_total{}": 1,
        f"calls_total{{{who}}}": 4,
        f"unpriced_calls_total{{{who}}}": 1,
        f'tokens_total{{{who},type="input"}}': 200,
        f'tokens_total{{{who},type="output"}}': 40,
        f"cost_usd_total{{{who}}}": 0.75,
    }


def test_gates_that_pass_do_not_dilute_the_one_that_fails(project):
    done = [{"assert": "true"}, {"assert": "1 == 1"}, {"assert": "false"}]
    step = {"goal": "Work", "agent": "codex", "tools": [], "done": done, "retries": 0}
    run_with(project, {"workspace": "none", "steps": {"work": step}}, lambda _: answer())
    assert [count for name, count in samples().items() if '"task"' in name] == [1, 0]


def test_labels_are_bounded_and_nothing_is_lost(project, monkeypatch):
    monkeypatch.setattr("handrail.telemetry.metrics._MOST_CONTRACTS", 1)
    monkeypatch.setattr("handrail.telemetry.metrics._MOST_AGENTS", 1)
    for name, model in ("am", "an", "ao", "bm", "cm"):
        run_named(project, name, model)
    assert {k: v for k, v in samples().items() if k.startswith("handrail_calls")} == {
        'handrail_calls_total{contract="a",agent="a",model="m"}': 1,
        'handrail_calls_total{contract="a",agent="(other)",model="(other)"}': 2,
        'handrail_calls_total{contract="(other)",agent="a",model="m"}': 2,
    }


def test_labels_stay_text(project):
    run_named(project, "a", 'x"} 1\n\\\x1b[2J')
    assert r'handrail_calls_total{contract="a",agent="a",model="x\"} 1\\n\\\\x1b[2J"}' in samples()


def test_the_rules_and_the_manual_name_the_metrics_that_exist():
    printed = set(re.findall(r"TYPE (\w+)", handrail("metrics").out))
    assert set(re.findall(r"handrail_\w+", (DOCS / "alerts.yml").read_text())) <= printed
    assert set(re.findall(r"handrail_\w+", (DOCS / "monitoring.md").read_text())) == printed


@pytest.mark.system_tool
def test_the_manuals_finally_delivers_an_alert(project, monkeypatch):
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

    contract = re.search(r"```yaml\n(.*?)```", (DOCS / "monitoring.md").read_text(), re.S)[1]
    project.commit({"a": "a"})
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("ALERT_URL", f"http://127.0.0.1:{server.server_port}/")
        ran = project.run(contract.replace("make test", "exit 1"))
    assert [(each["run"], each["status"]) for each in posted] == [(ran.json["run"], "failed")]
    assert ran.json["finally_errors"] == []


@pytest.mark.server
def test_promtool_accepts_the_metrics(project):
    promtool("check", "metrics", stdin=handrail("metrics").out)
    run_with(project, CONTRACT, eventful)
    run_named(project, "odd", 'é"} 1\n\\\x1b[2J')
    promtool("check", "metrics", stdin=handrail("metrics").out)


@pytest.mark.server
def test_promtool_accepts_the_rules_and_they_fire():
    promtool("check", "rules", DOCS / "alerts.yml")
    promtool("test", "rules", Path(__file__).with_name("alerts_test.yml"))
