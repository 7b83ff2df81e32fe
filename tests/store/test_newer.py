"""What a newer Handrail stored is refused as such, and left as it is."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.harness import handrail

pytestmark = pytest.mark.damages_store
CONTRACT = "workspace: none\nsteps: {a: {goal: A, retries: 0}}"


def rewritten(project, run, type, change):
    with closing(sqlite3.connect(project.home / "handrail.db")) as db, db:
        if type == "inbox":
            db.execute("INSERT INTO inbox (run, body) VALUES (?, ?)", [run, json.dumps(change)])
        else:
            where = "WHERE run = ? AND type = ?"
            (body,) = db.execute(f"SELECT body FROM events {where}", [run, type]).fetchone()
            entry = json.loads(body)
            entry["event"] |= change
            db.execute(f"UPDATE events SET body = ? {where}", [json.dumps(entry), run, type])


@pytest.mark.parametrize(
    ("type", "change", "named"),
    [
        ("run_started", {"rules": 99, "handrail": "9.1", "inputs": []}, "rules 99 of Handrail 9.1"),
        ("run_started", {"colour": "red"}, "the field 'colour'"),
        ("call_finished", {"usage": {"joules": 3}}, "the field 'joules'"),
        ("call_finished", {"tools": [{"kind": "sing", "name": "s"}]}, "'sing'"),
        ("step_started", {"type": "step_pondered"}, "'step_pondered'"),
        ("inbox", {"type": "nudged"}, "'nudged'"),
        ("inbox", {"type": "tick", "tock": 1}, "the field 'tock'"),
    ],
)
def test_it_asks_for_an_upgrade_and_stops_no_other_run(project, type, change, named):
    run = project.run(CONTRACT, script={"a": [{"exit": 1}]}).json["run"]
    rewritten(project, run, type, change)
    ran = handrail("retry", run)
    assert (ran.code, len(project.calls())) == (1, 1)
    assert named in ran.err
    assert ran.err.endswith("; upgrade Handrail\n")
    assert project.run(f"name: other\n{CONTRACT}", script={}).code == 0
    assert handrail("gc", "--older-than", "0s").code == 0
    assert handrail("runs").code == 0
