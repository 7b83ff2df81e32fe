"""`show` and `events`, as a person reads them."""

import html
import json
import re
import shlex
import time

import pytest
from support.harness import handrail, wait_for
from support.stand_in import answer, run_with
from ui.samples import Page, failed_run, held_run, many_lanes

from handrail.agents.base import AgentResult, ToolCall
from handrail.agents.verdicts import agent_failure
from handrail.api import functions as api
from handrail.cli.commands import events
from handrail.records.facts import ToolUse
from handrail.runs.settings import settings_from
from handrail.runs.start import create_run
from handrail.store import open_store


def show(*args):
    ran = handrail("show", "last", *args)
    assert ran.code == 0, ran.err
    return ran.out


def next_commands():
    return [shlex.split(line)[1:] for line in show().partition("\nNext:\n")[2].splitlines()]


def test_a_failed_run_leads_to_what_each_attempt_got_said_and_broke(project):
    run, text = failed_run(project), show()
    assert text.startswith(f"Run {run} of prices v1: failed (")
    rows = re.findall(r"^  (plan|fix|ship) +(\w+) +(\d)", text, re.MULTILINE)
    assert rows == [("plan", "succeeded", "1"), ("fix", "failed", "2"), ("ship", "pending", "0")]
    assert 'Cause: eval_error: gate_failed gate="shows zero"' in text and "| expected 0" in text
    assert next_commands() == [["show", run, "fix"], ["retry", run]]

    _, first, second = handrail(*next_commands()[0]).out.split("\nAttempt ")
    assert "goal: Do this: print zero" in first and "| +cheat" in first
    assert "FAIL  tool" in first and "Cause: contract_error: role_violation" in first
    assert "goal:" not in second and "| contract_error: role_violation" in second
    assert "| ```json" in second and "Repairs: fence" in second
    assert "Diff, rejected:" in second and "| +nought" in second
    assert "FAIL  task: shows zero" in second and "| expected 0" in second

    attempts = json.loads(show("fix", "--json"))["attempts"]
    assert [each["envelope"] for each in attempts] == project.calls("fix")
    assert [result["passed"] for result in attempts[1]["evals"]] == [True, True, True, False]


def test_the_model_its_cost_and_its_tool_calls_are_shown(project):
    long = "x" * 5_000
    tool = ToolCall(ToolUse("shell", "Bash", "ls"), {"command": "ls"}, f"a.txt\n{long}")
    result = answer(usd=0.25, model="big-1", version="2.1", prompt="Look", tool_calls=[tool])
    contract = "agents: {a: {provider: claude}}\nsteps: {s: {goal: Look, agent: a, tools: [shell]}}"
    run_with(project, contract, lambda call: result)
    assert show().count("120 tokens, $0.2500") == 2
    text = show("s")
    assert re.search(r"provider claude 2.1, model big-1, prompt sha256:\w{12}, 120 tokens", text)
    assert 'input: {"command": "ls"}' in text and "| a.txt" in text
    assert long not in text and "--json has them whole" in text
    (whole,) = json.loads(show("s", "--json"))["attempts"]
    assert long in whole["tool_calls"][0]["output"] and whole["prompt"] == "Look"


def test_a_tool_input_that_json_cannot_hold_is_still_shown(project):
    tool = ToolCall(ToolUse("other", "odd"), ["\ud800", float("nan")])
    contract = "workspace: none\nsteps: {s: {goal: Look, agent: claude, tools: []}}"
    run_with(project, contract, lambda call: answer(tool_calls=[tool]))
    (whole,) = json.loads(show("s", "--json"))["attempts"]
    assert whole["tool_calls"][0]["input"] == ["\ud800", "NaN"]


def test_of_many_lanes_the_failed_one_is_shown_and_its_name_finds_its_step(project):
    gave_up = AgentResult('{"status": "failed", "summary": "no such table"}')
    many_lanes(project, 60, lambda item: gave_up if item == 55 else answer())
    text = show()
    assert "1 failed, 59 succeeded" in text and "each[54]" not in text
    assert re.search(r"each\[55\].work +failed", text) and "| no such table" in text
    assert show("each[55]") == show("each[55].work") == handrail(*next_commands()[0]).out
    assert re.search(r"LANE +STATUS\n  55 +failed", show("each"))
    for wrong in ("work", "each[55].wrok"):
        ran = handrail("show", "last", wrong)
        assert ran.code == 2 and 'did you mean "each[55].work"?' in ran.err


def test_the_step_that_ended_the_run_is_named_beside_a_tolerated_lane(project):
    contract = """
        defaults: {retries: 0}
        steps:
          each: {for_each: [a b], max_failure_rate: 1, steps: {work: {run: exit 3}}}
          after: {run: exit 4}
    """
    run = project.run(contract).json["run"]
    assert next_commands()[:2] == [["show", run, "each[a b].work"], ["show", run, "after"]]


def test_a_question_says_what_to_reply_and_keeps_the_reply(project):
    run = project.run("steps:\n  who: {ask: Who pays, output: {name: string, share: integer}}").json
    assert (
        "who asks:\n  | Who pays\n  Reply in JSON, with: name (string), share (integer)" in show()
    )
    assert next_commands() == [["answer", run["run"], "--step", "who", "<reply>"]]
    assert handrail("answer", "last", '{"name": "ops", "share": 3}').code == 0
    assert re.search(r'Reply from .+:\n +\| {"name": "ops", "share": 3}', show("who"))


