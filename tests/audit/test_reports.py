"""quality_report.md, summary.json and the logs, whatever becomes of the run."""

import json
import signal

import pytest
from support.harness import handrail, wait_for


def risk(path, line, text="Tangled"):
    return {"kind": "risk", "text": text, "path": path, "line": line}


@pytest.mark.slow
def test_every_field_of_a_success_a_partial_answer_and_a_failure(audit, project):
    audit.packages("api", "db", "web")
    found = audit.says("Few tests", risk("packages/api/a.py", 2), files_read=["packages/api/a.py"])
    ran = audit(
        "--json",
        api=[{"answer": "not JSON"}, found],
        db=[{"exit": 7, "sh": "echo it broke", "answer": "half"}],
        web=[audit.says(status="partial", summary="Ran out of time.", files_read=["a.py"])],
    )
    summary = audit.summary
    api, db, web = summary.pop("results")
    assert ran.code == 1
    assert summary.pop("error")["message"] == ran.error
    assert summary == {
        "run": ran.json["run"],
        "status": "failed",
        "agent": project.agent,
        "total": 3,
        "failed": 1,
        "failure_rate": 1 / 3,
        "threshold": 0.25,
        "coverage": {"files": 3, "audited": 2, "left_out": {"unanswered": 1}},
        "left_out_at": {"unanswered": ["packages/db"]},
        "baseline": None,
        "fail_on": None,
    }
    assert api.keys() == db.keys() == web.keys()
    assert api.pop("runtime_ms") > 0
    assert api["details"][0].pop("fingerprint") != api.pop("remarks")[0]["fingerprint"]
    assert api == {
        "scope": "packages/api",
        "status": "success",
        "summary": "Read.",
        "findings": ["Few tests", "risk: Tangled (packages/api/a.py:2)"],
        "details": [risk("packages/api/a.py", 2) | {"verified": True}],
        "files_read": ["packages/api/a.py"],
        "files_modified": [],
        "exit_code": 0,
        "attempts": 2,
        "logs": ["agent_packages_api.log", "agent_packages_api_retry1.log"],
        "error": None,
        "refuted": [],
        "verifier_error": None,
        "unlisted": [],
    }
    assert (db["status"], db["exit_code"], db["attempts"], db["findings"]) == ("failed", 7, 2, [])
    assert db["error"]["message"] == db["summary"] == "tool_error: crashed exit=7"
    assert (web["status"], web["error"]) == ("partial", None)

    head, findings, failures = audit.read("quality_report.md").split("\n## ")
    assert "Total agents: 3" in head and "Failed agents: 1" in head
    assert findings.startswith("Findings") and failures.startswith("Failures")
    assert "- Few tests\n- **Risk** at `packages/api/a.py:2`: Tangled" in findings
    assert "### packages/web (partial)\n\nRan out of time." in findings
    for words in ("### packages/db", "it broke", "`agent_packages_db_retry1.log`"):
        assert words in failures

    facts, *parts = audit.read("agent_packages_db_retry1.log").split("\n===== ")
    command, prompt, stdout, stderr = (part.partition(" =====\n")[2].strip() for part in parts)
    assert "attempt: 2" in facts and "runtime_ms: " in facts and "exit_code: 7" in facts
    assert "scripted_agent.py" in command
    assert json.loads(prompt) == project.calls("each[packages/db].audit")[1]
    assert (stdout, stderr) == ("half", "it broke")


def test_a_citation_is_checked_against_the_files_that_were_audited(audit, project):
    audit.packages("a", "b")
    cited = {
        ("packages/a/a.py", 2): True,
        ("a.py", 1): True,
        ("./packages/b/a.py", None): True,
        ("packages/a/", None): True,
        ("packages/a/a.py", 3): False,
        ("packages/a/a.py", 0): False,
        ("packages/a/b.py", 1): False,
        ("packages/a", 1): False,
        ("../script.json", 1): False,
        (str(project.folder / "script.json"), 1): False,
        (None, 1): False,
        (None, None): None,
    }
    audit(a=[audit.says(*(risk(*place) for place in cited))])
    (project.repo / "packages/a/a.py").unlink()
    assert handrail("resume", "last").code == 0
    [result, _] = audit.summary["results"]
    assert [finding["verified"] for finding in result["details"]] == list(cited.values())
    assert result["details"][1]["path"] == "packages/a/a.py"
    lines = [line for line in audit.read("quality_report.md").splitlines() if "Tangled" in line]
    for shown in (lines, result["findings"]):
        assert ["unverified" in line for line in shown] == [v is False for v in cited.values()]


