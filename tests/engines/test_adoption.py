"""Adoption in a shared store. tests/runs/test_adoption.py has the rules of it."""

import os

import pytest
from engines.helpers import applied, fixing, until
from runs.helpers import Latch, lines, steps_called
from runs.upgrades import (
    assert_adopted_despite_kills,
    assert_finished_with_nothing_repeated,
    checks_twice,
    edited_source,
    waiting_run,
)
from support.harness import handrail, wait_for

pytestmark = pytest.mark.server


def test_a_kill_at_any_statement_leaves_the_old_log_or_the_new(project, fleet, monkeypatch):
    monkeypatch.delenv("HANDRAIL_ENGINE")
    assert_adopted_despite_kills(project, monkeypatch, waiting_run(project))
    assert fleet.sql("SELECT count(DISTINCT run) FROM handrail.events") == [(2,)]


def test_a_worker_that_is_killed_as_it_adopts_leaves_that_to_the_next(project, fleet, monkeypatch):
    old = fleet.worker()
    run, edited = waiting_run(project), edited_source(project)
    old.terminate()
    old.wait()
    checks_twice(monkeypatch)
    doomed = fleet.worker(**edited)
    with fleet.locked("meta"):  # which an adoption writes last
        answer = project.spawn("answer", run, "yes", "--json", env=os.environ | edited)
        wait_for(lambda: fleet.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        doomed.kill()
        doomed.wait()
    assert fleet.sql("SELECT count(DISTINCT run) FROM handrail.events") == [(1,)]
    fleet.worker(**edited)
    assert_finished_with_nothing_repeated(project, project.finish(answer))
    assert handrail("events", run).out != handrail("events", run, "--original").out


def test_a_call_that_an_old_worker_has_begun_is_not_made_again(project, fleet, monkeypatch):
    contract = """
        steps:
          plan: {goal: Plan, tools: [read], done: [{run: echo >> @DIR@/gates}]}
          fix: {goal: Fix, tools: [read, write]}
    """
    latch, old = Latch(project), fleet.worker()
    run = project.run(contract, "--detach", script=fixing(latch)).json["run"]
    latch.reached()
    checks_twice(monkeypatch)
    fleet.worker(**edited_source(project))
    old.terminate()  # it stops steering, and finishes its call
    wait_for(lambda: fleet.sql("SELECT 1 FROM handrail.meta WHERE name LIKE 'adopted:%'"))
    latch.open()
    until("succeeded", run)
    assert (steps_called(project), applied(project)) == (["plan", "fix"], "first\n")
    assert len(lines(project.folder / "gates")) == 2
