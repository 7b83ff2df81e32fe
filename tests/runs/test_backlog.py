"""A backlog from night to night: what is paid for, and how its branches are stacked."""

import json

import pytest
from support import shop
from support.harness import handrail
from support.shop import CHANGES, a_test, tip

# It passes only on top of `total`.
DOUBLE = {
    "double.py": "import shop\ndef double(prices): return 2 * shop.total(prices)\n",
    "test_double.py": a_test("double.double([1, 2])", 6, "double"),
}
BOTH = {
    "both.py": "import shop\ndef both(): return shop.label('a') * shop.total([1, 1])\n",
    "test_both.py": a_test("both.both()", "AA", "both"),
}
SILENCED = CHANGES["total"] | {"quiet.py": "import warnings\nwarnings.simplefilter('ignore')\n"}
GIVES_UP = {"answer": {"status": "failed", "summary": "No"}}


@pytest.fixture(autouse=True)
def scripted(project):
    shop.start(project)
    script(project)


def script(project, **calls):
    edits = CHANGES | {"double": DOUBLE, "both": BOTH}
    calls = {id: [{"write": files}] for id, files in edits.items()} | calls
    project.script(
        {f"each[{id}].fix.implement": each for id, each in calls.items()} | shop.fixing()
    )


def ticket(id, *needs, **more):
    return {"id": id, "task": f"Do {id}", "depends_on": needs, **more}


def night(project, *tickets, flags=()):
    """Gives what ran, and the tickets that were paid for."""
    before, given = len(project.calls()), f"tickets={json.dumps(tickets)}"
    ran = project.run("backlog", "-i", given, "-i", f"test={shop.TEST}", *flags)
    return ran, {call["step"].partition("]")[0][5:] for call in project.calls()[before:]}


def branches(prefix="fix"):
    ran = handrail("apply", "last", "--branches", prefix)
    assert ran.code == 0, ran.err
    return [line.split() for line in ran.out.splitlines()]


def lanes(ran):
    return {lane["key"]: lane for lane in ran.steps["each"]["lanes"]}


def changed(project, *revisions):
    return set(project.git("diff", "--name-only", *revisions).split())


def test_a_ticket_starts_from_the_one_it_depends_on_and_is_proved_by_its_own_test(project):
    ran, _ = night(project, ticket("double", "total"), ticket("total"))
    assert ran.code == 0
    (fixed,) = lanes(ran)["double"]["proof"]["fixed"]
    assert "test_double" in fixed
    assert branches() == [
        ["new", "fix/total", "2", "files"],
        ["new", "fix/double", "2", "files", "on", "fix/total"],
    ]
    assert tip(project, "fix/double^") == tip(project, "fix/total")
    assert changed(project, "fix/total", "fix/double") == set(DOUBLE)
    assert "shop.py" not in handrail("diff", "last", "--lane", "double", "--stat").out


@pytest.mark.slow
def test_one_that_depends_on_two_starts_from_their_merge(project):
    ran, _ = night(project, ticket("both", "total", "upper"), ticket("total"), ticket("upper"))
    assert ran.code == 0 and ran.steps["each"]["together"]["left_out"] == []
    branches()
    below = project.git("rev-parse", "fix/both^^@").split()
    assert below == [tip(project, "fix/total"), tip(project, "fix/upper")]
    assert changed(project, "fix/both^", "fix/both") == set(BOTH)


@pytest.mark.slow
def test_dependencies_that_conflict_cost_no_call(project):
    ran, paid = night(project, ticket("upper"), ticket("strip"), ticket("both", "upper", "strip"))
    assert (ran.code, paid) == (1, {"upper", "strip"})
    assert "from upper, strip, for a conflict in shop.py" in handrail("show", "last").out


@pytest.mark.slow
def test_it_says_that_its_dependency_failed_and_goes_on_after_a_retry(project):
    script(project, total=[GIVES_UP, {"write": CHANGES["total"]}])
    ran, paid = night(project, ticket("double", "total"), ticket("total"))
    assert (ran.code, paid) == (1, {"total"})
    assert "it depends on total, which did not succeed" in handrail("show", "last").out
    assert handrail("retry", "last", "--lane", "total").code == 0
    assert len(branches()) == 2


@pytest.mark.slow
def test_waiting_tickets_hold_up_no_other_and_are_not_paid_for_the_next_night(project):
    script(project, total=[{"write": SILENCED}])
    waiting = [ticket(f"w{n}", "total") for n in range(5)]
    ran, paid = night(project, *waiting, ticket("total"), ticket("upper"))
    assert (ran.code, paid) == (3, {"total", "upper"})
    assert "waits for total" in handrail("show", "last").out
    again, paid = night(project, ticket("total"), ticket("upper"), ticket("double", "total"))
    assert (again.code, paid) == (0, set())
    assert [each["reason"] for each in again.json["skipped"]] == ["waiting", "waiting", "blocked"]


