"""Taking a lane's result or a rejected attempt, and making branches."""

import os
import re
import shlex
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support.harness import COMMAND, handrail

from handrail.store.sqlite import SqliteStore

TICKETS = """
    types: {ticket: {id: string, task: string}}
    inputs: {tickets: {type: list(ticket), default: [
      {id: A-1, task: "Add a\\n\\nIt is $(missing)."},
      {id: B-2, task: Add b}, {id: C-3, task: Add c}
    ]}}
    steps:
      prepare: {run: echo ready > ready}
      each:
        for_each: inputs.tickets
        key: item.id
        merge: false
        steps:
          fix: {goal: Fix, tools: [read, write], retries: 0, done: [{run: "! grep -r bad ./*"}]}
"""
TWO_STEPS = """
    inputs: {task: {type: string, default: Make it good}}
    steps:
      prepare: {run: echo ready > ready}
      fix: {goal: Fix, tools: [read, write], retries: 1, done: [{run: grep good made}]}
"""


def writes(name, text):
    return {
        "sh": f"echo {text} > {name}",
        "answer": {"status": "success", "summary": f"Did {name}"},
    }


def applied(project, run="last"):
    with closing(SqliteStore(project.home)) as store:
        return store.applied(store.find(run).id)


@pytest.fixture
def tickets(project):
    project.commit({"kept": "kept\n"})
    texts = {"A-1": "a", "B-2": "bad", "C-3": "c"}
    script = {f"each[{key}].fix": [writes(key, text)] for key, text in texts.items()}
    return project.run(TICKETS, script=script).json["run"]


def test_a_branch_for_each_lane_that_succeeded_and_later_only_the_new_ones(project, tickets):
    assert "--branches PREFIX" in handrail("apply", tickets).err
    project.git("branch", "t/C-3")
    ran = handrail("apply", tickets, "--branches", "t")
    assert (ran.code, ran.out) == (1, "new     t/A-1  2 files\n")
    assert "t/C-3 already exists" in ran.err
    assert project.git("ls-tree", "--name-only", "t/A-1").split() == ["A-1", "kept", "ready"]
    assert project.git("log", "-1", "--format=%B", "t/A-1").strip().split("\n\n") == [
        "Add a",
        "It is $(missing).",
        "Did A-1",
        f"Handrail-Run: {tickets}\nHandrail-Lane: each[A-1]",
    ]

    project.git("branch", "-d", "t/C-3")
    added_to = project.git("commit-tree", "t/A-1^{tree}", "-p", "t/A-1", "-m", "Mine").strip()
    project.git("branch", "-f", "t/A-1", added_to)
    project.script({"each[B-2].fix": [writes("B-2", "b")]})
    assert handrail("retry", tickets).code == 0
    ran = handrail("apply", tickets, "--branches", "t/")
    assert [line.split()[0] for line in ran.out.splitlines()] == ["exists", "new", "new"]
    assert (ran.code, project.git("rev-parse", "t/A-1").strip()) == (0, added_to)
    assert applied(project) == {f"each[{k}]": f"the branch t/{k}" for k in ("A-1", "B-2", "C-3")}
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_the_manuals_loop_opens_one_pull_request_for_each_branch(project, tickets):
    page = (Path(__file__).parents[2] / "docs/reviewing.md").read_text("utf-8")
    (loop,) = re.findall(r"(?s)```sh\n(handrail apply .*?)```", page)
    remote, opened = project.folder / "origin.git", project.folder / "opened"
    project.git("init", "-q", "--bare", remote)
    project.git("remote", "add", "origin", remote)
    stand_ins = f"""
        handrail() {{ {shlex.join(COMMAND)} "$@"; }}
        gh() {{ echo "$4: $6" >> {opened}; cat > {project.folder}/"${{4#fix/}}.md"; }}
    """
    for _ in range(2):
        env = os.environ | {"RUN": tickets}
        subprocess.run(["sh", "-ec", stand_ins + loop], cwd=project.repo, env=env, check=True)
    assert opened.read_text().splitlines() == ["fix/A-1: Add a", "fix/C-3: Add c"]
    assert project.git("-C", remote, "branch").split() == ["fix/A-1", "fix/C-3"]
    body = (project.folder / "C-3.md").read_text()
    assert ("Did C" in body, "Did A" in body) == (True, False)


