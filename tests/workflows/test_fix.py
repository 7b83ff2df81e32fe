import pytest
from support.harness import handrail

PLAN = {"goal": "Write 2", "constraints": [], "artifacts": [], "done_criteria": []}
INPUTS = ("-i", "task=Make it 2", "-i", "test=grep -q 2 value.txt")


def verdict(word, notes="fine"):
    return {"answer": {"verdict": word, "notes": notes}}


def fix(project, implement, verify):
    project.commit({"value.txt": "1\n"})
    script = {"plan": [{"answer": {"work": PLAN}}], "implement": implement, "verify": verify}
    return project.run("fix", *INPUTS, "--apply", script=script)


@pytest.mark.slow
def test_a_revision_reaches_the_implementer_and_the_verifier_sees_the_whole_change(project):
    edits = [{"write": {"value.txt": "2\n"}}, {"write": {"note.txt": "why\n"}}]
    ran = fix(project, edits, [verdict("revise", "Say why"), verdict("approve")])
    assert ran.code == 0, ran.err
    assert "Say why" in str(project.calls("implement")[1]["feedback"])
    patch = project.calls("verify")[1]["artifacts"][0]
    assert "+2" in patch and "+why" in patch
    assert project.git("status", "--short") == " M value.txt\n?? note.txt\n"


@pytest.mark.slow
def test_a_change_that_is_never_approved_fails(project):
    ran = fix(project, [{"sh": "echo 2 >> value.txt"}], [verdict("revise")])
    assert (ran.code, ran.json["error"]["code"]) == (1, "loop_exhausted")
    assert project.git("status", "--short") == ""


def test_a_claim_of_success_with_no_change_fails(project):
    assert fix(project, [{}], [verdict("approve")]).code == 1
    assert project.calls("verify") == []


def test_a_blank_test_command_would_pass_anything_and_is_refused(project):
    ran = handrail(*project.run_arguments("fix", "-i", "task=x", "-i", "test= "))
    assert (ran.code, project.calls()) == (2, [])


def test_a_task_that_is_done_already_ends_after_one_attempt_with_the_reason(project):
    ran = fix(project, [{"answer": {"summary": "It is 2 elsewhere."}}], [verdict("approve")])
    assert (ran.code, len(project.calls("implement"))) == (1, 1)
    assert "It is 2 elsewhere." in handrail("runs", "--attention").out


def document(project, task, plan):
    project.commit({"value.txt": "1\n"})
    script = {
        "plan": [{"answer": {"work": PLAN} | plan}],
        "implement": [{"write": {"README.md": "A value.\n"}}],
        "verify": [verdict("approve")],
    }
    return project.run("fix", "-i", f"task={task}", "-i", "test=true", script=script)


@pytest.mark.slow
def test_a_prefix_claims_a_kind_and_no_agent_is_asked_for_a_failing_test(project):
    ran = document(project, "docs: write a README", {})
    assert (ran.code, ran.json["proof"]["verdict"], ran.json["proof"]["kind"]) == (
        0,
        "proved",
        "docs",
    )
    assert len(project.calls()) == 3 and "must fail" not in str(project.calls())
    assert "passes" in project.calls("plan")[0]["notes"][0]


@pytest.mark.slow
def test_a_kind_that_the_planner_finds_is_gated_as_that_and_waits_for_a_person(project):
    ran = document(project, "Write a README", {"kind": "docs"})
    assert (ran.code, len(project.calls("implement"))) == (3, 1)
    assert [doubt["kind"] for doubt in ran.json["proof"]["doubts"]] == ["kind"]
    assert handrail("answer", "last", "accept", "--json").json["proof"]["kind"] == "docs"
