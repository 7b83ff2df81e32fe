"""Agents that are written in place, such as `command:...`, are told apart by all their text."""

import json

import pytest
from support.harness import handrail

DONE = json.dumps({"status": "success"})


def run(project, agents):
    step = {"goal": "Work", "agent": agents, "tools": [], "retries": {"tool": 1, "backoff": 0}}
    contract = project.contract(json.dumps({"steps": {"work": step}}))
    return handrail("run", contract, "--repo", project.repo)


def agents_called(project):
    return [event["agent"] for event in project.events() if "agent" in event and "step" in event]


@pytest.mark.parametrize("first", ["command:false", "command:no-such-program"])
def test_the_second_of_two_commands_stands_in_for_the_first(project, first):
    second = f"command:touch {project.folder}/second; echo '{DONE}'"
    ran = run(project, [first, second])
    assert ran.code == 0, ran.err
    assert (project.folder / "second").exists()
    assert agents_called(project) == [first, second]


def test_two_functions_are_two_agents(project):
    (project.folder / "pair.py").write_text(
        f"def broken(envelope):\n    raise OSError\n\ndef sound(envelope):\n    return {DONE}\n"
    )
    agents = ["python:pair:broken", "python:pair:sound"]
    assert run(project, agents).code == 0
    assert agents_called(project) == agents
