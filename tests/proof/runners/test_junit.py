"""JUnit XML, as the many programs that write it do."""

import tracemalloc

import pytest
from support.watched import Watched

from handrail.proof.runners import junit

REPORT = """<testsuites><testsuite name="s" failures="1">
<testcase classname="A" name="good"/>
<testcase classname="A" name="bad"><failure message="the reason"/></testcase>
<testcase classname="A" name="idle"><skipped/></testcase>
</testsuite></testsuites>
"""
FORMS = {
    "plain": REPORT,
    "from Windows": "\ufeff" + REPORT.replace("\n", "\r\n\r\n"),
    "UTF-16": REPORT.encode("utf-16"),
    "a blank first line": f'\n<?xml version="1.0"?>{REPORT}',
    "a namespace": REPORT.replace("<testsuites>", '<testsuites xmlns="urn:junit">'),
    "colours": REPORT.replace("the reason", "\x1b[31mthe&#27;[0m\x07 reason&#x0;"),
    "a failing todo": REPORT.replace("<skipped/>", '<skipped type="todo"/><failure/>'),
}


def read(folder, text, command="cp given junit.xml"):
    return Watched(folder, {"given": text}).run(command, report=("**/junit*.xml",))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_alike(tmp_path, form):
    run = read(tmp_path, FORMS[form])
    assert (run.passed, run.skipped) == (("A::good",), ("A::idle",))
    assert run.failed == {"A::bad": "the reason"}
    assert not (run.unloaded or run.cut_short or run.incomplete)


@pytest.mark.parametrize(
    ("folder", "is_read"),
    [
        ("target/surefire-reports", True),
        ("build/test-results/test", True),
        ("target/test-classes/surefire-reports", False),
    ],
)
def test_a_builds_own_reports_are_read_unasked(tmp_path, folder, is_read):
    command = f"mkdir -p {folder} && cp given {folder}/TEST-A.xml"
    assert bool(Watched(tmp_path, {"given": REPORT}).run(command).passed) == is_read


@pytest.mark.parametrize(
    ("suite", "failure"),
    [
        ('<testsuite name="s"><error message="boom"/><testcase name="a"/></testsuite>', "s"),
        ('<testsuite name="s" errors="1"><testcase name="a"/></testsuite>', "s"),
        ('<testsuite name="s"><testcase name="a" status="FAILED"/></testsuite>', "s::a"),
        (
            '<testsuite name="s"><testcase name="a"><skipped/><error/></testcase></testsuite>',
            "s::a",
        ),
    ],
)
@pytest.mark.parametrize("around", ["{}", '<testsuites errors="1">{}</testsuites>'])
def test_every_way_to_fail_is_a_failure(tmp_path, suite, failure, around):
    run = read(tmp_path, around.format(suite))
    assert [*run.failed, *run.unloaded] == [failure]


def test_twins_get_names_of_their_own(tmp_path):
    cases = "".join(f'<testcase name="{name}"/>' for name in ("a #2", "a", "a"))
    run = read(tmp_path, f'<testsuite name="s">{cases}</testsuite>')
    assert run.passed == ("s::a #2", "s::a", "s::a #3")


def test_a_runner_that_is_told_to_stop_early_may_hide_failures(tmp_path):
    run = read(tmp_path, REPORT, "cp given junit.xml # phpunit --stop-on-failure")
    assert "--stop-on-failure" in run.incomplete


@pytest.mark.parametrize(
    ("text", "why"),
    [(REPORT[:90], "cannot be read"), ("", "cannot be read"), ("<html/>", "not JUnit XML")],
)
def test_a_broken_report_is_no_pass(tmp_path, text, why):
    run = read(tmp_path, text)
    assert why in run.cut_short and not run.passed


@pytest.mark.parametrize("files", [{}, {"junit.xml": REPORT}], ids=["missing", "stale"])
def test_only_a_report_of_this_run_counts(tmp_path, files):
    run = Watched(tmp_path, files).run("true", report=("junit.xml",))
    assert "wrote no report" in run.cut_short and not run.passed


def test_what_the_tests_printed_is_not_held_in_memory(tmp_path):
    printed = f"<system-out>{(' ' * 999 + chr(10)) * 20_000}</system-out>"
    case = f'<testcase classname="a" name="b">{printed}<failure>why</failure></testcase>'
    (report := tmp_path / "junit.xml").write_text(f"<testsuite>{case}</testsuite>")
    tracemalloc.start()
    [read] = junit.read_files([report]).cases
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (read.status, read.output.strip()) == ("failed", "why") and peak < 5_000_000
