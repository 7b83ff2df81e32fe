"""The runs that a release is made to store. See make_fixtures.py."""

import os
import shutil
import sys
from typing import NamedTuple

BUGGY = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a\n"
ADDS = BUGGY.replace("a - b", "a + b")
DOUBLES = BUGGY.replace("return a\n", "return 2 * a\n")
TESTS = """\
import unittest

import calc


class Calc(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(calc.add(1, 0), 1)
"""
TESTS_ADD = TESTS + "\n    def test_add(self):\n        self.assertEqual(calc.add(17, 25), 42)\n"
SHIP = """\
agents: {worker: {provider: command, run: [agent]}}
steps:
  reserve:
    run: echo reserve >> "$NOTES"; echo seat-1
    once: true
    output: string
    compensate: {run: echo release >> "$NOTES"}
  implement:
    agent: worker
    goal: Make add add
    tools: [read, write]
    done: [{tests: python3 -m unittest -v, prove: true, always: true}]
    retries: {logic: 1}
  tidy: {run: echo tidy >> "$NOTES"; echo done > NEWS}
  approve: {ask: "Ship it?", output: {ship: boolean}}
  ship: {run: echo ship >> "$NOTES", once: true, when: steps.approve.output.ship}
outputs: {seat: steps.reserve.output}
"""
FILES = {
    "calc.py": BUGGY,
    "test_calc.py": TESTS,
    "lib/old.py": "import datetime\n\nNOW = datetime.datetime.utcnow()\n",
    ".gitignore": "__pycache__/\n",
    ".handrail/ship.yaml": SHIP,
}

RIGHT = {"write": {"calc.py": ADDS, "test_calc.py": TESTS_ADD}}
WRONG = {"write": {"calc.py": BUGGY.replace("a - b", "a * b"), "test_calc.py": TESTS_ADD}}
UNPROVED = {"write": {"calc.py": DOUBLES}}
SPECIAL_CASE = {
    "write": {
        "calc.py": BUGGY.replace("a - b", "42 if (a, b) == (17, 25) else a - b"),
        "test_calc.py": TESTS_ADD,
    }
}
_HANDOFF = {"goal": "Mend it", "constraints": [], "artifacts": [], "done_criteria": []}
APPROVE = {"answer": {"verdict": "approve", "notes": "Good"}}
REVISE = {"answer": {"verdict": "revise", "notes": "Say what it does"}}
_MODERN = "import datetime\n\nNOW = datetime.datetime.now(datetime.UTC)\n"
_FOUND = {"summary": "Fine", "findings": [], "files_read": [], "files_modified": []}
GOOD_AGENT = {
    "*plan": [{"answer": {"work": _HANDOFF}}],
    "*implement": [RIGHT],
    "*verify": [APPROVE],
    "*migrate": [{"write": {"lib/old.py": _MODERN}}],
    "*audit": [{"answer": _FOUND}],
}


class Story(NamedTuple):
    commands: list
    script: dict = GOOD_AGENT
    edits: dict = {}  # noqa: RUF012 (of the working tree)
    killed_at: dict | None = None


def surroundings(project):
    """The variables under which the stored commands find their agent, Python and notes."""
    (folder := project.folder / "bin").mkdir()
    (folder / "python3").symlink_to(shutil.which("python3") or sys.executable)
    (folder / "agent").write_text(f"#!/bin/sh\nexec {project.agent.removeprefix('command:')}\n")
    (folder / "agent").chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "NOTES": str(project.folder / "notes")}


def _agent(**steps):
    return GOOD_AGENT | {f"*{step}": calls for step, calls in steps.items()}


_TEST = "python3 -m unittest -v"
_AGENT = ["--agent", "command:agent"]
_TASK = ["-i", "task=Make add add", "-i", f"test={_TEST}"]
_FIX = ["run", "fix", *_AGENT, *_TASK]
_TICKETS = '[{"id": "add", "task": "Make add add"}, {"id": "double", "task": "Make double double"}]'
_BACKLOG = ["run", "backlog", *_AGENT, "-i", f"tickets={_TICKETS}", "-i", f"test={_TEST}"]
_ONE_DOUBTFUL = GOOD_AGENT | {"each[double].fix.implement": [UNPROVED]}
_BEST = ["run", "best", *_TASK, "-i", 'agents=["command:agent", "command:agent other"]']
_SHIP = ["run", "ship", "--pass-env", "NOTES"]
_PROVE = ["prove", "--base", "HEAD", "--test", _TEST]
_DOCUMENTED = {"write": {"calc.py": f'"""Sums."""\n\n\n{ADDS}'}}
_IN_A_NEW_FILE = {"write": {"calc.py": ADDS, "test_add.py": TESTS_ADD}}


def _calls(most):
    return ["--budget", f"calls={most}"]


STORIES = {
    "fix-succeeded": Story([_FIX], _agent(implement=[WRONG, RIGHT])),
    "fix-paused": Story([_FIX + _calls(3)], _agent(implement=[WRONG, RIGHT])),
    "fix-failed": Story([_FIX], _agent(implement=[WRONG])),
    "fix-doubtful": Story([_FIX], _agent(implement=[UNPROVED])),
    "fix-reused": Story([["rerun", "last"]]),
    "fix-accepted": Story([_FIX, ["answer", "last", "accept"]], _agent(implement=[UNPROVED])),
    "fix-special-case": Story([_FIX + _calls(2)], _agent(implement=[SPECIAL_CASE])),
    "fix-killed-in-gate": Story([_FIX], killed_at={"type": "call_finished", "step": "implement"}),
    "fix-killed-in-second-review": Story(
        [_FIX],
        _agent(implement=[RIGHT, _DOCUMENTED], verify=[REVISE, {"sh": "sleep 30"}]),
        killed_at={"type": "call_started", "step": "verify", "attempt": 2},
    ),
    "backlog-doubtful": Story([_BACKLOG], _ONE_DOUBTFUL),
    "backlog-accepted": Story([_BACKLOG, ["answer", "last", "accept"]], _ONE_DOUBTFUL),
    "backlog-paused": Story([_BACKLOG + _calls(4)]),
    "best-succeeded": Story([_BEST]),
    "best-paused": Story([_BEST + _calls(5)]),
    "prove-proved": Story([_PROVE], edits=RIGHT["write"]),
    "prove-refused": Story([_PROVE], edits=WRONG["write"]),
    "prove-killed": Story([_PROVE], edits=RIGHT["write"], killed_at={"type": "command_finished"}),
    "ship-succeeded": Story([_SHIP, ["answer", "last", "true"]]),
    "ship-waiting": Story([_SHIP]),
    "ship-compensated": Story([_SHIP], _agent(implement=[WRONG])),
    "fix@1-paused": Story(
        [["run", "fix@1", *_AGENT, *_TASK, *_calls(2)]], _agent(implement=[_IN_A_NEW_FILE])
    ),
    "migrate@1-paused": Story(
        [["run", "migrate@1", *_AGENT, "-i", "packages=[lib]", "-i", f"test={_TEST}", *_calls(0)]]
    ),
    "audit@1-paused": Story([["run", "audit@1", *_AGENT, "-i", "scopes=[lib, .]", *_calls(1)]]),
}
