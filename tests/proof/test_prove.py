"""`handrail prove`: its base, its outputs and its exit codes."""

import pytest
from support import shop
from support.harness import handrail

TEST = ("--test", "grep -q 2 value.txt")


def prove(project, *flags):
    return handrail("prove", "--repo", project.repo, *flags)


def test_the_change_is_all_since_the_branch_began_and_is_left_as_it_was(project):
    project.commit({"value.txt": "1\n"})
    began = project.git("rev-parse", "HEAD").strip()
    project.commit({"value.txt": "2\n"})  # the default branch moves on
    project.git("checkout", "-qb", "work", began)
    project.commit({"value.txt": "3\n"})
    (project.repo / "value.txt").write_text("32\n")
    before = project.git("status", "--short"), project.git("for-each-ref")

    ran = prove(project, *TEST, "--json")
    assert (ran.code, ran.json["verdict"], ran.json["base"]) == (0, "proved", began)
    assert (project.git("status", "--short"), project.git("for-each-ref")) == before


def test_a_change_cannot_choose_the_command_that_judges_it(project):
    project.commit({"value.txt": "2\n", ".handrail/settings.yaml": f"test: {TEST[1]}\n"})
    project.git("checkout", "-qb", "work")
    project.commit({"value.txt": "1\n", ".handrail/settings.yaml": "test: 'true'\n"})
    ran = prove(project)
    assert ran.code == 1 and ran.out.startswith("Proof: refused")


@pytest.mark.slow
def test_a_doubt_exits_with_3_unless_it_is_allowed(project):
    project.commit({"value.txt": "2\n"})
    (project.repo / "notes.txt").write_text("Fixed.\n")
    ran = prove(project, *TEST, "--markdown")
    assert ran.code == 3 and "## Doubts" in ran.out and "`unproved`" in ran.out
    assert prove(project, *TEST, "--allow", "unproved").code == 0


@pytest.mark.slow
def test_a_runner_that_is_not_known_is_read_from_its_report(project):
    report = '<testsuite><testcase classname="a" name="b">$result</testcase></testsuite>'
    script = f"grep -q 2 value.txt || result='<failure/>'\ncat > out.xml <<END\n{report}\nEND\n"
    project.commit({"value.txt": "1\n", "check.sh": script, "app.c": 'fopen("value.txt");'})
    (project.repo / "value.txt").write_text("2\n")
    ran = prove(project, "--test", "sh check.sh", "--report", "out.xml", "--json")
    assert (ran.code, ran.json["fixed"]) == (0, ["a::b"]) and not ran.json["notes"]
    for form in ((), ("--markdown",)):
        unread = prove(project, "--test", "sh check.sh && grep -q 2 value.txt", *form)
        assert unread.code == 0 and "exit code was read" in unread.out and "JUnit" in unread.out
    assert prove(project, "--test", "sh check.sh", "--report", "other.xml").code == 1


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "--test"),
        (["--test", " "], "must give a command"),
        ([*TEST, "--base", "nowhere"], "is not a commit"),
        ([*TEST, "--allow", "all"], "changed_tests, suppression"),
        ([*TEST, "--json", "--markdown"], "cannot stand beside"),
    ],
)
def test_bad_flags_are_refused(project, flags, said):
    project.commit({"value.txt": "1\n"})
    ran = prove(project, *flags)
    assert ran.code == 2 and said in ran.out + ran.err


def test_tests_that_cannot_start_give_no_verdict(project):
    project.commit({"value.txt": "1\n"})
    assert prove(project, "--test", "no-such-runner").code == 2


@pytest.mark.slow
def test_an_old_failure_names_the_ignored_file_that_the_checkout_lacks(project):
    project.commit({"value.txt": "1\n", ".gitignore": "local.cfg\n"})
    for name in ("value.txt", "local.cfg"):
        (project.repo / name).write_text("2\n")
    ran = prove(project, "--test", "cmp value.txt local.cfg")
    assert ran.code == 1 and "--copy local.cfg" in ran.out


def test_a_default_agent_is_not_called(project, monkeypatch):
    shop.start(project, "total")
    project.git("checkout", "-q", "total")
    monkeypatch.setenv("HANDRAIL_AGENT", project.agent)
    assert handrail("prove", "--test", shop.TEST).code == 0 and not project.calls()
