"""A run's or a lane's whole change: on its page, on the saved page, and as a pull request."""

import html
import re

import pytest
from markdown_it import MarkdownIt
from support.harness import handrail
from ui.samples import MARKUP, Page, doubted_run, fetch, hunks, rivals_run, saved, tickets_run

from handrail.system.patches import files_of
from handrail.ui import page as rendering
from handrail.ui import syntax


def lines_shown(page_html):
    """By file, in the first change on the page. None for a file that is left out."""
    change = page_html.partition('class="change"')[2].partition("<h2>Contract")[0]
    files = {}
    for file in change.partition("<h2>Timeline")[0].split('<details class="file"')[1:]:
        name = html.unescape(re.search("<code>(.*?)</code>", file)[1])
        lines = file.partition('<div class="diff">')[2]
        lines = re.findall(
            r'(?m)<span class="(?:hunk|add|cut|same|note)\b[^>]*>(.*)</span>$', lines
        )
        files[name] = (
            None if "left-out" in file else [Page(line + "\n").text[:-1] for line in lines]
        )
    return files


def test_the_page_has_the_change_that_diff_prints_and_not_what_was_undone(project, site):
    project.commit({"keep.py": "a = 1\n", "gone.txt": "bye\n", "run.sh": "true\n"})
    contract = r"""
        steps:
          one: {run: "printf 'a = 2\\nundone = \"<b>\"\\n' > keep.py; rm gone.txt"}
          two: {run: "printf 'diff --git a/x b/x\\n++ b' > 'naïve \"q\".md'; chmod +x run.sh"}
          three: {run: "echo 'a = \"<2>\"' > keep.py; printf '\\0\\1\\2' > blob"}
    """
    assert project.run(contract).code == 0
    for page in (fetch(f"{site}run?run=last"), saved(project)):
        files = lines_shown(page.html)
        assert list(files) == ["blob", "gone.txt", "keep.py", 'naïve "q".md', "run.sh"]
        assert [line for lines in files.values() for line in lines] == hunks(
            handrail("diff", "last").out
        )
        text = " ".join(page.text.split())
        assert "5 files changed +3 −2" in text and "blob added, binary" in text  # noqa: RUF001
        assert "run.sh mode 100644 to 100755" in text and '<i class="s">' in page.html
    assert (
        "Later steps may have changed or undone it" in fetch(f"{site}step?run=last&step=one").text
    )


def test_what_is_too_large_is_left_out_by_whole_files_and_by_name(project, site, monkeypatch):
    five = 'for n in 1 2 3 4 5; do seq -f "file $n, line %060g" 100 > f$n; done'
    project.run(f"steps:\n  add: {{run: '{five}; seq -f %0999g 1100 > a.lock'}}")
    monkeypatch.setattr(rendering, "_LIVE_CHARS", 20_000)
    for page in (fetch(f"{site}run?run=last"), saved(project)):
        files = lines_shown(page.html)
        assert files.pop("a.lock") is None and "+1,100" in page.text
        for name, lines in files.items():
            assert len(lines) == 101 and all(f"+file {name[1]}," in line for line in lines[1:])
        assert len(files) == 5
    step_page, terminal = (
        fetch(f"{site}step?run=last&step=add"),
        handrail("show", "last", "add").out,
    )
    assert step_page.text.count("Left out") == 4 and step_page.text.count("+file ") == 200
    assert re.findall(r"Left out: (\S+)", terminal) == ["a.lock", "f3", "f4", "f5"]
    assert terminal.count("| +file ") == 200


def test_code_after_the_end_of_a_docstring_is_not_coloured_as_a_string():
    (file,) = files_of('diff --git a/a.py b/a.py\n@@ -9 +9,3 @@\n if so.\n """\n+return\n')
    shown = syntax.coloured(file.path, list(file.lines()))
    assert (shown[1], shown[3]) == (' <i class="s">if so.</i>', '+<i class="k">return</i>')


def test_a_runners_colours_are_dropped_and_other_codes_are_spelled_out(project, site):
    project.run(r"""
        steps:
          check: {run: 'printf "\033[31m1 failed\033[0m \033[2J"; false', retries: 0}
    """)
    texts = [handrail("show", "last", *step).out for step in ([], ["check"])]
    for text in (*texts, fetch(f"{site}step?run=last&step=check").text):
        assert "1 failed \\x1b[2J" in text and "\x1b" not in text


def test_a_run_whose_files_are_gone_still_has_its_page(project, site):
    project.run("steps:\n  add: {run: echo hi > made}")
    (project.home / "workspaces").rename(project.home / "elsewhere")
    page = fetch(f"{site}run?run=last")
    assert page.status == 200 and "The change cannot be shown" in page.text


def test_apply_is_offered_until_it_is_done(project, site):
    project.run("steps:\n  add: {run: echo hi > made}")
    assert "handrail apply" in handrail("show", "last").out
    assert handrail("apply", "last").code == 0
    for text in (handrail("show", "last").out, fetch(f"{site}run?run=last").text):
        assert "handrail apply" not in text and "pplied to the working tree" in text


