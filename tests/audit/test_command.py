"""The flags of `handrail audit`, and what its agents are given."""

import json
import os
import pty
import re
import shutil
from pathlib import Path

import pytest
from support.harness import handrail

CRASH = [{"exit": 7, "sh": "echo it broke"}]


def test_list_prints_the_scopes_and_starts_nothing(audit, project):
    audit.packages("b", "a")
    listed = audit("--list")
    assert listed.out == "packages/a\npackages/b\n"
    assert re.search(r"packages/a +1 +1 kB", listed.err) and "2 of 2 source files" in listed.err
    assert audit("--list", "--json", "--scope", "*/b", "--scope", ".").json == [".", "packages/b"]
    assert (project.calls(), list(project.home.iterdir()), audit.out.exists()) == ([], [], False)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--jobs 0", "--jobs"),
        ("--retries -1", "--retries"),
        ("--timeout soon", "--timeout"),
        ("--timeout 0s", "--timeout"),
        ("--max-failure-rate 25", "--max-failure-rate"),
        ("--max-failure-rate nan", "--max-failure-rate"),
        ("--format sarif,pdf", '"pdf"'),
        ("--scope nowhere", "matches no folder"),
        ("--task=", "--task"),
        ("--agent static --task Why", "needs a model"),
        ("--agent codex,static --task Why", "needs a model"),
        ("--agent static:x --task Why", "needs a model"),
        ("--agent static --verify", "--verify needs a model"),
        ("--verify-agent static", "--verify needs a model"),
        ("--fail-on new", "needs --baseline"),
        ("--baseline nowhere.json", "--baseline nowhere.json: No such file"),
        ("--baseline /dev/null", "/dev/null:1: not JSON"),
        ("--since nowhere", "--since: 'nowhere' is not a commit"),
        ("--from nowhere", "'nowhere' is not a commit"),
        ("--exclude=", "--exclude"),
        ("--agent codx", "codex"),
        ("--out /dev/null/reports", "--out"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_runs(audit, project, flags, words):
    audit.packages("a")
    ran = audit(*flags.split())
    assert (ran.code, project.calls()) == (2, [])
    assert words in ran.err


def test_no_scope_is_not_a_pass(audit, project):
    project.commit({"notes.txt": ""})
    ran = audit()
    assert ran.code == 2 and "nothing to audit" in ran.err


def test_by_default_no_model_audits_a_plain_folder_into_the_runs_own(project):
    slip = "def f():\n    try:\n        g()\n    except:\n        pass\n"
    project.commit({"app/a.py": slip})
    shutil.rmtree(project.repo / ".git")
    ran = handrail("audit", project.repo)
    assert ran.code == 0, ran.err
    report = Path(ran.out.rpartition("Report: ")[2].strip())
    assert project.home in report.parents
    assert "`app/a.py:4`: This handler discards every error" in report.read_text()
    for text in (ran.out, report.read_text()):
        assert "No model was used" in text and "--agent codex" in text
    assert [path.name for path in project.repo.iterdir()] == ["app"]


def test_non_ascii_members_are_audited_in_an_ascii_locale(audit, project):
    manifests = {"package.json": '{"workspaces": ["é"]}', "go.work": "use ./é"}
    project.commit(manifests | {"é/package.json": "", "é/go.mod": "", "é/ü.py": "import os\n"})
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    ran = project.finish(project.spawn(*audit.arguments("--agent", "static"), env=env))
    assert ran.code == 0, ran.err
    (result,) = audit.summary["results"]
    assert [(found["path"], found["verified"]) for found in result["details"]] == [("é/ü.py", True)]


def test_the_agent_may_come_from_the_environment_and_the_task_replaces_the_question(
    audit, project, monkeypatch
):
    audit.packages("a")
    audit.script()
    monkeypatch.setenv("HANDRAIL_AGENT", project.agent)
    assert "No model" not in handrail("audit", project.repo).out
    assert handrail("audit", project.repo, "--task", "Find {{ races }}").code == 0
    usual, asked = (call["goal"] for call in project.calls())
    assert "three greatest maintainability risks and three quick wins" in usual
    assert "Find {{ races }}" in asked and "maintainability" not in asked


def test_an_agent_gets_its_own_folder_and_is_told_of_the_scopes_inside_it(audit, project):
    project.commit({f"{name}/x.py": "" for name in (".", "a", "a/in", "a-b", "[a]")})
    for installed in ("a/node_modules", "site-packages"):
        (project.repo / installed).mkdir()
        (project.repo / installed / "x.py").touch()
    seen = project.folder / "seen"
    look = f'set -f; echo "$ITEM:" $(find . -name x.py | LC_ALL=C sort) >> {seen}'
    project.script({"*": [audit.says() | {"sh": look}]})
    assert handrail(*audit.arguments("--scope", "**")).code == 0
    assert {call["item"]: call["input"]["scopes"] for call in project.calls()} == {
        ".": ["[a]", "a", "a-b", "a/in"],
        "[a]": [],
        "a": ["a/in"],
        "a-b": [],
        "a/in": [],
    }
    assert set(seen.read_text().splitlines()) == {
        ".: ./x.py",
        "[a]: ./[a]/x.py",
        "a: ./a/x.py",
        "a-b: ./a-b/x.py",
        "a/in: ./a/in/x.py",
    }


@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--max-failure-rate", "0.24"), 1)])
def test_it_fails_only_when_the_rate_is_exceeded(audit, project, flags, code):
    audit.packages(*"abcd")
    assert audit("--retries", "0", *flags, a=CRASH).code == code
    assert audit.statuses == ["failed", "success", "success", "success"]
    assert len(project.calls()) == 4


def test_fail_fast_starts_no_more_once_failure_is_certain(audit, project):
    audit.packages(*"abcd")
    assert audit("--fail-fast", "--jobs", "1", "--retries", "0", a=CRASH, b=CRASH).code == 1
    assert [call["item"] for call in project.calls()] == ["packages/a", "packages/b"]
    assert audit.statuses == ["failed", "failed", "cancelled", "cancelled"]
    assert "packages/d" in audit.read("quality_report.md").partition("## Not audited")[2]


def test_jobs_is_how_many_run_at_once(audit, project):
    audit.packages(*"abcd")
    log = project.folder / "log"
    meet = f"echo in >> {log}; until [ $(grep -c in {log}) -ge 2 ]; do sleep 0.02; done"
    call = [audit.says() | {"sh": f"{meet}; echo out >> {log}"}]
    assert audit("--jobs", "2", "--timeout", "60s", **dict.fromkeys("abcd", call)).code == 0
    marks = log.read_text().split()
    assert max(2 * marks[:n].count("in") - n for n in range(len(marks))) == 2


def test_a_missing_agent_pauses_the_audit_and_fails_no_scope(audit):
    audit.packages("a")
    assert audit("--agent", "command:no-such-program", "--max-failure-rate", "1").code == 3
    assert (audit.summary["failed"], audit.summary["error"]["code"]) == (0, "missing_program")


def test_a_timeout_fails_its_scope(audit):
    audit.packages("a")
    assert audit("--timeout", "0.2s", "--retries", "0", a=[{"sh": "sleep 600"}]).code == 1
    assert audit.summary["results"][0]["error"]["code"] == "provider_timeout"


def test_each_of_the_five_fields_is_required_and_no_file_may_be_claimed(audit, project):
    whole = {"status": "success", **audit.says()["answer"]}
    answers = {name: {k: v for k, v in whole.items() if k != name} for name in whole}
    answers["claim"] = whole | {"files_modified": ["packages/claim/a.py"]}
    audit.packages(*answers)
    calls = {name: [{"answer": json.dumps(answer)}] for name, answer in answers.items()}
    assert audit("--retries", "0", **calls).code == 1
    errors = {r["scope"].split("/")[1]: r["error"]["message"] for r in audit.summary["results"]}
    assert "files_modified_mismatch" in errors.pop("claim")
    assert errors == {name: f"validation_error: missing_field={name}" for name in whole}


def test_a_key_joins_the_first_audit(audit, project):
    audit.packages("a")
    first, second = (audit("--key", "nightly", "--json").json["run"] for _ in range(2))
    assert (first, len(project.calls()), audit.statuses) == (second, 1, ["success"])


@pytest.mark.slow
def test_progress_is_plain_lines_in_ci_and_a_live_count_on_a_terminal(audit, project):
    audit.packages("a", "b", "c")
    flags = ("--retries", "0", "--max-failure-rate", "1")
    plain = audit(*flags, a=CRASH).err
    assert "each[packages/a]: failed: tool_error: crashed exit=7\n" in plain
    assert not {"\r", "\x1b"} & set(plain)

    audit.script(a=CRASH, b=[{"sh": "sleep 600"}])
    ours, theirs = pty.openpty()
    project.spawn(*audit.arguments(*flags), stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        shown = b""
        while not re.search(rb"\r\x1b\[K1/3 done, 1 running, 0 retrying, 1 failed, \d", shown):
            shown += terminal.read(4096)
            assert len(shown) < 50_000


def every_byte(root):
    return {
        path: (path.lstat().st_mode, path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


def test_an_agent_that_edits_deletes_stashes_and_commits_changes_no_byte_of_the_users(
    audit, project, monkeypatch
):
    audit.packages("a", "b")
    project.commit({".gitignore": "*.env\n", "packages/a/gone.py": "", "packages/b/gone.py": ""})
    mine = project.repo / "packages/a/a.py"
    mine.write_text("stashed\n")
    project.git("stash", "-q")
    mine.write_text("staged\n")
    project.git("add", "-A")
    mine.write_text("unstaged\n")
    for name in ("packages/b/untracked.py", "ignored.env"):
        (project.repo / name).write_text("mine\n")
    # As in a git hook, where these name the user's repository.
    monkeypatch.setenv("GIT_DIR", os.fspath(project.repo / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", os.fspath(project.repo / ".git/index"))
    havoc = """set -e; git config user.name Agent; git config user.email agent@example.invalid
        echo stashed >> $ITEM/a.py; git stash -q; git stash clear; git checkout -qb mine
        echo edited >> $ITEM/a.py; rm $ITEM/gone.py; git commit -qam Edit; git tag done"""
    before = every_byte(project.repo)
    call = [audit.says() | {"sh": havoc}]
    assert audit(a=call, b=call).code == 1
    assert every_byte(project.repo) == before
    for result in audit.summary["results"]:
        assert (result["error"]["code"], result["exit_code"]) == ("role_violation", 0)
        assert result["files_modified"] == [f"{result['scope']}/{n}.py" for n in ("a", "gone")]