def test_an_absolute_path_into_the_checkout_is_cited_from_the_root(audit):
    audit.packages("a")
    answer = {"status": "success", **audit.says(risk("HERE/packages/a/a.py", 2))["answer"]}
    agent = f"""command:echo '{json.dumps(answer)}' | sed "s|HERE|$PWD|" """
    assert audit("--agent", agent).code == 0
    assert audit.summary["results"][0]["findings"] == ["risk: Tangled (packages/a/a.py:2)"]


@pytest.mark.slow
def test_scopes_whose_names_collide_get_a_log_each(audit, project):
    scopes = [".", "root", "a/b", "a_b", "A_B", "a b", "a_b_retry1", "x" * 250, "x" * 251]
    project.commit({f"{scope}/a.py": "" for scope in scopes})
    project.script({"*": [{}, audit.says()]})
    assert handrail(*audit.arguments(*(f"--scope={scope}" for scope in scopes))).code == 0
    logs = [(name, r["scope"]) for r in audit.summary["results"] for name in r["logs"]]
    assert len({name.casefold() for name, _ in logs}) == 2 * len(scopes)
    for name, scope in logs:
        assert audit.read(name).startswith(f"scope: {scope}\n")


def test_an_interrupted_audit_reports_and_resumes_into_the_same_folder(audit, project):
    audit.packages("a", "b")
    audit.script(b=[{"sh": "sleep 600"}, audit.says("Late")])
    flags = ("--agent", project.agent, "--jobs", "1", "--out", "reports", "--format", "junit")
    process = project.spawn("audit", project.repo, *flags, cwd=project.folder)
    wait_for(lambda: len(project.calls()) == 2)
    process.send_signal(signal.SIGTERM)
    assert project.finish(process).code == 130
    assert (audit.summary["status"], audit.summary["failed"]) == ("interrupted", 0)
    assert audit.statuses[0] == "success" != audit.statuses[1]
    assert "Not audited: 1" in audit.read("quality_report.md")

    assert handrail("resume", "last").code == 0
    assert [call["item"][-1] for call in project.calls()] == ["a", "b", "b"]
    assert "Late" in audit.read("quality_report.md") and "Late" in audit.read("quality_report.xml")


def test_reports_follow_a_question_a_cancel_and_a_retry(audit):
    audit.packages("a")
    asks = {"answer": {"status": "needs_input", "clarification_request": {"question": "Which?"}}}
    assert audit("--no-input", a=[asks, audit.says()]).code == 3
    assert (audit.summary["status"], audit.statuses) == ("needs_input", ["needs_input"])
    assert handrail("cancel", "last").code == 1
    assert (audit.summary["status"], audit.statuses) == ("cancelled", ["cancelled"])
    assert handrail("retry", "last").code == 0
    assert (audit.summary["status"], audit.statuses) == ("succeeded", ["success"])


def test_retry_calls_only_the_scopes_that_failed(audit, project):
    audit.packages("a", "b")
    flags = ("--retries", "0", "--max-failure-rate", "0.5")
    assert audit(*flags, a=[{}, audit.says()]).code == 0
    assert handrail("retry", "last").code == 0
    assert (audit.statuses, len(project.calls())) == (["success", "success"], 3)


def test_a_missing_agent_pauses_with_a_report_that_says_why(audit):
    audit.packages("a")
    assert audit("--agent", "python:no_such_agent:call").code == 3
    assert (audit.summary["status"], audit.summary["failed"]) == ("paused", 0)
    assert "no_such_agent" in audit.summary["error"]["message"]
    assert "\n- Hint: " in (report := audit.read("quality_report.md"))
    assert "handrail resume" in report


def test_a_second_audit_removes_only_what_the_first_wrote(audit):
    audit.packages("a", "b")
    audit("--format", "sarif")
    (audit.out / "agent_mine.log").touch()
    audit("--scope", "packages/a")
    assert sorted(path.name for path in audit.out.iterdir()) == [
        "agent_mine.log",
        "agent_packages_a.log",
        "quality_report.md",
        "summary.json",
    ]


def test_a_new_folder_in_the_repository_is_kept_out_of_git(audit, project):
    audit.packages("a")
    audit.out = project.repo / "packages/reports"
    assert (audit().code, project.git("status", "--short")) == (0, "")
    assert audit("--list").out == "packages/a\n"


def test_reports_that_cannot_be_written_fail_the_command_and_lose_nothing(audit, project):
    audit.packages("a")
    (audit.out / "summary.json").mkdir(parents=True)
    ran = audit()
    assert ran.code == 1 and "handrail resume" in ran.err
    (audit.out / "summary.json").rmdir()
    assert handrail("resume", "last").code == 0
    assert (audit.statuses, len(project.calls())) == (["success"], 1)