def test_nested_lanes_get_nested_branches(project):
    contract = """
        steps:
          outer:
            for_each: [a, b]
            merge: false
            steps:
              inner:
                for_each: [x]
                merge: false
                steps: {make: {run: touch made}}
    """
    project.commit({"kept": ""})
    assert project.run(contract).code == 0
    ran = handrail("apply", "last", "--branches", "t", "--message", "Mine")
    assert (ran.code, project.git("branch", "--list", "t/*").split()) == (0, ["t/a/x", "t/b/x"])
    assert project.git("log", "-1", "--format=%s", "t/b/x") == "Mine\n"


def test_one_lane_is_read_and_taken(project, tickets):
    stat = handrail("diff", tickets, "--lane", "C-3", "--stat").out
    assert [line.split()[0] for line in stat.splitlines()] == ["C-3", "ready", "2"]
    assert "+bad" in handrail("diff", tickets, "--lane", "B-2", "--step", "fix").out
    for refused, why in [
        (["--lane", "B-2"], "has not succeeded"),
        (["--lane", "D-4"], "has no lane"),
        (["--branches", "a..b"], "not a valid branch name"),
        (["--branches", "t", "--lane", "A-1"], "cannot stand beside --lane"),
        (["--lane", "A-1", "--message", "Hello"], "need --branch"),
    ]:
        ran = handrail("apply", tickets, *refused)
        assert (ran.code, why in ran.err) == (2, True), ran.err
    assert handrail("apply", tickets, "--lane", "each[C-3]").code == 0
    assert project.git("status", "--porcelain").split() == ["??", "C-3", "??", "ready"]


def test_a_rejected_attempt_is_read_and_taken(project):
    project.commit({"kept": "kept\n"})
    project.run(TWO_STEPS, script={"fix": [writes("made", "first"), writes("made", "second")]})
    own = handrail("diff", "last", "--step", "fix").out
    assert ("+second" in own, "ready" in own) == (True, False)
    assert "its last is attempt 2" in handrail("diff", "last", "--step", "fix", "--attempt", 3).err
    ran = handrail("apply", "last", "--step", "fix", "--attempt", 1)
    assert (ran.code, "was not accepted" in ran.err) == (0, True)
    assert [(project.repo / name).read_text() for name in ("made", "ready")] == [
        "first\n",
        "ready\n",
    ]
    assert handrail("apply", "last", "--step", "fix", "--branch", "b").code == 0
    assert project.git("log", "-1", "--format=%s", "b") == "Make it good (rejected)\n"


def test_uncommitted_files_are_named_or_taken_along(project):
    project.commit({"edited": "1\n", "removed": "1\n", "kept": "1\n"})
    subprocess.run("echo 2 > edited; rm removed; touch added", shell=True, cwd=project.repo)
    run = project.run(TWO_STEPS, script={"fix": [writes("made", "good")]}).json["run"]
    moved = project.repo = project.repo.rename(project.folder / "moved")
    assert "--repo" in handrail("apply", run).err
    ran = handrail("apply", run, "--repo", moved, "--branch", "without")
    assert "its branch lacks: added, edited, removed\n" in ran.err
    assert project.git("diff", "--name-only", "main", "without").split() == ["made", "ready"]
    flags = ("--branch", "with", "--include-uncommitted", "--message", "Mine")
    assert handrail("apply", run, "--repo", moved, *flags).err.endswith(
        "committed too:\n  added\n  edited\n  removed\n"
    )
    assert "commit lacks: added, edited, removed" in project.git("log", "-1", "without")
    assert project.git("diff", "--name-only", "without", "with").split() == [
        "added",
        "edited",
        "removed",
    ]
    assert project.git("log", "-1", "--format=%s", "with") == "Mine\n"
    assert applied(project, run) == {"": "the branch with"}


@pytest.mark.parametrize("step", ["each", "work"])
def test_a_step_that_has_no_attempt_with_files_names_the_one_that_has(project, step):
    project.run("steps:\n  each: {for_each: [a], steps: {work: {run: touch made}}}")
    ran = handrail("apply", "last", "--step", step)
    assert (ran.code, '"each[a].work"' in ran.err) == (2, True)


def test_a_new_file_that_git_ignores_is_named(project):
    project.commit({".gitignore": "*.sql\n__pycache__\n"})
    files = {"a.py": "A = 1\n", "db/2.sql": "-- new\n", "__pycache__/a.pyc": ""}
    project.run("steps:\n  a: {goal: Go, tools: [write]}\n", script={"a": [{"write": files}]})
    assert "Left out, since git ignores it: db/2.sql\n" in handrail("show", "last").out
