"""The same contracts on each engine and store give the same transitions and the same trees."""

import json
from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

import pytest
from fleet.helpers import Fleet
from recovery.helpers import lines
from support.harness import Project, handrail

pytestmark = pytest.mark.server
START = {"log": "", "src/a.py": "x = 1\n"}
# These derive from the clock, the run's id, the test's folder or the order in which lanes finish.
VARYING = {"seq", "time", "delay", "handoff_id", "hash"}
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
}


@pytest.fixture(scope="module")
def shared(cluster):
    with closing(Fleet(cluster)) as fleet:
        fleet.worker(1), fleet.worker(1)  # one slot each, so that lanes spread over both
        yield fleet


def observed(case, folder):
    """All that should not depend on where the run was made."""
    folder.mkdir()
    project = Project(folder, None)
    project.commit(START)
    rans = [project.run(case.contract, script=case.script)]
    rans += [handrail(*command, "--json") for command in case.commands]
    assert [ran.code for ran in rans] == case.codes, rans[-1].err
    assert (len(project.calls()), lines(folder / "outside")) == (case.calls, [*case.outside])
    assert handrail("apply", "last", "--partial").code == 0
    names = project.git("ls-files", "-co").split()
    assert {name: (project.repo / name).read_text() for name in names} == START | case.files

    def anywhere(value):
        text = json.dumps(value).replace(rans[0].json["run"], "RUN").replace(str(folder), "DIR")
        return json.loads(text, object_hook=lambda it: it | dict.fromkeys(it.keys() & VARYING))

    lanes, calls = defaultdict(list), defaultdict(list)
    for event in project.events():
        if event["type"] not in ("run_started", "tick"):
            lane = event["step"], event.get("key") if event["type"] == "lane_changed" else None
            lanes[lane].append(anywhere(event))
    for call in project.calls():
        calls[call["step"]].append(anywhere(call))
    return {"transitions": lanes, "envelopes": calls, "results": anywhere([r.json for r in rans])}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_engine_and_store_agree(case, shared, tmp_path, monkeypatch):
    on_sqlite = observed(case, tmp_path / "sqlite")
    monkeypatch.setenv("HANDRAIL_STORE", shared.store)
    on_postgres = observed(case, tmp_path / "postgres")
    for name, value in shared.settings.items():
        monkeypatch.setenv(name, value)
    on_temporal = observed(case, tmp_path / "temporal")
    engines = shared.sql("SELECT engine FROM handrail.runs ORDER BY created DESC LIMIT 2")
    assert engines == [("temporal",), ("local",)]
    assert on_postgres == on_sqlite
    assert on_temporal == on_sqlite