def test_a_doubt_reads_in_five_lines_and_says_who_accepted_it(project, site):
    run = doubted_run(project)
    text = handrail("show", run).out
    proof = re.search(r"(?s)Proof: .*?\n\n", text)[0].strip().splitlines()
    assert len(proof) <= 5 and proof[0].startswith("Proof: doubtful") and "test_total" in proof[1]
    assert "Doubt suppression at cart.py:2" in proof[2]
    assert text.endswith(
        f"answer {run} accept --step fix\n  handrail answer {run} reject --step fix\n"
    )
    assert text.count("silences a check") == 1
    assert "Attempt 1: doubted" in handrail("show", run, "fix").out
    for listed in (handrail("runs", "--attention").out, fetch(f"{site}?status=needs_input").text):
        assert "The total leaves out the first item" in listed
    (question,) = handrail("show", run, "--json").json["questions"]
    assert [doubt["kind"] for doubt in question["doubts"]] == ["suppression"]

    ran = handrail("answer", run, "accept", "--json")
    who = ran.json["proof"]["accepted_by"]
    assert who and ran.steps["fix"]["status"] == "succeeded"
    assert ran.steps["fix"]["proof"]["accepted_by"] == who
    assert f"its doubts were accepted by {who}" in handrail("show", run).out


@pytest.mark.slow
def test_each_ticket_has_a_line_a_page_and_a_pull_request(project, site):
    run = tickets_run(project)
    rows = re.findall(r"(?m)^  each\[(\S+)\] +(\w+) +(.*)", handrail("show", run).out)
    assert [row[:2] for row in rows] == [
        ("T-1", "proved"),
        ("T-2", "needs_input"),
        ("T-3", "failed"),
    ]
    assert (
        rows[0][2] == "1 test fixed, 1 file, 2 lines" and "suppression at cart.py:2" in rows[1][2]
    )
    assert rows[2][2] == "the agent gave up: The test contradicts the task."
    assert f"handrail apply {run} --lane 'each[T-1]'" in handrail("show", run, "T-1").out

    for page in (fetch(f"{site}run?run={run}"), saved(project)):
        tickets = Page(page.html.partition("card tickets")[2].partition("</section>")[0])
        assert all(
            words.replace("needs_", "needs ") in tickets.text for row in rows for words in row
        )
        assert "Round <b>half</b> up" in tickets.text and len(tickets.links) == 3
    assert "prices); simplefilter('ignore')" in saved(project).text
    for key in ("T-1", "T-2"):
        shown = lines_shown(fetch(f"{site}lane?run={run}&lane={key}").html)
        assert shown == {"cart.py": hunks(handrail("diff", run, "--lane", key).out)}

    body = handrail("show", run, "T-1", "--markdown").out
    assert re.findall("(?m)^## (.*)", body) == [
        "Task",
        "Summary",
        "Files",
        "Gates",
        "Proof",
        "Cost",
    ]
    assert "Count every item" in body and "Count the first price too." in body
    assert "| `cart.py` | +1 | -1 |" in body and "**Proved**" in body and "test_total`" in body
    waiting = handrail("show", run, "T-2", "--markdown").out
    assert waiting.startswith("**This work has not succeeded** (needs_input)")
    assert "## Doubts\n\n- `suppression` at `cart.py:2`" in waiting
    ran = handrail("show", run, "T-9", "--markdown")
    assert ran.code == 2 and 'has no lane "T-9"' in ran.err


def test_rivals_are_shown_with_the_pick_and_its_reason(project, site):
    run = rivals_run(project)
    text = handrail("show", run).out
    assert re.search(r"each\[small\] +succeeded +picked; 1 file, 2 lines", text)
    assert "Picked small: it has the least of lane.diff.lines" in text
    step = handrail("show", run, "--json").steps["each"]
    assert step["picked"]["key"] == "small"
    assert step["lanes"][1]["diff"] == {
        "added": [],
        "modified": ["cart.py"],
        "deleted": [],
        "lines": 2,
    }
    page = fetch(f"{site}run?run={run}")
    assert "def spare" in page.text and "spare" not in str(lines_shown(page.html))
    body = handrail("show", run, "--markdown").out
    assert "Count the first price too." in body and "add a spare" not in body


def test_nothing_that_others_wrote_is_markup_in_a_pull_request(project):
    forged = f"```\n# Forged\n{MARKUP} [link](http://example.invalid)\n````"
    contract = """
        inputs: {task: string}
        steps:
          fix: {goal: Fix, tools: [read, write], done: [{name: "*a* | <b>", run: "true"}]}
    """
    script = {"fix": [{"write": {"`<img>|[x](y)`": "hi\n"}, "answer": {"summary": forged}}]}
    project.run(contract, "-i", f"task={forged}", script=script)
    body = handrail("show", "last", "--markdown").out
    page = Page(MarkdownIt("commonmark").enable("table").render(body))
    assert {tag for tag, _ in page.tags} <= {
        *["h2", "p", "pre", "code", "table", "thead", "tbody", "tr", "th", "td"]
    }
    assert page.text.count(forged) == 2 and "*a* | <b>" in page.text


def test_an_audits_pages_have_its_findings_and_say_where_its_report_is(project, site):
    project.commit({"packages/a/a.py": "one = 1\n"})
    risk = {"kind": "risk", "path": "packages/a/a.py"}
    found = [risk | {"line": 1, "text": "Odd.\nName it."}, risk | {"line": 9, "text": "Lost."}]
    said = {"summary": "Read.", "findings": found, "files_read": [], "files_modified": []}
    project.script({"*": [{"answer": said}]})
    assert handrail("audit", project.repo, "--agent", project.agent).code == 0
    [report] = project.home.glob("runs/*/quality_report.md")
    for page in (fetch(f"{site}run?run=last"), saved(project)):
        assert "a.py:1: Odd." in page.text and "Odd.<br" in page.html
        assert "a.py:9 (unverified): Lost." in page.text and str(report.parent) in page.text
