"""Contracts that must go the same way on every engine and store. See test_conformance.py."""

import json
import sys
from typing import NamedTuple

START = {"log": "", "src/a.py": "x = 1\n"}
PATCH = "--- a/log\n+++ b/log\n@@ -0,0 +1 @@\n+right\n"
FAILS = {"answer": {"status": "failed"}}
ASKS = {"answer": {"status": "needs_input", "clarification_request": {"question": "Which?"}}}


class Case(NamedTuple):
    contract: str
    script: dict
    codes: list  # of `run`, and of each of `commands`
    calls: int
    files: dict = {}  # noqa: RUF012
    commands: tuple = ()
    outside: tuple = ()  # the lines that commands wrote outside the repository
    flags: tuple = ()  # of `run`
    branches: dict = {}  # noqa: RUF012 (the files that each one changes)


UNITTEST = f"{sys.executable} -B -m unittest"
TEST = "import unittest, src.a\nclass T(unittest.TestCase):\n    def test_x(self):\n        {}\n"
PROVED = {"src/a.py": "x = 2\n", "test_a.py": TEST.format("assert src.a.x == 2")}
OBJECTION = {"test_y.py": TEST.format("assert src.a.y == 2")}
PLAN = {"goal": "Make it 2", "constraints": [], "artifacts": [], "done_criteria": []}
FIXING = {
    "*.plan": [{"answer": {"work": PLAN}}],
    "*.implement": [{"write": PROVED}],
    "*.verify": [{"answer": {"verdict": "approve", "notes": "Fine"}}],
}
TICKETS = json.dumps([{"id": id, "task": "Make it 2"} for id in ("good", "doubtful", "hopeless")])
SILENCED = PROVED | {"src/a.py": "import warnings\nwarnings.simplefilter('ignore')\nx = 2\n"}