@pytest.mark.slow
def test_one_stacked_lane_can_be_taken_alone(project):
    night(project, ticket("total"), ticket("double", "total"))
    assert handrail("apply", "last", "--lane", "double", "--branch", "one").code == 0
    assert project.git("log", "--format=%s", "main..one") == "Do double\nDo total\n"


@pytest.mark.slow
def test_the_next_night_it_is_stacked_on_the_branch_though_main_has_moved(project):
    night(project, ticket("total"))
    branches()
    project.commit({"NEWS": "More\n"})
    ran, paid = night(project, ticket("total"), ticket("double", "total"))
    assert (ran.code, paid) == (0, {"double"})
    assert branches() == [["new", "fix/double", "2", "files", "on", "fix/total"]]
    below = project.git("rev-parse", "fix/double^^@").split()
    assert below == [tip(project, "main"), tip(project, "fix/total")]
    assert changed(project, "fix/double^", "fix/double") == set(DOUBLE)


@pytest.mark.slow
def test_a_squashed_ticket_is_paid_for_again_only_if_it_changes_or_is_named(project):
    night(project, ticket("total"))
    branches()
    project.git("merge", "--squash", "fix/total")
    project.git("commit", "--no-edit")
    project.git("branch", "-D", "fix/total")
    script(project, total=[GIVES_UP])
    assert night(project, ticket("total", labels=["urgent"], comments=["Any news?"]))[1] == set()
    assert night(project, ticket("total"), flags=["--again", "total"])[1] == {"total"}
    assert night(project, ticket("total", body="Also for one price"))[1] == {"total"}
    assert night(project, ticket("total"), flags=["--again", "totl"])[0].code == 2


@pytest.mark.slow
def test_a_rerun_makes_no_second_branch_unless_the_ticket_was_to_be_redone(project):
    night(project, ticket("total"))
    branches()
    assert handrail("rerun", "last").code == 0
    assert branches() == branches("other") == [["exists", "fix/total", "2", "files"]]

    script(project, total=[{"write": CHANGES["total"] | {"NEWS": "Counted\n"}}])
    assert handrail("rerun", "last", "--again", "each.fix.implement").code == 0
    ran = handrail("apply", "last", "--branches", "other")
    assert ran.out.startswith("exists  fix/total") and "another run's result" in ran.err
    night(project, ticket("total"), flags=["--again", "total"])
    assert branches("other") == [["new", "other/total", "3", "files"]]


def test_a_label_gives_the_kind_of_work_and_the_commit_keeps_it(project):
    script(project, readme=[{"write": {"README.md": "A shop.\n"}}])
    ran, _ = night(project, ticket("readme", labels=["documentation"]))
    assert (ran.code, lanes(ran)["readme"]["proof"]["kind"]) == (0, "docs")
    branches()
    assert "\nHandrail-Kind: docs\n" in project.git("log", "-1", "--format=%B", "fix/readme")


def test_no_ticket_is_a_success(project):
    ran, paid = night(project, ticket("total", state="closed"))
    assert (ran.code, paid) == (0, set())
    assert ran.json["skipped"] == [{"id": "total", "reason": "finished", "where": None}]
    assert night(project)[0].code == 0 and branches() == []


def test_what_it_will_do_is_said_before_the_first_call(project):
    project.git("clone", "-q", "--bare", ".", "../origin")
    project.git("remote", "add", "origin", "../origin")
    project.commit({"NEWS": "Theirs\n"})
    project.git("push", "-qu", "origin", "main")
    project.git("reset", "-q", "--hard", "HEAD^")
    project.commit({"MINE": "Mine\n"})
    tickets = json.dumps([ticket("total"), ticket("upper", done=True)])
    flags = ["-i", f"tickets={tickets}", "-i", "test=true", "--budget", "calls=1"]
    said = handrail("run", "backlog", "--agent", project.agent, *flags).err.partition("plan")[0]
    for words in ("at most 1 call", "total: Do total", "1 finished: upper"):
        assert words in said
    assert "1 commit behind origin/main" in said and "1 commit ahead of origin/main" in said


@pytest.mark.parametrize(
    ("needs", "code"), [("[item]", "dependency_cycle"), ("['c']", "unknown_dependency")]
)
def test_any_contract_refuses_what_its_lanes_could_never_get(project, needs, code):
    each = {"for_each": ["a"], "depends_on": needs, "merge": False, "steps": {"a": {"goal": "Go"}}}
    ran = project.run(json.dumps({"steps": {"each": each}}) + "\n")
    assert (ran.json["error"]["code"], project.calls()) == (code, [])
