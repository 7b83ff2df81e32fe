"""The audit on the real Codex program, against a mock model."""

import re
import time

import pytest
from support.codex import answer, attempts, mock_codex

pytestmark = pytest.mark.real_cli


def found(*findings):
    return answer(summary="Read.", findings=findings, files_read=[], files_modified=[])


def command(project, codex, *args):
    env = codex.env | {"HANDRAIL_HOME": str(project.home)}
    return project.finish(project.spawn(*args, env=env), seconds=600)


def asked(codex):
    return [re.search(r'folder "packages/(\w+)"', prompt)[1] for prompt in codex.prompts]


def test_several_packages_with_a_tool_call_a_retry_and_a_timeout(audit, project):
    audit.packages("api", "db", "slow", "web")
    risk = {"kind": "risk", "text": "Bare numbers", "path": "packages/api/a.py", "line": 2}
    script = {
        "packages/api": [{"shell": "cat packages/*/a.py"}, found(risk)],
        "packages/db": attempts([{"status": 500}], [found("No index")]),
        "packages/slow": [{"hang": 600}],
        "packages/web": [found({"kind": "quick_win", "text": "Docs", "path": None, "line": None})],
    }
    with mock_codex(project.folder, script) as codex:
        ran = command(project, codex, *audit.arguments("--agent", "codex", "--timeout", "20s"))
        sent = [item for r in codex.mock.requests if r["body"] for item in r["body"]["input"]]
        assert sorted(asked(codex)) == ["api", "db", "db", "slow", "slow", "web"]
    assert ran.code == 0, ran.err
    [shown] = [item["output"] for item in sent if item.get("type") == "function_call_output"]
    assert str(shown).count("two = 2") == 1  # of four such files, it could read its own

    api, db, slow, web = audit.summary["results"]
    assert (audit.summary["agent"], audit.summary["failure_rate"]) == ("codex", 0.25)
    assert api["details"][0].pop("fingerprint")
    assert api["details"] == [risk | {"verified": True}]
    assert (db["findings"], db["attempts"]) == (["No index"], 2)
    assert (slow["status"], slow["error"]["code"]) == ("failed", "provider_timeout")
    assert web["findings"] == ["quick_win: Docs"]
    log = audit.read("agent_packages_api.log")
    for words in ("exec --json", "--output-schema", "You are the auditor", "cat packages/*/a.py"):
        assert words in log
    assert "result: tool_error: unavailable" in audit.read("agent_packages_db.log")
    assert "result: accepted" in audit.read("agent_packages_db_retry1.log")


def test_a_usage_limit_pauses_twenty_scopes_and_resume_calls_only_the_unfinished(audit, project):
    names = [f"p{number:02}" for number in range(20)]
    audit.packages(*names)
    limit = {"type": "usage_limit_reached", "resets_at": int(time.time()) + 3600}
    script = attempts([found()], [found()], [{"status": 429, "error": limit}], [found()])
    with mock_codex(project.folder, script) as codex:
        # With no retries, a block that spent one would fail its scope.
        flags = ("--agent", "codex", "--jobs", "1", "--retries", "0", "--json")
        ran = command(project, codex, *audit.arguments(*flags))
        assert (ran.code, ran.json["error"]["code"], asked(codex)) == (3, "quota", names[:3])
        assert (audit.summary["status"], audit.summary["failed"]) == ("paused", 0)
        assert "Not audited: 18" in audit.read("quality_report.md")

        ran = command(project, codex, "resume", "last", "--json")
        assert (ran.code, asked(codex)[3:]) == (0, names[2:])
    assert audit.summary["status"] == "succeeded"
    assert audit.statuses == ["success"] * 20