CASES = {
    "a loop, state and a gate": Case(
        """
        state: {rounds: {type: integer, default: 0}}
        steps:
          write:
            goal: Write
            tools: [read, write]
            done: [{run: grep -q good out}]
            set: {rounds: state.rounds + 1}
          verify:
            goal: Verify
            output: {verdict: [approve, revise]}
            next: [{when: output.verdict == 'revise', to: write, max: 2}]
          never: {run: "false", when: state.rounds != 2}
        outputs: {rounds: state.rounds}
        """,
        {
            "write": [{"write": {"out": text}} for text in ("bad", "good", "good too")],
            "verify": [{"answer": {"verdict": each}} for each in ("revise", "approve")],
        },
        [0],
        5,
        {"out": "good too"},
    ),
    "each class of failure": Case(
        """
        roles: {coder: {tools: [read, write], write: ["/src/**"]}}
        policy: {deprecated: [{pattern: "$X.utcnow()", language: python, use: now}]}
        steps:
          fix:
            role: coder
            goal: Fix
            retries: {format: 1, tool: 1, logic: 2, backoff: 0.2s}
            done: [{no_deprecated: ["/src/**"]}]
        """,
        {
            "fix": [
                {"answer": "no JSON"},
                {"exit": 1},
                {"write": {"elsewhere": ""}},
                {"write": {"src/a.py": "x = d.utcnow()\n"}},
                {"write": {"src/a.py": "x = 2\n"}},
            ]
        },
        [0],
        5,
        {"src/a.py": "x = 2\n"},
    ),
    "lanes that conflict": Case(
        """
        steps:
          each:
            for_each: [a, b, c]
            steps: {work: {goal: Work, tools: [read, write]}}
        """,
        {"*": [{"sh": "echo $ITEM >> log"}]},
        [0],
        5,
        {"log": "a\nb\nc\n"},
    ),
    "a dead lane, and its retry": Case(
        """
        steps:
          each:
            for_each: [a, b, c]
            max_failure_rate: 0.5
            steps:
              work: {goal: Work, tools: [read, write], retries: 0, done: [{run: ls *.txt}]}
        """,
        {"each[b].work": [FAILS, {"write": {"b.txt": ""}}], "*": [{"sh": "touch $ITEM.txt"}]},
        [0, 0],
        4,
        {"a.txt": "", "b.txt": "", "c.txt": ""},
        [("retry", "last")],
    ),
    "nested lanes, and a merge that fails its gate": Case(
        """
        steps:
          both:
            parallel:
              left: {run: touch left}
              right:
                for_each: [x, y]
                steps: {make: {run: [touch, "{{ item }}"]}}
            done: [{run: test ! -e left}]
            on_failure: mend
          mend: {run: rm left}
        """,
        {},
        [0],
        0,
        {"x": "", "y": ""},
    ),
    "questions": Case(
        """
        steps:
          go: {ask: "Go on?", output: {word: string}}
          fix: {goal: Fix, retries: 0}
          note: {run: 'printf $WORD > word', env: {WORD: "{{ steps.go.output.word }}"}}
        """,
        {"fix": [ASKS, {}]},
        [3, 3, 0],
        2,
        {"word": "yes"},
        [("answer", "last", "yes"), ("answer", "last", "that one")],
    ),
    "a budget": Case(
        """
        budget: {calls: 1}
        steps: {one: {goal: One}, two: {goal: Two}}
        """,
        {},
        [3, 3, 0],
        2,
        commands=[("resume", "last"), ("resume", "last", "--budget", "calls=2")],
    ),
    "compensation, once and finally": Case(
        """
        steps:
          pay: {run: echo pay >> @DIR@/outside, once: true}
          book: {run: touch booked, compensate: {run: echo undo >> @DIR@/outside}}
          fix: {goal: Fix, retries: 0}
        finally: [{run: echo told >> @DIR@/outside}]
        """,
        {"fix": [FAILS, {}]},
        [1, 0],
        2,
        {"booked": ""},
        [("retry", "last")],
        ("pay", "undo", "told", "told"),
    ),
    "a cancelled run": Case(
        """
        steps:
          book: {run: touch booked, compensate: {run: echo undo >> @DIR@/outside}}
          go: {ask: "Go on?"}
        """,
        {},
        [3, 1],
        0,
        {"booked": ""},
        [("cancel", "last")],
        ("undo",),
    ),
    "a timeout": Case(
        "steps:\n  slow: {run: sleep 60, timeout: 1s, retries: 0}\n  after: {goal: Never}",
        {},
        [1],
        0,
    ),
    "a used contract, whose proof comes with a mended attempt": Case(
        f"""
        steps:
          child: {{uses: fix, with: {{task: "'Make it 2'", test: "'{UNITTEST}'"}}}}
        """,
        FIXING
        | {
            "*.implement": [
                {"write": {"test_a.py": PROVED["test_a.py"]}},
                {"write": {"src/a.py": "x = 2\n"}},
            ]
        },
        [0],
        4,
        PROVED,
    ),
    "a backlog, with a doubt and a failure": Case(
        "backlog",
        FIXING
        | {
            "each[doubtful].fix.implement": [{"write": SILENCED}],
            "each[hopeless].fix.implement": [FAILS],
        },
        [3, 1],
        9,
        commands=[("answer", "last", "accept")],
        flags=("-i", f"tickets={TICKETS}", "-i", f"test={UNITTEST}"),
        branches={"good": [*PROVED], "doubtful": [*PROVED]},
    ),
    "lanes that are stacked, on one that needs a retry": Case(
        """
        steps:
          each:
            for_each: [top, left, right, root]
            depends_on: "{'top': ['left', 'right'], 'root': []}.get(item, ['root'])"
            merge: false
            steps: {work: {goal: Work, tools: [read, write], retries: 0}}
        """,
        {
            "each[root].work": [FAILS, {"write": {"root": "root"}}],
            "each[top].work": [{"sh": "cat left right > top"}],
            "*.work": [{"sh": 'cp root "$ITEM"'}],
        },
        [1, 0],
        5,
        commands=[("retry", "last")],
        branches={
            "root": ["root"],
            "left": ["left", "root"],
            "right": ["right", "root"],
            "top": ["left", "right", "root", "top"],
        },
    ),
    "rivals, one of which meets a challenge": Case(
        f"""
        steps:
          each:
            for_each: [met, approved]
            pick: proof
            steps:
              fix: {{uses: fix, with: {{task: "'Make it 2'", test: "'{UNITTEST}'"}}}}
        """,
        FIXING
        | {
            "each[met].fix.implement": [
                {"write": PROVED | {"src/a.py": "x, y = 2, 1\n"}},
                {"write": {"src/a.py": "x = y = 2\n"}},
            ],
            "each[met].fix.verify": [
                {"write": OBJECTION, "answer": {"verdict": "revise", "notes": "And y"}},
                *FIXING["*.verify"],
            ],
        },
        [0],
        8,
        PROVED | OBJECTION | {"src/a.py": "x = y = 2\n"},
    ),
    "a pick, whose loser is compensated": Case(
        """
        steps:
          each:
            for_each: [large, s]
            pick: {min: lane.key | length}
            steps:
              work: {goal: Work, tools: [read, write]}
              book: {run: "true", compensate: {run: cat log >> @DIR@/outside}}
        """,
        {"*": [{"sh": "echo $ITEM > log"}]},
        [0],
        2,
        {"log": "s\n"},
        outside=("large",),
    ),
    "reuse by rerun, and by another run": Case(
        """
        steps:
          write: {goal: Write, tools: [read, write], done: [{run: echo gate >> @DIR@/outside}]}
          check: {goal: Check}
        """,
        {"write": [{"write": {"out": "once"}}]},
        [0, 0, 0],
        3,
        {"out": "once"},
        [("rerun", "last", "--again", "check"), ("run", "--reuse")],
        ("gate",) * 3,
    ),
    "a person's patch, and a rerun that repeats no once command": Case(
        """
        steps:
          pay: {run: echo pay >> @DIR@/outside; touch paid, once: true}
          write: {goal: Write, tools: [read, write], retries: 0, done: [{run: grep right log}]}
        """,
        {"write": [{"write": {"log": "wrong\n"}}]},
        [1, 1, 0],
        1,
        {"log": "right\n", "paid": ""},
        [("rerun", "last"), ("retry", "last", "--patch", "@DIR@/mine.patch")],
        ("pay",),
    ),
}
