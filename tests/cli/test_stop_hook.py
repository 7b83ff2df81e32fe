"""`prove --hook` and `init --hook`. test_stop_hook_real.py has them under the real programs."""

import io
import json
import time
from datetime import UTC, datetime

import pytest
from support.harness import handrail

FILES = {
    "value.txt": "1\n",
    "sub/other.txt": "",
    ".handrail/settings.yaml": "test: grep -q 2 value.txt || ! echo it is not two\n",
}


@pytest.fixture
def stop(project, monkeypatch):
    """From the event's fields to the hook's reply, or None."""
    project.commit(FILES)
    for name in ("CLAUDE_PROJECT_DIR", "HANDRAIL_RUN"):
        monkeypatch.delenv(name, raising=False)

    def send(data=None, flags=(), **fields):
        event = {"cwd": str(project.repo / "sub"), "session_id": "s", **fields}
        stdin = io.TextIOWrapper(io.BytesIO(data or json.dumps(event).encode()))
        monkeypatch.setattr("sys.stdin", stdin)
        ran = handrail("prove", "--hook", *flags)
        assert ran.code == 0, ran.err
        return ran.json if ran.out else None

    return send


def runs():
    return len(handrail("runs", "--json").json)


@pytest.mark.slow
def test_an_agent_is_sent_back_once_and_each_change_is_judged_once(project, stop):
    value = project.repo / "value.txt"
    value.write_text("3\n")
    reply = stop()
    assert reply["decision"] == "block" and "it is not two" in reply["reason"]
    assert stop(stop_hook_active=True) is stop() is None and runs() == 1
    value.write_text("44\n")
    assert stop(stop_hook_active=True).keys() == {"systemMessage"}
    value.write_text("222\n")
    assert stop() is None and runs() == 3


@pytest.mark.slow
def test_an_edit_to_the_docs_is_asked_for_no_test(project, stop):
    project.commit({"value.txt": "2\n"})
    (project.repo / "README.md").write_text("It is two.\n")
    assert stop() is None and runs() == 1


def test_it_is_silent_where_there_is_nothing_to_judge(project, stop, monkeypatch, tmp_path_factory):
    assert handrail("init", "--hook", "claude").code == 0
    assert stop() is stop(cwd=str(tmp_path_factory.mktemp("plain"))) is None
    (project.repo / "value.txt").write_text("3\n")
    assert stop(stop_hook_active=True) is None
    project.git("clone", "-q", ".", checkout := project.home / "workspaces" / "work")
    (checkout / "value.txt").write_text("3\n")
    assert stop(cwd=str(checkout)) is None
    monkeypatch.setenv("HANDRAIL_RUN", "abc")
    assert stop() is None and runs() == 0


@pytest.mark.slow
@pytest.mark.parametrize("branch", ["main", "work"])
def test_commits_count_if_they_were_made_since_the_conversation_began(
    project, stop, monkeypatch, branch
):
    def began(year):
        transcript = project.folder / "transcript.jsonl"
        transcript.write_text(f'{{}}\n{{"timestamp": "{year}-01-01T00:00:00.000Z"}}\n')
        return stop(transcript_path=str(transcript))

    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-06-01T00:00:00Z")
    project.git("commit", "-q", "--amend", "--no-edit")
    project.git("checkout", "-qB", branch)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2003-06-01T00:00:00Z")
    project.commit({"value.txt": "3\n"})
    assert began(2004) is None
    assert began(2002)["decision"] == "block"


@pytest.mark.slow
def test_the_project_is_judged_wherever_the_agent_went(project, stop, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.repo))
    project.git("worktree", "add", "-q", worktree := project.folder / "worktree")
    project.git("init", "-q", elsewhere := project.folder / "elsewhere")
    (worktree / "value.txt").write_text("3\n")
    assert stop(cwd=str(worktree / "sub"))["decision"] == "block"
    (project.repo / "value.txt").write_text("3\n")
    assert stop(cwd=str(elsewhere))["decision"] == "block"


