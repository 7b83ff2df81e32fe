"""What became of the work is said truly, on the pages and in the terminal."""

import re

import pytest
from support import shop
from support.harness import handrail
from ui.samples import (
    backlog_run,
    challenged_run,
    doubted_run,
    fetch,
    limited_run,
    marked_run,
    revised_branch,
    said,
    saved,
    see_limited_run,
    tickets_run,
)


def card(page, name):
    return re.search(rf'(?s)<section class="card {name}">.*?</section>', page.html)[0]


@pytest.mark.parametrize(
    ("make", "lane"), [(doubted_run, ""), pytest.param(tickets_run, "T-2", marks=pytest.mark.slow)]
)
def test_rejected_work_says_by_whom_keeps_its_diff_and_needs_nobody(project, site, make, lane):
    run, step = make(project), f"each[{lane}].fix" if lane else "fix"
    review = f"{site}lane?run={run}&lane={lane}" if lane else f"{site}run?run={run}"
    rejected = handrail("answer", run, "reject", "-m", "Leave the warnings on", "--json")
    who = rejected.steps[step]["error"]["fields"]["by"]
    assert "Leave the warnings on" in fetch(review).text
    for page in (fetch(review), fetch(f"{site}step?run={run}&step={step}"), saved(project)):
        assert f"Rejected by {who}" in page.text and "simplefilter('ignore')" in page.text
    for text in (
        said(fetch(review)),
        said(fetch(f"{site}step?run={run}&step={step}")),
        handrail("show", run, step).out,
    ):
        assert f"rejected by {who}" in text
    assert "must settle" not in fetch(review).text
    assert re.search(r"Attempt \d: rejected", handrail("show", run, step).out)
    assert step not in handrail("runs", "--attention").out

    diff = ["diff", run, *(["--lane", lane] if lane else [])]
    assert (undone := handrail(*diff)).out == "" and "--rejected" in undone.err
    assert "simplefilter" in handrail(*diff, "--rejected").out
    if lane:
        assert (
            "Committed: each[T-1]. Rolled back: each[T-2], each[T-3]." in handrail("show", run).out
        )


def test_a_lane_is_called_merged_only_when_it_is_and_one_word_says_that_it_waits(project, site):
    run = project.run("""
        defaults: {retries: 0}
        steps:
          each:
            for_each: [good, bad, ended, asks]
            max_failure_rate: 1
            steps:
              soft: {when: item == 'ended', run: exit 4, on_failure: end}
              hard: {when: item == 'bad', run: exit 5}
              ok: {when: item == 'asks', ask: Go on}
    """).json["run"]

    def lane(key):
        return said(fetch(f"{site}lane?run={run}&lane={key}"))

    assert not any("is merged" in lane(key) for key in ("good", "bad", "asks"))
    assert "needs input" in lane("asks")
    assert re.search(r"asks +needs_input", handrail("show", run, "each").out)
    assert "(needs_input)" in handrail("diff", run, "--lane", "asks").err
    assert handrail("answer", run, "yes").code == 0
    assert "is merged" in lane("good") and "is merged" not in lane("bad")
    assert "routed to `end` after the command exited with 4" in lane("ended")

    failed = fetch(f"{site}run?run={run}&status=failed")
    assert "each[ended].soft failed routed to end" in said(failed) and "failed 2" in failed.text
    assert ("input", {"type": "hidden", "name": "status", "value": "failed"}) in failed.tags


def test_a_rename_is_a_rename_and_a_binary_file_has_its_size(project, site):
    lines = "".join(f"line {n}\n" for n in range(40))
    project.commit({"old é": lines, "a.txt": lines.upper(), "blob": "\0\1"})
    project.run(r"""
        steps:
          one: {run: "mv old* 'new \"é\"'; head -c 2000 /dev/zero > blob"}
          two: {run: "mv a.txt b.txt; echo end >> b.txt"}
    """)
    text = said(fetch(f"{site}run?run=last"))
    assert 'new "é" renamed from old é' in text and "b.txt renamed from a.txt +1 " in text
    assert "blob binary, 2 to 2,000 bytes" in text and "+0" not in text and "+40" not in text
    step = said(fetch(f"{site}step?run=last&step=one"))
    assert "renamed from old é" in step and "line 7" not in step and "+0" not in step
    assert "| renamed from a.txt |" in handrail("show", "last", "--markdown").out
    (project.folder / "patch").write_text(handrail("diff", "last").out)
    project.git("apply", project.folder / "patch")
    assert (project.repo / 'new "é"').read_text() == lines


def test_a_step_shows_all_that_its_agent_was_told(project, site):
    gate = "{run: 'echo wanted $((6 * 7)); test -e right'}"
    script = {"fix": [{"write": {"wrong": "1\n"}}, {"write": {"right": "1\n"}}]}
    project.run(f"steps:\n  fix: {{goal: Fix, tools: [write], done: [{gate}]}}", script=script)
    second = fetch(f"{site}step?run=last&step=fix").html.rpartition("<h3>Received")[2]
    assert "wanted 42" in second.partition("Whole envelope")[0]


