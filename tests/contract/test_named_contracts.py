"""A name means the same to `run`, under `uses` and in a scenario."""

import pytest
from support.harness import handrail

from handrail.api.client import load_to_run
from handrail.contract.loading import BUILT_IN_FOLDER
from handrail.contract.model import walk
from handrail.testing import scenario

SCENARIO = "contract: %s\nagent: claude\nscenarios: {one: {expect: {status: failed}}}\n"


def step_names(workflow):
    return [step.id for step in walk(workflow.steps)]


@pytest.fixture
def teams_fix(project):
    text = (BUILT_IN_FOLDER / "fix.yaml").read_text()
    lint = text.replace("\nsteps:\n", "\nsteps:\n  lint: {run: 'false'}\n")
    project.commit({".handrail/fix.yaml": lint})


def test_backlog_runs_the_teams_own_fix(project, teams_fix):
    ran = project.run("backlog", "-i", "tickets=[one]", "-i", "test=true")
    assert (ran.code, project.calls()) == (1, []) and "fix.lint" in ran.out


@pytest.mark.parametrize(("name", "is_own"), [("fix", True), ("fix@2", False)])
def test_a_scenario_tests_what_run_would_run(project, teams_fix, name, is_own):
    inputs = "inputs: {task: x, test: 'true'}\n"
    project.commit({"checks/a.test.yaml": SCENARIO % name + inputs})
    [one] = scenario.read(project.repo / "checks/a.test.yaml")
    assert ("lint" in step_names(one.workflow), str(one.workflow.id.version)) == (is_own, "2")


def test_a_teams_fix_may_wrap_the_built_in(project):
    wrapper = """steps: {inner: {uses: fix, with: {task: "'x'", test: "'true'"}}}"""
    project.commit({".handrail/fix.yaml": wrapper})
    assert "implement" in step_names(load_to_run("fix", {"repo": project.repo, "agent": "claude"}))


@pytest.mark.parametrize(
    "text", ["steps: {a: {uses: fix@1}}", SCENARIO % "fix@1"], ids=["uses", "scenario"]
)
def test_a_removed_version_points_to_the_changelog(project, text):
    (file := project.folder / "a.yaml").write_text(text)
    ran = handrail("check" if "steps" in text else "test", file)
    assert ran.code == 2 and "a.yaml:1" in ran.out + ran.err and "CHANGELOG.md" in ran.out + ran.err