@pytest.mark.slow
@pytest.mark.parametrize("act", ["edit", "delete", "commit"])
def test_edits_from_before_the_conversation_are_not_the_agents(project, stop, act):
    (project.repo / "value.txt").write_text("3\n")
    (project.repo / "sub/other.txt").unlink()
    time.sleep(1.1)  # a ctime cannot be set
    transcript = project.folder / "transcript.jsonl"
    transcript.write_text(json.dumps({"timestamp": datetime.now(UTC).isoformat()}))
    assert stop(transcript_path=str(transcript)) is None and runs() == 0
    if act == "commit":
        time.sleep(1.1)
        project.git("commit", "-qam", "Go on")
    elif act == "edit":
        (project.repo / "value.txt").write_text("4\n")
    else:
        (project.repo / "value.txt").unlink()
    assert stop(transcript_path=str(transcript))["decision"] == "block"


@pytest.mark.slow
def test_its_runs_are_not_last_and_no_proof_is_applied(project, stop):
    (value := project.repo / "value.txt").write_text("2\n")
    own = handrail("prove", "--repo", project.repo, "--json").json["run"]
    assert stop(flags=("--onto", "main", "--allow", "unproved")) is None and runs() == 2
    project.git("stash", "-q")
    ran = handrail("apply", "last", "--partial", "--repo", project.repo)
    assert ran.code == 2 and f"{own} only proved" in ran.err and value.read_text() == "1\n"


@pytest.mark.slow
def test_a_verifier_that_fails_is_no_fault_of_the_agents(project, stop):
    (project.repo / "value.txt").write_text("2\n")
    project.script({"verify": [{"answer": "no JSON"}]})
    asks = ("--challenge", "--task", "Two", "--agent", project.agent, "--allow", "unproved")
    reply = stop(flags=asks)
    assert reply.keys() == {"systemMessage"} and "no verdict" in reply["systemMessage"]
    assert project.calls("verify")


def test_with_no_verdict_the_agent_may_stop_and_the_user_is_told(project, stop):
    assert "cannot be read" in stop(b"{not JSON")["systemMessage"]
    project.commit({".handrail/settings.yaml": "{}\n"})
    (project.repo / "value.txt").write_text("3\n")
    reply = stop()
    assert reply.keys() == {"systemMessage"} and "test command" in reply["systemMessage"]


def test_init_keeps_what_is_there_and_adds_the_hook_once(project):
    theirs = {"env": {"NAME": "Zoë"}, "hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}}
    text = "\ufeff" + json.dumps(theirs, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    path = project.repo / ".claude/settings.json"
    path.parent.mkdir()
    path.write_bytes(text.encode())
    assert handrail("init", "--hook", "claude").code == 0
    written = path.read_bytes()
    assert written.startswith(text.encode().partition(b"say done")[0])
    ours = json.loads(written)
    assert ours["hooks"]["Stop"].pop()["hooks"][0]["command"] == "handrail prove --hook"
    assert ours == theirs and not (project.repo / "handrail.yaml").exists()

    path.write_bytes(edited := written.replace(b"prove --hook", b"prove --allow unproved --hook"))
    assert "already" in handrail("init", "--hook", "claude").out and path.read_bytes() == edited


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n// ours\n"a": 1}', "hooks.json:2:1"),
        (b'{"hooks": {}, "hooks": {}}', '"hooks" twice'),
        (b'{"hooks": {"Stop": {}}}', "`Stop` a list"),
        (b"[]", "a JSON object"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_init_leaves_alone_a_file_that_it_could_not_keep_whole(project, content, cause):
    path = project.repo / ".codex/hooks.json"
    path.parent.mkdir()
    path.write_bytes(content)
    ran = handrail("init", "--hook", "codex")
    assert ran.code == 2 and cause in ran.err and path.read_bytes() == content
