"""`checks` in the repository's settings, under each command that judges a change."""

import pytest
from support import shop
from support.harness import handrail

from handrail.records.same_failure import says_nothing_new

SETTINGS = {".handrail/settings.yaml": "checks: ['sh lint.sh']\n", "lint.sh": "! grep -n XXX *.py"}
FIX = shop.CHANGES["total"]
UNTIDY = FIX | {"extra.py": "# XXX new\n"}


def start(project, more=None):
    shop.start(project)
    project.commit(SETTINGS | (more or {}))


def prove(project, files):
    shop.branch(project, "work", files)
    project.git("checkout", "-q", "work")
    return handrail("prove", "--test", shop.TEST, "--json").json


@pytest.mark.slow
def test_a_new_complaint_is_refused_beside_an_old_one_and_the_base_names_the_checks(project):
    start(project, {"old.py": "# XXX old\n"})
    proof = prove(project, UNTIDY | {".handrail/settings.yaml": "checks: []\n"})
    assert proof["verdict"] == "refused"
    assert "the check `sh lint.sh` fails" in proof["feedback"] and "XXX new" in proof["feedback"]


@pytest.mark.slow
def test_an_old_complaint_blames_nobody_though_it_moves(project):
    start(project, {"old.py": "# XXX old\n"})
    proof = prove(project, FIX | {"old.py": "\n\n# XXX old\n"})
    assert proof["verdict"] == "proved" and "as it did before" in proof["notes"][0]


@pytest.mark.slow
def test_a_check_that_passes_only_because_it_was_edited_is_a_doubt(project):
    start(project)
    proof = prove(project, UNTIDY | {"lint.sh": "true"})
    assert [doubt["kind"] for doubt in proof["doubts"]] == ["changed_tests"]


@pytest.mark.slow
def test_land_leaves_out_the_branch_that_fails_a_check(project):
    start(project)
    shop.branch(project, "untidy", UNTIDY)
    shop.branch(project, "upper", {"more.py": "pass\n"})
    landing = handrail("land", "untidy", "upper", "--test", shop.TEST, "--json").json
    assert landing["landed"] == ["upper"] and "sh lint.sh" in str(landing["left_out"])


@pytest.mark.slow
def test_revise_has_an_agent_mend_a_check(project):
    start(project)
    shop.branch(project, "untidy", UNTIDY)
    ran = shop.revise(project, "untidy", edits=[{"extra.py": "# XXX\n"}, {"extra.py": "pass\n"}])
    assert (ran.code, len(project.calls("fix.implement"))) == (0, 2)


def report(*errors):
    quoted = (f"a.py:{n}:1: {code} bad\n  |\n{n} | x = {n}\n  | ^\n" for code, n in errors)
    return f"{''.join(quoted)}Found {len(errors)} error{'s' * (len(errors) > 1)}.\n"


def test_errors_may_move_or_be_mended_but_not_come_or_multiply():
    then = report(("E1", 3), ("E2", 9))
    assert says_nothing_new(report(("E2", 12)), then)
    assert not says_nothing_new(report(("E1", 3), ("E3", 9)), then)
    assert not says_nothing_new(report(("E1", 3), ("E1", 9)), then)