def test_many_questions_are_counted_rather_than_listed(project):
    project.run(f"steps:\n  each: {{for_each: {[*range(25)]}, steps: {{ok: {{ask: Fine}}}}}}")
    assert show().count(" asks:") == 10 and "... and 15 more questions" in show()
    assert next_commands()[0][-3:-1] == ["--step", "each[0].ok"]


def test_a_paused_run_says_which_agent_lacks_what(project):
    lacks = {"claude": "no_login", "codex": "quota"}
    contract = "workspace: none\nsteps: {s: {goal: Look, agent: [claude, codex], tools: []}}"
    run_with(project, contract, lambda c: AgentResult(failure=agent_failure(lacks[c.agent.name])))
    assert (
        "Paused at s\n  attempt 1 by claude: environment_error: no_login\n"
        "  attempt 2 by codex: environment_error: quota\n"
    ) in show()


def test_the_command_offered_for_a_spent_budget_finishes_the_run(project):
    assert project.run("budget: {calls: 1}\nsteps: {a: {goal: A}, b: {goal: B}}").code == 3
    assert handrail(*next_commands()[0]).code == 0 and len(project.calls()) == 2


def test_the_page_is_private_whole_and_needs_nothing_else(project):
    failed_run(project)
    path = project.folder / "new" / "run.html"
    assert show("--html", path) == "" and path.stat().st_mode & 0o777 == 0o600
    page = Page(path.read_text())
    assert all(words in page.text for words in ("print zero", "+cheat", "+nought", "expected 0"))
    assert "script" not in dict(page.tags) and "default-src 'none'" in html.unescape(page.html)
    ids = {f"#{attrs['id']}" for _, attrs in page.tags if "id" in attrs}
    assert page.links and set(page.links) <= ids
    assert handrail("show", "last", "fix", "--html", path).code == 2
    ran = handrail("show", "last", "--html", path.parent)
    assert ran.code == 1 and "Is a directory" in ran.err


def test_a_page_of_few_lanes_has_the_diffs_that_passed(project):
    contract = "steps:\n  each: {for_each: [a], steps: {work: {run: echo $((6 * 7)) > made}}}"
    project.run(contract)
    show("--html", project.folder / "run.html")
    # As the lane's step left it, as the fan-out merged it, and in the run's whole change.
    assert Page((project.folder / "run.html").read_text()).text.count("+42") == 3


@pytest.mark.slow
def test_a_live_run_is_followed_to_its_end_and_its_clock_goes_on(project, monkeypatch):
    with held_run(project) as running:
        follower = project.spawn("events", "last", "--follow")
        seen = [json.loads(follower.stdout.readline())]
        while seen[-1]["step"] != "slow":
            seen.append(json.loads(follower.stdout.readline()))
        with monkeypatch.context() as later:
            later.setattr(time, "time", lambda now=time.time: now() + 7_200)
            assert ": running (2h0" in show() and re.search(r"slow +running +1 +2h0", show())
    seen += map(json.loads, follower.stdout)
    assert (follower.wait(), project.finish(running).code) == (0, 0)
    assert seen == project.events() and seen[-1]["status"] == "succeeded"
    assert [event["seq"] for event in seen] == [*range(1, len(seen) + 1)]
    assert {"seq", "time", "type", "run", "step", "attempt", "state_version"} <= set(seen[-1])


def test_following_ends_when_the_run_waits_or_its_process_dies(project):
    project.run("steps:\n  ok: {ask: Fine}")
    assert handrail("events", "last", "--follow").out == handrail("events", "last").out
    with held_run(project) as running:
        running.kill()
        wait_for(lambda: "interrupted" in show())
        ran = handrail("events", "last", "--follow")
    assert ran.code == 0 and "was interrupted; go on with: handrail resume" in ran.err
    assert next_commands()[0][0] == "resume"


def test_following_waits_for_a_run_that_is_only_just_stored(project, monkeypatch):
    settings, workflow = settings_from(), api.load(project.contract("steps: {a: {run: 'true'}}"))
    store = open_store(settings)
    create_run(settings, store, workflow, {}, project.repo)
    store.close()
    monkeypatch.setattr(events, "_START_SECONDS", 600)
    sleep = time.sleep

    def start_at_first_pause(seconds):
        monkeypatch.setattr(time, "sleep", sleep)
        assert project.finish(project.spawn("resume", "last")).code == 0

    monkeypatch.setattr(time, "sleep", start_at_first_pause)
    assert '"status":"succeeded"' in handrail("events", "last", "--follow").out.splitlines()[-1]


@pytest.mark.parametrize("command", ["show", "events"])
def test_an_unknown_run_is_bad_usage(command):
    ran = handrail(command, "nope\x1b[2J")
    assert (ran.code, ran.out) == (2, "") and 'no run "nope\\x1b[2J"' in ran.err


def test_a_lanes_question_is_offered_while_another_lane_runs(project):
    wait = "until [ -e @DIR@/go ]; do sleep 0.05; done"
    contract = f"steps:\n  both: {{parallel: {{ok: {{ask: Fine}}, slow: {{run: '{wait}'}}}}}}"
    running = project.spawn(*project.run_arguments(contract))
    try:
        wait_for(lambda: "asks:" in handrail("show", "last").out)
        assert ": running" in show() and next_commands()[0][0] == "answer"
    finally:
        (project.folder / "go").touch()
    assert project.finish(running).code == 3 and "1 needs_input, 1 succeeded" in show()
