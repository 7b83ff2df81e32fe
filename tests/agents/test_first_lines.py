"""Before its first call, a run says whose login it will use, and what is too old."""

import os
import shutil
from unittest import mock

import pytest
from support.harness import handrail
from support.real_agents import bare_environment

from handrail.agents import programs


@pytest.fixture
def stand_in(project, monkeypatch):
    """Puts a program on PATH that gives a version. An agent's other calls only leave a file."""
    project.commit({"a.py": "one = 1\n"})
    monkeypatch.chdir(project.repo)
    monkeypatch.setattr(programs, "_versions", {})

    def write(name, version, otherwise=f"touch {project.folder}/called"):
        path = project.folder / "programs" / name
        path.unlink(missing_ok=True)
        path.write_text(f"#!/bin/sh\ncase $1 in --version) echo {version};; *) {otherwise};; esac")
        path.chmod(0o755)

    env = bare_environment(project.folder) | {"HANDRAIL_HOME": str(project.home)}
    with mock.patch.dict(os.environ, env, clear=True):
        yield write


def run(project, agents):
    step = f"{{goal: Work, agent: {agents}, retries: 0}}"
    return handrail("run", project.contract(f"steps: {{work: {step}}}"))


def test_the_login_and_model_come_first_with_no_secret(project, stand_in):
    stand_in("claude", "2.1.358")
    os.environ.update(ANTHROPIC_API_KEY="hunter2", ANTHROPIC_MODEL="haiku")
    said = "claude uses the key in ANTHROPIC_API_KEY, and the model haiku"
    for ran in (run(project, "claude"), handrail("audit", "--agent", "claude")):
        assert said in ran.err.partition("attempt 1")[0] and "hunter2" not in ran.err + ran.out


def test_an_agent_that_is_too_old_is_never_called(project, stand_in):
    stand_in("claude", "2.0.9")
    for ran in (run(project, "claude"), handrail("audit", "--agent", "claude")):
        assert ran.code == 2 and "claude 2.0.9 is too old: Handrail needs 2.1.0" in ran.err
    assert not (project.folder / "called").exists() and handrail("runs", "--json").json == []


def test_it_is_only_a_warning_where_another_agent_can_stand_in(project, stand_in):
    stand_in("codex", "0.144.9")
    ran = run(project, f"[codex, '{project.agent}']")
    assert ran.code == 0 and "warning: codex 0.144.9 is too old" in ran.err
    assert not (project.folder / "called").exists()


def test_a_git_that_is_too_old_stops_the_run(project, stand_in):
    stand_in("git", "git version 2.34.1", f'exec {os.path.realpath(shutil.which("git"))} "$@"')
    ran = run(project, f"'{project.agent}'")
    assert ran.code == 2 and "git 2.34.1 is too old" in ran.err and not project.calls()
