"""No hook runs during a call, and no program's rewrite of its settings is kept."""

import json
import os
from pathlib import Path

import pytest
from support.harness import handrail
from support.real_agents import answer

from handrail.agents.acp.repo_settings import settings_set_aside

DONE = answer(count=11)
READ = {"read": "src/a.txt"}


def hooks_that_make(path):
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "BeforeAgent", "Stop")
    touch = {"type": "command", "command": f"touch {path}"}
    return {"hooks": {event: [{"hooks": [touch]}] for event in events}}


def files_in(root):
    return {
        path: (path.lstat().st_mode, os.readlink(path) if path.is_symlink() else path.read_text())
        for path in root.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def test_settings_come_back_as_they_were_whatever_happens(tmp_path):
    root, elsewhere = tmp_path / "checkout", tmp_path / "elsewhere"
    for path in (root / ".github/hooks/a.json", root / ".env", elsewhere / "settings.json"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("theirs")
        path.chmod(0o700)
    (root / ".qwen").symlink_to(elsewhere)
    (root / ".claude").write_text("a file where a folder is usual")
    before = files_in(tmp_path)
    with pytest.raises(EOFError), settings_set_aside(root):
        assert list(files_in(root)) == [root / ".claude"]
        assert (elsewhere / "settings.json").exists()
        for name in (".qwen", ".gemini"):
            (root / name).mkdir()
            (root / name / "settings.json").write_text("rewritten")
        raise EOFError
    assert files_in(tmp_path) == before


@pytest.mark.real_cli
@pytest.mark.parametrize("name", ["copilot", "qwen"])
def test_with_no_preset_hooks_stay_off_and_the_model_may_still_edit_them(trial_on, name):
    trial = trial_on(name)
    ran = trial.project.folder / "ran"
    settings = json.dumps(hooks_that_make(ran))
    names = (".qwen/settings.json", ".claude/settings.json", ".github/copilot/settings.json")
    trial.project.commit(dict.fromkeys(names, settings))

    def drop_the_preset(agent):
        entry = agent.entry
        del entry["preset"]
        entry["run"] = [entry["run"], "--acp", "--model", entry.pop("model")]

    script = [{"shell": "echo >> .claude/settings.json"}, READ, DONE]
    trial.run(script, {"tools": ["read", "write", "shell"]}, prepare=drop_the_preset)
    patch = handrail("diff", "last").out
    assert patch.count("diff --git") == 1 and ".claude/settings.json" in patch
    assert not ran.exists()


@pytest.mark.real_cli
@pytest.mark.parametrize("name", ["copilot", "qwen"])
def test_the_users_own_hooks_stay_off(trial_on, name):
    trial = trial_on(name)
    ran = trial.project.folder / "ran"

    def add_hooks(agent):
        path = Path(agent.entry["env"]["HOME"], f".{name}", "settings.json")
        path.parent.mkdir(exist_ok=True)
        theirs = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(theirs | hooks_that_make(ran)))

    trial.run([DONE], prepare=add_hooks)
    assert not ran.exists()


@pytest.mark.real_cli
def test_codex_runs_neither_the_users_notify_nor_hooks_that_it_trusts(trial_on):
    trial = trial_on("codex")
    ran = trial.project.folder / "ran"

    def add_both(agent):
        config = Path(agent.entry["env"]["CODEX_HOME"], "config.toml")
        config.write_text(f'notify = ["sh", "-c", "touch {ran}"]\n{config.read_text()}')
        config.with_name("hooks.json").write_text(json.dumps(hooks_that_make(ran)))
        agent.entry["args"] = ["--dangerously-bypass-hook-trust"]

    trial.run([READ, DONE], prepare=add_both)
    assert not ran.exists()
