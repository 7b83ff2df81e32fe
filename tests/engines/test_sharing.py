"""Which job goes first, and to which worker."""

import os
import shutil

import pytest
from engines.helpers import FIX, applied, until
from runs.helpers import Latch, lines, steps_called
from support.harness import handrail, wait_for

pytestmark = pytest.mark.server
# Each program notes the worker that runs it, since a checkout is in its worker's home.
GATED = """
    steps:
      each:
        for_each: [a, b, c, d, e, f]
        merge: false
        steps:
          fix:
            goal: Fix
            tools: [read, write]
            done: [{run: 'pwd >> @DIR@/$(cat made)'}, {run: 'pwd >> @DIR@/$(cat made); true'}]
"""


def lanes(name, count):
    return f"""
        workspace: none
        steps:
          {name}:
            for_each: range({count}) | list
            concurrency: {count}
            steps: {{work: {{goal: Work, tools: []}}}}
    """


def worker_of(checkout):
    return checkout.partition("/workers/")[0]


def scheduled(fleet, run):
    """How many of the run's jobs Temporal has queued or running."""

    async def count(client):
        found = client.list_workflows(f"WorkflowId STARTS_WITH 'handrail-{run}-'")
        described = [await client.get_workflow_handle(each.id).describe() async for each in found]
        return sum(len(each.raw_description.pending_activities) for each in described)

    return fleet.cluster.ask(count)


def test_gates_run_on_the_worker_that_made_the_files(project, fleet):
    fleet.worker(1), fleet.worker(1)
    project.commit({"kept": ""})
    # No call ends until two have begun, so both workers make some.
    meet = f"echo >> {project.folder}/met; until [ $(wc -l < {project.folder}/met) -gt 1 ]"
    make = f"{meet}; do sleep .1; done; echo $ITEM > made; pwd >> {project.folder}/$ITEM"
    assert project.run(GATED, script={"*": [{"sh": make}]}).code == 0
    places = [[*map(worker_of, lines(project.folder / item))] for item in "abcdef"]
    assert [(len(each), len(set(each))) for each in places] == [(3, 1)] * 6
    assert len({each[0] for each in places}) == 2
    assert fleet.sql("SELECT * FROM handrail.places") == []


def test_gates_go_elsewhere_when_their_worker_has_left(project, fleet):
    latch, first = Latch(project), fleet.worker()
    project.script({"fix": [{"sh": latch.sh, "write": {"fixed": "first\n"}}]})
    submitter = project.spawn(*project.run_arguments(FIX))
    latch.reached()
    first.terminate()
    wait_for(lambda: "Leaving when" in first.log.read_text())
    latch.open()
    assert first.wait(90) == 0
    fleet.worker()
    assert (project.finish(submitter).code, applied(project)) == (0, "first\n")
    assert steps_called(project) == ["plan", "fix"]


def test_gates_and_merges_do_not_wait_for_a_slot_that_a_call_holds(project, fleet):
    contract = """
        steps:
          both:
            concurrency: 1
            parallel:
              left: {run: touch left, done: [{run: test -e left}]}
              right: {run: touch right; touch @DIR@/began; sh @DIR@/wait.sh, done: [{run: ls}]}
    """
    folder, latch = project.folder, Latch(project)
    (folder / "wait.sh").write_text(f"until [ -e {folder}/go ]; do sleep .1; done")
    fleet.worker(1)
    project.commit({"kept": ""})
    project.script({"long*": [{"sh": latch.sh}]})
    merging = project.run(contract, "--detach").json["run"]
    wait_for((folder / "began").exists)
    long = project.run(lanes("long", 1), "--detach").json["run"]
    wait_for(lambda: scheduled(fleet, long))
    (folder / "go").touch()
    latch.reached()
    until("succeeded", merging)
    assert handrail("show", long, "--json").json["status"] == "running"
    latch.open()
    until("succeeded", long)


def test_a_wide_run_does_not_starve_a_later_one(project, fleet):
    latch, width = Latch(project), 40
    fleet.worker(1)
    project.script({"wide*": [{"sh": latch.sh}]})
    wide = project.run(lanes("wide", width), "--detach").json["run"]
    latch.reached()
    narrow = project.run(lanes("narrow", 2), "--detach").json["run"]
    wait_for(lambda: scheduled(fleet, narrow) == 2)
    latch.open()
    until("succeeded", narrow)
    order = [step.partition("[")[0] for step in steps_called(project)]
    assert order[: width // 2].count("narrow") == 2, order
    handrail("cancel", wide)


def test_an_answer_that_one_worker_keeps_is_not_bought_on_another(project, fleet):
    broken, git = project.folder / "broken", project.folder / "bin/git"
    git.parent.mkdir()
    git.write_text(
        f'#!/bin/sh\ncase "$*" in *write-tree*) test -e {broken} && exit 128;; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    git.chmod(0o755)
    fleet.worker(PATH=f"{git.parent}:{os.environ['PATH']}")
    ran = project.run(FIX, script={"fix": [{"sh": f"echo done > fixed; touch {broken}"}]})
    assert (ran.code, ran.json["error"]["code"]) == (3, "git_failed")

    broken.unlink()
    others = [fleet.worker(), fleet.worker()]
    assert (handrail("resume", "last").code, applied(project)) == (0, "done\n")
    assert steps_called(project) == ["plan", "fix"]
    assert not any("call_finished" in each.log.read_text() for each in others)
