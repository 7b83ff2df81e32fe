"""A nearly right attempt is finished by hand, under the same gates."""

import pytest
from support.harness import handrail

import handrail as library

CONTRACT = """
    steps:
      write:
        goal: Write
        tools: [read, write]
        protect: [/rules]
        output: {title: string}
        done: [{run: grep -qx right essay}]
        retries: 0
      check: {goal: "Check {{ steps.write.output.title }}"}
"""


@pytest.fixture
def rejected(project):
    project.commit({"rules": "Be right\n"})
    script = {"write": [{"write": {"essay": "rihgt\n"}, "answer": {"title": "Cats"}}]}
    assert project.run(CONTRACT, script=script).code == 1
    return handrail("diff", "last", "--step", "write", "--attempt", "1").out


def retry(project, patch):
    (project.folder / "mine.patch").write_bytes(patch.encode())
    return handrail("retry", "last", "--patch", project.folder / "mine.patch", "--json")


@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        str.rstrip,
        lambda text: text + "\n  \n",
    ],
    ids=["clean", "BOM", "CRLF", "no last newline", "blank lines at the end"],
)
@pytest.mark.slow
def test_it_is_the_next_attempt_and_the_run_goes_on(project, rejected, saved):
    assert retry(project, saved(rejected.replace("rihgt", "right"))).code == 0
    assert [call["goal"] for call in project.calls()] == ["Write", "Check Cats"]
    assert library.apply("last") == ["essay"]
    assert (project.repo / "essay").read_text() == "right\n"


def test_one_that_fails_a_gate_or_the_role_is_refused_and_buys_no_call(project, rejected):
    assert retry(project, rejected).json["error"]["code"] == "gate_failed"
    bends_the_rules = (
        "diff --git a/rules b/rules\n--- a/rules\n+++ b/rules\n@@ -1 +1 @@\n-Be right\n+Be wrong\n"
    )
    ran = retry(project, rejected.replace("rihgt", "right") + bends_the_rules)
    assert (ran.json["error"]["code"], len(project.calls())) == ("role_violation", 1)


@pytest.mark.parametrize(
    "text", ["", "no patch\n", "--- a/gone\n+++ b/gone\n@@ -1 +1 @@\n-a\n+b\n"]
)
def test_what_does_not_apply_is_named_and_changes_nothing(project, rejected, text):
    before = project.events()
    ran = retry(project, text)
    assert ran.code == 2 and "mine.patch" in ran.err
    assert project.events() == before
