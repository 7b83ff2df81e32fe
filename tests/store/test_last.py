"""`last` never names a run of another repository."""

import shutil

import pytest
from support.harness import handrail

import handrail as library

EDIT = "steps:\n  edit: {run: echo changed > a}"


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize("where", ["other", "repo/nested"])
def test_last_is_this_repositorys_from_a_subfolder_too(project, monkeypatch, has_git, where):
    project.commit({"a": "a\n", "sub/b": "", ".gitignore": "nested\n"})
    if not has_git:
        shutil.rmtree(project.repo / ".git")
    other = shutil.copytree(project.repo, project.folder / "copy").rename(project.folder / where)
    mine = project.run(EDIT).json["run"]
    theirs = project.run(EDIT, "--repo", other).json["run"]

    monkeypatch.chdir(project.repo / "sub")
    assert library.show("last").run == mine
    assert f"to {project.repo}:" in handrail("apply", "last").out
    assert [(repo / "a").read_text() for repo in (project.repo, other)] == ["changed\n", "a\n"]
    monkeypatch.chdir(other)
    assert library.show("last").run == theirs


def test_a_folder_with_no_run_writes_to_another_only_if_that_is_named(project, monkeypatch):
    project.commit({"a": "a\n"})
    run = project.run(EDIT).json["run"]
    monkeypatch.chdir(project.folder)
    refused = handrail("apply", "last")
    assert (refused.code, run in refused.err, project.git("status", "--short")) == (2, True, "")
    assert f"branch b of {project.repo}:" in handrail("apply", run, "--branch", "b").out
    assert library.apply("last", repo=project.repo) == ["a"]
