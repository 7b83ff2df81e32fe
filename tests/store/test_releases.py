"""What a release stored must open whole, and its runs must go on. See make_fixtures.py."""

import json
from contextlib import closing

import pytest
from runs.helpers import lines
from store.released import VERSIONS, move_in, shown, unpack
from support.harness import handrail

from handrail.core.machine import Machine
from handrail.store.sqlite import SqliteStore
from handrail.testing.replay import replay

pytestmark = pytest.mark.damages_store  # its other runs are older, and do not replay
MORE = "resume --budget calls=9"
# The commands that finish each run, and all the work that is left for them.
WAYS_ON = {
    "0.1.0": {
        "needs_input": (["answer true"], ["ship"]),
        "paused": (["resume --budget calls=3", "answer true"], ["b-good", "charge", "ship"]),
        "cancelled": (["retry", "answer true"], ["ship"]),
        "failed": (["retry"], ["ship"]),
        "interrupted": (["resume", "answer true"], ["b-bad", "b-good", "charge", "ship"]),
    },
    "0.2.0": {
        "fix-paused": ([MORE], ["verify"]),
        "fix-failed": (["retry"], ["implement", "verify"]),
        "fix-doubtful": (["answer accept"], []),
        "fix-reused": (["resume", "answer accept"], []),
        "fix-special-case": ([MORE], ["verify"]),
        "fix-killed-in-gate": (["resume"], ["verify"]),
        "fix-killed-in-second-review": (["resume"], ["verify"]),
        "backlog-doubtful": (["answer accept"], []),
        "backlog-paused": ([MORE], ["each[add].fix.verify", "each[double].fix.verify"]),
        "best-paused": ([MORE], ["each[command:agent other].fix.verify"]),
        "prove-killed": (["resume"], []),
        "ship-waiting": (["answer true"], ["ship"]),
        "ship-compensated": (["retry", "answer true"], ["implement", "reserve", "ship", "tidy"]),
        "fix@1-paused": ([MORE], ["verify"]),
        "migrate@1-paused": ([MORE], ["each[lib].migrate"]),
        "audit@1-paused": ([MORE], ["each[.].audit"]),
    },
}
_EVERYDAY = ("needs_input", "fix-doubtful", "fix-paused")


def is_within(then, now):
    """A later release may show more fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        return all(name in now and is_within(value, now[name]) for name, value in then.items())
    if isinstance(then, list) and isinstance(now, list):
        return len(then) == len(now) and all(map(is_within, then, now))
    return then == now


def work_done(project):
    return sorted([*lines(project.folder / "notes"), *(call["step"] for call in project.calls())])


@pytest.mark.parametrize("version", VERSIONS)
def test_every_run_opens_as_its_release_showed_it_with_no_core(project, monkeypatch, version):
    unpack(project, version)
    monkeypatch.delattr(Machine, "feed")
    for name, then in shown(version).items():
        run = then["result"]["run"]
        assert is_within(then["result"], handrail("show", run, "--json").json), name
        assert handrail("diff", run).out == then["diff"], name
        assert is_within(then["events"], project.events(run)), name
        is_finished = then["result"]["status"] == "succeeded" or name == "prove-refused"
        assert is_finished or name in WAYS_ON[version]


def test_a_stored_result_is_applied_with_no_core(project, monkeypatch):
    move_in(project, monkeypatch, "0.2.0")
    monkeypatch.delattr(Machine, "feed")
    assert handrail("apply", shown("0.2.0")["fix-succeeded"]["result"]["run"]).code == 0
    assert "a + b" in (project.repo / "calc.py").read_text()


@pytest.mark.parametrize(
    ("version", "name"),
    [
        pytest.param(version, name, marks=() if name in _EVERYDAY else pytest.mark.slow)
        for version in VERSIONS
        for name in WAYS_ON[version]
    ],
)
def test_an_unfinished_run_is_finished_with_nothing_done_twice(project, monkeypatch, version, name):
    move_in(project, monkeypatch, version)
    then, (commands, left) = shown(version)[name], WAYS_ON[version][name]
    run = then["result"]["run"]
    for verb, *more in map(str.split, commands):
        ran = handrail(verb, run, *more, "--json")
    assert (ran.code, ran.json["run"], work_done(project)) == (0, run, left), ran.err

    diff = handrail("diff", run).out
    assert {*(line for line in then["diff"].splitlines() if line[0] == "+")} <= {*diff.splitlines()}
    original = [*map(json.loads, handrail("events", run, "--original").out.splitlines())]
    assert is_within(then["events"][1:], original[1 : len(then["events"])])
    with closing(SqliteStore(project.home)) as store:
        assert replay(store, run) is None


def test_an_adopted_run_keeps_its_old_log_its_evidence_and_its_debts(project, monkeypatch):
    move_in(project, monkeypatch, "0.2.0")
    run = shown("0.2.0")["ship-waiting"]["result"]["run"]
    before = [handrail(*command).out for command in (["events", run], ["diff", run])]
    differs = handrail("replay", run)
    assert differs.code == 1 and "differs at entry" in differs.out and "older rules" in differs.out

    ran = handrail("resume", run, "--json")
    assert (ran.json["status"], ran.steps["reserve"]["output"]) == ("needs_input", "seat-1\n")
    assert [handrail("events", run, "--original").out, handrail("diff", run).out] == before
    assert "+    return a + b" in handrail("show", run, "implement").out
    assert handrail("replay", run).code == 0

    assert handrail("cancel", run, "--json").json["status"] == "cancelled"
    assert work_done(project) == ["release"]
    assert handrail("gc", "--older-than", "0s").code == 0
    with closing(SqliteStore(project.home)) as store:
        assert store.last_seq(run) == store.last_seq(f"{run}~1") == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fix@1-paused", "fix-succeeded"])
def test_a_recording_keeps_a_contract_that_is_no_longer_built_in(project, monkeypatch, name):
    move_in(project, monkeypatch, "0.2.0")
    run, file = shown("0.2.0")[name]["result"]["run"], project.folder / "old.test.yaml"
    assert handrail("record", run, "--out", file).code == 0
    ran = handrail("test", file)
    assert ran.code == 0 and "fix@1" not in file.read_text(), ran.out
