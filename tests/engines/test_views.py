"""The views of runs that workers drive, from a machine that has none of their files."""

import shlex

import pytest
from engines.helpers import FIX, fixing, until
from runs.helpers import Latch
from support.harness import handrail, wait_for
from ui.samples import Page, fetch, hunks, limited_run, see_limited_run, tickets_run

pytestmark = pytest.mark.server


def served(project):
    return project.spawn("ui").stdout.readline().strip()


def test_a_doubt_is_listed_reviewed_and_settled(project, fleet, move):
    fleet.worker()
    run = tickets_run(project)
    move()
    site = served(project)
    (listed,) = handrail("runs", "--attention", "--json").json
    doubt, failure = listed["attention"]
    assert (doubt["kind"], doubt["lane"], failure["lane"]) == ("doubts", "each[T-2]", "each[T-3]")
    assert doubt["cause"] in fetch(site).text and "The test contradicts" in fetch(site).text

    patch = hunks(handrail("diff", run, "--lane", "T-2").out)
    assert "+    return sum(prices); simplefilter('ignore')" in patch
    handrail("show", run, "--html", project.folder / "run.html")
    saved = Page((project.folder / "run.html").read_text())
    for page in (fetch(f"{site}lane?run={run}&lane=T-2"), saved):
        assert all(line in page.text for line in patch) and "cart.py:2" in page.text
    assert "| `cart.py` | +1 | -1 |" in handrail("show", run, "T-1", "--markdown").out
    assert "66%2 of 3" in fetch(f"{site}rates").text

    handrail(*shlex.split(doubt["commands"][0])[1:])
    until("failed", run)
    assert doubt["cause"] not in fetch(site).text
    assert "accepted by" in fetch(f"{site}lane?run={run}&lane=T-2").text


def test_a_workers_agent_is_seen_while_it_works(project, fleet, move):
    worker, latch = fleet.worker(), Latch(project)
    script = fixing(latch)
    script["fix"][0]["sh"] = f"echo > draft; {latch.sh}"
    project.script(script)
    run = handrail(*project.run_arguments(FIX, "--detach")).json["run"]
    latch.reached()
    move()
    site = served(project)
    wait_for(lambda: "draft" in fetch(f"{site}run?run={run}").text)
    watched = handrail("watch", "--once").out
    assert "1 file changed so far: draft" in watched and str(worker.home) in watched
    assert handrail("runs", "--attention").out == "No run needs attention.\n"

    latch.open()
    until("succeeded", run)
    page = fetch(f"{site}run?run={run}").text
    assert "2 files changed" in page and str(worker.home) not in page


def test_tool_calls_cost_and_a_pause_are_shown(project, fleet, move):
    fleet.worker()
    run = limited_run(project)
    move()
    see_limited_run(served(project), run)


def test_a_failed_run_that_is_dismissed_on_one_machine_needs_nobody_on_another(
    project, fleet, move
):
    fleet.worker()
    run = project.run("workspace: none\nsteps: {a: {run: 'false', retries: 0}}").json["run"]
    assert run in handrail("runs", "--attention").out
    handrail("cancel", run)
    move()
    assert "Nothing needs you" in fetch(served(project)).text
