"""What the next attempt starts from: the rejected files under `mend`, their patch under `redo`."""

import pytest
from support.harness import handrail

LONG = "".join(f"line {number} of a long and mostly correct change\n" for number in range(500))
FIRST = {"write": {"long.txt": LONG, "a.txt": "wrong\n"}, "answer": {"summary": "Wrote it all."}}
MENDED = {"write": {"a.txt": "right\n"}}
STARTS_CLEAN = "test ! -e long.txt && grep -x old a.txt"


def run(project, calls, more="on_retry: mend", gates="", top=""):
    project.commit({"a.txt": "old\n"})
    contract = f"""
        {top}
        defaults: {{retries: {{logic: 2, backoff: 0}}}}
        steps:
          work:
            goal: Work
            tools: [read, write]
            done: [{gates}{{run: grep -x right a.txt}}]
            {more}
    """
    return project.run(contract, script={"work": calls})


def applied(project):
    assert handrail("apply", "last").code == 0
    return {path.name: path.read_text() for path in project.repo.glob("*.txt")}


def test_a_long_change_with_one_fault_is_not_written_again(project):
    look = f"git status --short > {project.folder}/status; git show HEAD:a.txt | grep -x old"
    ran = run(project, [FIRST, {"sh": look, **MENDED}])
    assert ran.code == 0, ran.err
    assert applied(project) == {"a.txt": "right\n", "long.txt": LONG}
    assert (project.folder / "status").read_text().split()[1::2] == ["a.txt", "long.txt"]
    [feedback] = project.calls()[1]["feedback"]
    assert "Wrote it all." in feedback["detail"] and "line 250" not in feedback["detail"]


def test_the_whole_change_is_gated_again(project):
    ran = run(
        project,
        [FIRST, {"write": {"a.txt": "right\n", "b.txt": "new\n"}}],
        gates="{max_files: 2}, ",
    )
    assert ran.code == 1 and ran.error.endswith("found=3")
    assert handrail("diff", "last").out == ""


def test_a_crash_while_mending_loses_only_that_calls_edits(project):
    crash = {"write": {"junk.txt": ""}, "exit": 1}
    assert run(project, [FIRST, crash, MENDED]).code == 0
    assert applied(project) == {"a.txt": "right\n", "long.txt": LONG}


def test_a_breach_of_the_role_is_rolled_back_with_all_that_it_built_on(project):
    breach = {"write": {"secret.key": "x"}}
    calls = [FIRST, breach, {"sh": f"{STARTS_CLEAN} && test ! -e secret.key", **MENDED}]
    ran = run(project, calls, "on_retry: mend\n            write: ['*.txt']")
    assert ran.code == 0, ran.err
    assert applied(project) == {"a.txt": "right\n"}


def test_a_wrong_list_of_files_does_not_cost_the_work(project):
    forgetful = {"write": {"long.txt": LONG, **MENDED["write"]}, "answer": {"files_modified": []}}
    ran = run(project, [forgetful, {"answer": {"files_modified": ["a.txt", "long.txt"]}}])
    assert (ran.code, len(project.calls())) == (0, 2)
    assert applied(project) == {"a.txt": "right\n", "long.txt": LONG}


@pytest.mark.parametrize("answer", [{}, {"files_modified": []}])
def test_a_breach_of_the_policy_is_rolled_back(project, answer):
    old_api = "from datetime import datetime\n\nnow = datetime.utcnow()\n"
    breach = {"write": {"long.txt": LONG, "a.txt": "right\n", "now.py": old_api}, "answer": answer}
    calls = [breach, {"sh": f"{STARTS_CLEAN} && test ! -e now.py", **MENDED}]
    ran = run(project, calls, top="policy: {deprecated: [python]}")
    assert (ran.code, len(project.calls())) == (0, 2), ran.err
    assert applied(project) == {"a.txt": "right\n"}


def test_under_redo_the_whole_rejected_patch_is_there_to_apply(project):
    reuse = f'{STARTS_CLEAN} && git apply "$HANDRAIL_SCRATCH/rejected.patch"'
    ran = run(project, [FIRST, {"sh": reuse, **MENDED}], more="")
    assert ran.code == 0, ran.err
    assert applied(project) == {"a.txt": "right\n", "long.txt": LONG}
    assert "Wrote it all." in project.calls()[1]["feedback"][0]["detail"]