def test_an_audit_that_fails_on_its_findings_says_so_at_the_top(project, site):
    project.commit({"app/a.py": "try:\n    one = 1\nexcept Exception:\n    pass\n"})
    out = project.folder / "out"
    assert handrail("audit", "--fail-on", "any", "--format", "html", "--out", out).code == 1
    for html in ((out / "quality_report.html").read_text(), fetch(f"{site}run?run=last").html):
        top = html.partition("<main>")[2].partition("<section")[0]
        assert 'class="pill failed"' in top and "Failed by --fail-on any" in top
        assert "None." not in html


def test_a_doubtful_prove_says_each_doubt_once_and_for_a_person(project, site):
    shop.start(project)
    (project.repo / "notes.txt").write_text("No test shows this.")
    ran = handrail("prove", "--test", shop.TEST)
    assert ran.code == 3 and ran.out.count("Doubt unproved") == 1 and "\nunproved" not in ran.out
    assert "Add a test" not in ran.out and "add --allow unproved" in ran.out
    assert "prove v1 doubtful" in said(page := fetch(f"{site}run?run=last"))
    assert "handrail apply" not in page.text


@pytest.mark.slow
def test_a_refusal_in_markdown_gives_its_reason(project):
    shop.start(project)
    project.commit({"test_total.py": shop.CHANGES["total"]["test_total.py"]})
    test = project.repo / "test_total.py"
    test.write_text(test.read_text().replace("    def", "    @unittest.skip('later')\n    def"))
    ran = handrail("prove", "--test", shop.TEST, "--markdown")
    assert ran.code == 1 and "test_total" in ran.out


def test_tool_calls_cost_and_a_pause_are_shown(project, site):
    see_limited_run(site, limited_run(project))


@pytest.mark.slow
def test_marks_stand_beside_their_lines_and_the_kind_is_named(project, site):
    run = marked_run(project)
    for page in (fetch(f"{site}run?run={run}"), saved(project)):
        assert "shop.py:3" in card(page, "marks")
        assert re.search(r'marked"[^\n]*TODO[^\n]*\n<aside class="mark"', page.html)
    assert "`unfinished` at `shop.py:3`" in handrail("show", run, "--markdown").out

    project.git("checkout", ".")
    project.git("clean", "-fdq")
    (project.repo / "README.md").write_text("A shop.\n")
    ran = handrail("prove", "--kind", "docs", "--test", shop.TEST)
    assert "proved (as docs: only documents" in ran.out
    assert "Proof proved docs only documents" in said(fetch(f"{site}run?run=last"))


@pytest.mark.slow
def test_a_challenge_shows_both_sides_and_its_test(project, site):
    challenged_run(project)
    for page in (fetch(f"{site}run?run=last"), saved(project)):
        shown = card(page, "challenge")
        for words in ("upheld", "An empty &lt;name&gt;", "No caller passes one", "test_blank.py"):
            assert words in shown
        assert "AssertionError" in shown
    handrail("answer", "last", "reject")
    attempts = handrail("show", "last", "implement", "--json").json["attempts"]
    assert [each["status"] for each in attempts] == ["rejected", "rejected"]
    assert "name.upper()" in handrail("diff", "last", "--rejected").out


@pytest.mark.slow
def test_a_branchs_revisions_lead_to_each_other(project, site):
    made, first, second = revised_branch(project)
    page = fetch(f"{site}run?run={second}")
    assert re.findall(r"<code>(\w{12})</code>", card(page, "revisions")) == [made, first, second]
    assert "Strip it too applied" in said(page) and "Test a tab this one not applied" in said(page)
    own = page.html.partition('class="revision"')[2].partition("The whole branch")[0]
    assert "test_tab.py" in own and "shop.py" not in own
    assert f"run?run={first}" in card(fetch(f"{site}run?run={made}"), "revisions")


@pytest.mark.slow
def test_branches_and_tickets_that_clash_are_named(project, site):
    run = backlog_run(project)
    for page in (fetch(f"{site}run?run={run}"), fetch(f"{site}lane?run={run}&lane=upper")):
        assert "conflicts with upper in shop.py" in card(page, "landing")
    assert "together with total, this fails: test_receipt" in card(saved(project), "landing")
    assert handrail("diff", run, "--lane", "upper", "--rejected").code == 2
    assert handrail("apply", run, "--branches", "t").code == 0
    assert handrail("land", "t/upper", "t/strip", "--test", shop.TEST).code == 1
    shown = card(page := fetch(f"{site}run?run=last"), "landing")
    assert "land v1 clash" in said(page)
    assert "1 of 2 merge onto main" in shown and "revise t/strip --onto t/upper" in shown
