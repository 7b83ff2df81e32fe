"""A tree's tests run on the dependencies that its manifests ask for, or the proof says not."""

import io
import json
import os
import sys
import tarfile
from pathlib import Path

import pytest
from support.harness import handrail
from support.wheels import wheel

from handrail.system import manifests
from handrail.system.environment import child_environment

MANAGERS = Path(__file__).parents[2] / ".tools/managers/bin"
PROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n'
ASK_PYTHON = "python -c 'import held; print(held.version)'"
ASK_NODE = "node -p 'require(\"held\")'"


@pytest.mark.parametrize(
    ("path", "old", "new", "differs"),
    [
        ("requirements.txt", "a==1\nb", "b  # why\na==1", False),
        ("dev-requirements.txt", "a==1", "a==2", True),
        ("pyproject.toml", "[tool.ruff]\na = 1", "[tool.ruff]\na = 2", False),
        ("pyproject.toml", "", "dependency-groups.dev = ['a']", True),
        (
            "pyproject.toml",
            "tool.poetry.dependencies.a='1'",
            "tool.poetry.dependencies.a='2'",
            True,
        ),
        ("setup.py", "setup(version='1')", "setup(version='2')", False),
        ("setup.py", "setup(install_requires=['a'])", "setup(install_requires=['a>1'])", True),
        ("setup.cfg", "[flake8]", "[options]\ninstall_requires =\n  a", True),
        ("web/package.json", '{"version": "1"}', '{"scripts": {"a": "b"}}', False),
        ("package.json", '{"overrides": {"a": "1"}}', '{"overrides": {"a": "2"}}', True),
        ("yarn.lock", "a", "b", True),
    ],
)
def test_only_what_decides_an_install_counts(path, old, new, differs):
    assert manifests.is_installed_from(path)
    assert (manifests.wanted(path, old) != manifests.wanted(path, new)) == differs


@pytest.fixture
def npm(project, monkeypatch):
    """A stand-in that installs the manifest itself, and knows no version 9."""
    script = "grep -q 9 package.json && { echo 'npm error no such version'; exit 1; }\n"
    script += f"echo . >> {project.folder}/installs; cp package.json node_modules/held\n"
    (project.folder / "npm").write_text(f"#!/bin/sh\n{script}")
    (project.folder / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.folder}:{os.environ['PATH']}")
    project.commit({".gitignore": "node_modules", "package.json": asks_for(1)})
    (project.repo / "node_modules").mkdir()
    (project.repo / "node_modules/held").write_text(asks_for(1))


def asks_for(version):
    return json.dumps({"dependencies": {"held": str(version)}})


@pytest.mark.parametrize("setup", [[], ["--setup", "touch built"]])
def test_a_bump_that_the_user_has_not_installed_is_proved_on_the_new_version(project, npm, setup):
    (project.repo / "package.json").write_text(asks_for(2))
    proof = handrail("prove", "--test", "grep 2 node_modules/held", "--json", *setup).json
    assert proof["verdict"] == "proved"
    assert "The dependencies of package.json were installed anew." in proof["notes"]
    assert (project.repo / "node_modules/held").read_text() == asks_for(1)


def test_a_bump_that_the_user_has_installed_does_not_reach_the_base(project, npm):
    for name in ("package.json", "node_modules/held"):
        (project.repo / name).write_text(asks_for(2))
    assert handrail("prove", "--test", "grep 2 node_modules/held").code == 0


def test_a_version_that_cannot_be_installed_is_a_doubt_with_the_cause(project, npm):
    project.commit({"fixed": "no"})
    (project.repo / "package.json").write_text(asks_for(9))
    (project.repo / "fixed").write_text("yes")
    [doubt] = handrail("prove", "--test", "grep -r yes .", "--json", "--allow", "unproved").json[
        "doubts"
    ]
    assert (doubt["kind"], doubt["file"]) == ("dependencies", "package.json")
    assert doubt["detail"].endswith("npm error no such version")


def test_nothing_is_installed_for_a_change_to_the_source(project, npm):
    assert project.run("steps:\n  a: {run: touch a, done: [run: test -e a]}").code == 0
    assert not (project.folder / "installs").exists()


def test_what_a_confined_step_wrote_is_not_installed_in_the_open(project, npm):
    (project.folder / "new").write_text(asks_for(2))
    project.run("""
        steps:
          a: {run: cp @DIR@/new package.json, done: [run: "true"]}
          b: {run: "true", sandbox: true}
    """)
    assert not (project.folder / "installs").exists()


def bumped(bench, bump, ask):
    """What a candidate's checkout imports, and then the start's. The user's files stay the same."""
    before, workspace = bench.contents(), bench.workspace(copy=("auto",))
    old = workspace.snapshot().tree
    said = []
    for tree in (bench.attempt(workspace, old, bump), old):
        with workspace.checkout(tree, bench.launcher) as checkout:
            assert not checkout.dependencies.stale
            said.append(bench.sh(ask, checkout.path, child_environment(checkout.env)))
            assert checkout.freeze() == tree
    assert bench.contents() == before
    return said


@pytest.fixture
def managers(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{MANAGERS}")


@pytest.mark.real_runner
@pytest.mark.parametrize("where", [".venv", "../env"])
@pytest.mark.parametrize("manager", ["requirements", "pyproject", "uv", "poetry"])
def test_pythons_managers(bench, monkeypatch, managers, manager, where):
    wheels = [wheel(bench.folder / "wheels", "held", version) for version in "12"]
    for name, value in {"PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}.items():
        monkeypatch.setenv(name, value)
    name = "requirements.txt" if manager == "requirements" else "pyproject.toml"
    text = f"held @ {wheels[0].as_uri()}"
    if manager != "requirements":
        text = f'{PROJECT}dependencies = ["{text}"]\n'
    (bench.repo / name).write_text(
        text + "[tool.poetry]\npackage-mode = false" * (manager == "poetry")
    )
    lock = {"uv": "uv lock", "poetry": "poetry lock"}.get(manager, "true")
    bench.sh(f"{sys.executable} -m venv {where}; {where}/bin/pip install {wheels[0]}")
    monkeypatch.setenv("PATH", f"{(bench.repo / where).resolve()}/bin:{os.environ['PATH']}")
    bench.commit(f"echo .venv > .gitignore; {lock}")
    assert bumped(bench, f"sed -i s/held-1/held-2/ {name}; {lock}", ASK_PYTHON) == ["2", "1"]
    assert bench.sh(ASK_PYTHON) == "1"


@pytest.mark.real_runner
@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn"])
def test_nodes_managers(bench, managers, manager):
    for version in "12":
        package = json.dumps({"name": "held", "version": f"{version}.0.0"})
        with tarfile.open(bench.folder / f"held-{version}.tgz", "w:gz") as archive:
            for name, text in {
                "package.json": package,
                "index.js": f"module.exports={version}",
            }.items():
                entry = tarfile.TarInfo(f"package/{name}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
    (bench.repo / "package.json").write_text(asks_for(f"file:{bench.folder}/held-1.tgz"))
    (bench.folder / ".npmrc").write_text("audit=false\nupdate-notifier=false\n")
    bench.commit(f"echo node_modules > .gitignore; {manager} install")
    assert bumped(bench, "sed -i s/held-1/held-2/ package.json", ASK_NODE) == ["2", "1"]
