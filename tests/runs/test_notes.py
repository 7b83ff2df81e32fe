"""What a person says reaches every later agent of that lane, and no other."""

import json

from support import shop
from support.harness import handrail
from support.shop import APPROVAL, CHANGES, PLAN, TEST

GIVES_UP = {"answer": {"status": "failed", "summary": "I cannot."}}
ASKS = {"answer": {"status": "needs_input", "clarification_request": {"question": "Which?"}}}


def backlog(project, script):
    shop.start(project)
    tickets = [{"id": "A", "task": "Count them all"}, {"id": "B", "task": "Shout"}]
    inputs = ("-i", f"tickets={json.dumps(tickets)}", "-i", f"test={TEST}")
    project.script({**script, "*plan": [{"answer": PLAN}], "*verify": [{"answer": APPROVAL}]})
    return handrail("run", "backlog", "--agent", project.agent, "--no-input", "--json", *inputs)


def told(project, step, text):
    return [text in json.dumps(call["feedback"]) for call in project.calls(step)]


def test_a_reply_reaches_the_later_agents_of_its_lane_alone(project):
    script = {
        "each[A].fix.plan": [ASKS, {"answer": PLAN}],
        "each[A].fix.implement": [{"write": CHANGES["total"]}],
        "each[B].fix.implement": [{"write": CHANGES["upper"]}],
    }
    backlog(project, script)
    assert handrail("answer", "last", "The zebra").code == 0
    assert told(project, "each[A].fix.plan", "You asked: Which?") == [False, True]
    assert told(project, "each[A].fix.implement", "The zebra") == [True]
    assert told(project, "each[A].fix.verify", "The zebra") == [True]
    assert told(project, "each[B].fix.verify", "The zebra") == [False]


def test_a_retry_of_one_lane_pays_for_no_other(project):
    script = {
        "each[A].fix.implement": [GIVES_UP, {"write": CHANGES["total"]}],
        "each[B].fix.implement": [GIVES_UP, {"write": CHANGES["upper"]}],
    }
    backlog(project, script)
    assert "not empty" in handrail("retry", "last", "--lane", "A", "-m", " ").err
    handrail("retry", "last", "--lane", "A", "-m", "Mind the first price")
    assert told(project, "each[A].fix.implement", "Mind the first price") == [False, True]
    assert told(project, "each[A].fix.verify", "Mind the first price") == [True]
    assert len(project.calls("each[B].fix.implement")) == 1
    assert "handrail revise" in handrail("retry", "last", "--lane", "A", "-m", "More").err

    assert handrail("retry", "last", "--json").json["outputs"]["fixed"] == ["A", "B"]
    assert told(project, "each[B].fix.implement", "Mind the first price") == [False, False]


def test_the_reason_for_a_rejection_outlasts_the_rollback(project):
    untested = {"write": {"shop.py": CHANGES["total"]["shop.py"]}}
    script = {
        "each[A].fix.implement": [untested, untested, {"write": CHANGES["total"]}],
        "each[B].fix.implement": [{"write": CHANGES["upper"]}],
    }
    backlog(project, script)
    handrail("answer", "last", "reject", "-m", "It needs a test")
    assert handrail("retry", "last", "--json").json["outputs"]["fixed"] == ["A", "B"]
    assert told(project, "each[A].fix.implement", "It needs a test") == [False, False, True]
    assert told(project, "each[A].fix.verify", "It needs a test") == [False, True]
