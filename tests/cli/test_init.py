"""`init`, and `doctor`'s trial of the test command."""

import pytest
from support.harness import handrail

from handrail.cli.command_guesses import guesses
from handrail.cli.trial import try_tests
from handrail.contract.loading import built_in
from handrail.contract.settings import repo_settings

NODE = '\ufeff{"scripts": {"test": "vitest"},\r\n "devDependencies": {"vitest": "3"}}'
PYTEST = "[tool.pytest.ini_options]"


@pytest.mark.parametrize(
    ("files", "test"),
    [
        ({"pyproject.toml": PYTEST, "package.json": NODE, "Makefile": "test:"}, "pytest"),
        ({"pyproject.toml": PYTEST, "uv.lock": ""}, "uv run pytest"),
        ({"tests/test_a.py": "class A(TestCase): ..."}, "python3 -m unittest discover -s tests"),
        ({"manage.py": ""}, "python3 manage.py test"),
        ({"package.json": NODE, "test/test_build.py": ""}, "npm test"),
        ({"package.json": NODE, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": '{"workspaces": ["a"]}'}, "npm test --workspaces --if-present"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, None),
        ({"package.json": "[", "Makefile": "check: a\ntest := 1\n"}, "make check"),
        ({"package.json": '{"scripts": null}', "go.mod": ""}, "go test ./..."),
        ({"Cargo.toml": ""}, "cargo test --workspace"),
    ],
)
def test_the_test_command_is_guessed_from_the_files(tmp_path, files, test):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    assert next((guess.test for guess in guesses(tmp_path)), None) == test


@pytest.mark.slow
def test_what_init_writes_runs_with_the_guessed_command(project, monkeypatch):
    project.commit({"Makefile": "check:\n\tgrep -q hi a\n"})
    monkeypatch.chdir(project.repo)
    assert "`make check`, from Makefile" in handrail("init").out
    script = {"change": [{"write": {"a": "no"}}, {"write": {"a": "hi"}}]}
    assert project.run("handrail.yaml", "-i", "task=x", script=script).code == 0
    assert len(project.calls()) == 2 and handrail("test").code == 0


def test_dependencies_that_are_not_installed_get_a_setup(project):
    project.commit({"package.json": NODE, "package-lock.json": "{}"})
    assert handrail("init", "--repo", project.repo).code == 0
    assert repo_settings(project.repo).workspace.setup == ["npm ci"]


def test_a_built_in_is_copied_and_nothing_is_overwritten(project):
    project.commit({".handrail/settings.yaml": "test: mine"})
    assert handrail("init", "--from", "../fix", "--repo", project.repo).code == 2
    assert handrail("init", "--from", "fix", "--repo", project.repo).code == 0
    copy = project.repo / ".handrail/fix.yaml"
    assert copy.read_text() == built_in("fix").read_text()
    assert handrail("check", copy).code == 0
    copy.write_text("edited")
    assert handrail("init", "--from", "fix", "--repo", project.repo).code == 2
    assert (copy.read_text(), repo_settings(project.repo).test) == ("edited", "mine")


def test_the_trial_says_what_a_checkout_lacks(project):
    assert try_tests(project.repo).status == "missing"
    settings = "test: cat node_modules/a db.env\n"
    project.commit({".handrail/settings.yaml": settings, ".gitignore": "*.env\nnode_modules"})
    (project.repo / "node_modules").mkdir()
    for name in ("node_modules/a", "db.env"):
        (project.repo / name).touch()
    trial = try_tests(project.repo)
    assert trial.status == "broken" and "db.env" in trial.problem and "--copy db.env" in trial.fix
    project.commit({".handrail/settings.yaml": settings + "workspace: {copy: db.env}"})
    assert try_tests(project.repo).status == "ok" and not project.calls()
