import json
import os
import sys
from unittest import mock

import pytest
from support.harness import handrail
from support.real_agents import bare_environment, installed


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only folder on PATH. It holds no agent but those that a test puts there."""
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, bare_environment(tmp_path), clear=True):
        yield tmp_path / "programs"


@pytest.fixture
def stand_in(programs, monkeypatch):
    monkeypatch.setitem(sys.modules, "codex_cli_bin", None)
    (programs / "bwrap").unlink(missing_ok=True)

    def write(name, script):
        (programs / name).write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        (programs / name).chmod(0o755)

    return write


def checks(code):
    ran = handrail("doctor", "--json")
    report = ran.json
    assert (ran.code, report["ok"]) == (code, code == 0)
    return {check["name"]: check for check in report["checks"]}


def test_a_missing_agent_is_no_fault_but_missing_git_is(stand_in, programs):
    found = checks(0)
    assert (found["git"]["status"], found["codex"]["status"]) == ("ok", "missing")
    assert found["claude"]["fix"] == "npm install -g @anthropic-ai/claude-code"
    (programs / "git").unlink()
    assert checks(1)["git"]["status"] == "missing"


def test_what_is_broken_is_shown_as_text_with_its_fix(stand_in):
    stand_in("codex", '[ "$1" = --version ] && echo codex 1.2.3 || { echo denied >&2; exit 1; }')
    stand_in("claude", r"printf 'bad\033[2J' >&2; exit 1")
    ran = handrail("doctor")
    shown = ran.out
    assert ran.code == 1
    assert "codex      broken   1.2.3       sandbox fails\n  denied\n  fix: allow" in shown
    assert "claude     broken\n  bad\\x1b[2J\n" in shown


@pytest.mark.parametrize(
    ("name", "says", "oldest"),
    [("git", "git version 2.34.1", "2.38"), ("codex", "codex-cli 0.144.9", "0.145.0")],
)
def test_a_program_that_is_too_old_is_broken(stand_in, programs, name, says, oldest):
    (programs / name).unlink(missing_ok=True)
    stand_in(name, f"echo {says}")
    check = checks(1)[name]
    assert (check["status"], check["version"]) == ("broken", says.split()[-1])
    assert f"needs {oldest} or later" in check["problem"]


def test_each_agents_login_and_model_are_shown_but_no_secret(stand_in, monkeypatch):
    stand_in("claude", "echo '2.1.358 (Claude Code)'")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hunter2")
    monkeypatch.setenv("ANTHROPIC_MODEL", "haiku")
    shown = handrail("doctor").out
    assert "uses the key in ANTHROPIC_API_KEY, and the model haiku" in shown
    assert "hunter2" not in shown + json.dumps(checks(0))


@pytest.mark.parametrize(("extra", "module"), [("api", "mcp"), ("prices", "genai_prices")])
def test_a_missing_extra_names_its_install_command(stand_in, monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert checks(0)[extra]["fix"].endswith(f'pip install ".[{extra}]"')


@pytest.mark.real_cli
def test_the_real_programs(programs):
    for name in ("claude", "gemini", "opencode", "copilot", "qwen"):
        (programs / name).symlink_to(installed(name))
    found = checks(0)
    assert all(check["status"] == "ok" and check["version"] for check in found.values())
    assert found["claude"]["version"] == "2.1.358"
    assert found["codex"]["sandbox"] is found["bubblewrap"]["sandbox"] is True
