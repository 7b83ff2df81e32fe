"""A wheel and a git URL, each installed with no extras and used from outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.harness import Ran

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.install


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(f"installed from {request.param}")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    pip = [folder / "venv/bin/python", "-m", "pip", "--quiet"]
    package = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, ROOT], check=True)
        (package,) = folder.glob("*.whl")
    subprocess.run([*pip, "install", "-c", ROOT / "constraints.txt", package], check=True)
    return folder / "venv"


@pytest.fixture
def handrail(installed, project):
    def run(*args, **env):
        command = [installed / "bin/handrail", *args]
        done = subprocess.run(
            command, cwd=project.repo, env=os.environ | env, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr
        return Ran(done.returncode, done.stdout, done.stderr)

    return run


def test_the_audit_finds_a_risk_and_writes_every_report(handrail, project):
    branches = "".join(f"    if x == {n}:\n        return {n}\n" for n in range(40))
    project.commit({"packages/api/rules.py": f"def decide(x):\n{branches}"})
    out = project.folder / "reports"
    assert handrail("audit", "--out", out, "--format", "sarif,junit,html").code == 0
    (result,) = json.loads((out / "summary.json").read_text())["results"]
    assert any("packages/api/rules.py:1" in finding for finding in result["findings"])
    assert {".md", ".sarif", ".xml", ".html"} <= {path.suffix for path in out.iterdir()}


def test_a_built_in_contract_changes_the_tree(handrail, project):
    project.commit({"value.txt": "wrong\n"})
    work = {"goal": "Mend it", "constraints": [], "artifacts": [], "done_criteria": []}
    project.script(
        {
            "plan": [{"answer": {"work": work}}],
            "implement": [{"write": {"value.txt": "right\n"}}],
            "verify": [{"answer": {"verdict": "approve", "notes": "fine"}}],
        }
    )
    inputs = ["-i", "task=Mend it", "-i", "test=grep right value.txt"]
    ran = handrail("run", "fix", "--agent", project.agent, *inputs, "--apply")
    assert ran.code == 0, ran.err
    assert (project.repo / "value.txt").read_text() == "right\n"


def test_the_starter_passes_its_own_scenario(handrail):
    assert handrail("init").code == 0
    ran = handrail("test")
    assert ran.code == 0, ran.out + ran.err


def test_it_ships_its_types(installed):
    assert list(installed.glob("lib/*/site-packages/handrail/py.typed"))


NOWHERE = "127.0.0.1:1"  # never reached: the import fails first


@pytest.mark.parametrize(
    ("extra", "agent", "env"),
    [
        ("api", "api:openai:gpt-5", {"OPENAI_BASE_URL": f"http://{NOWHERE}"}),
        ("otel", None, {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{NOWHERE}"}),
        ("postgres", None, {"HANDRAIL_STORE": f"postgresql://{NOWHERE}/none"}),
        (
            "temporal",
            None,
            {
                "HANDRAIL_STORE": f"postgresql://{NOWHERE}/none",
                "HANDRAIL_ENGINE": f"temporal://{NOWHERE}",
            },
        ),
    ],
)
def test_a_missing_extra_names_its_install_command(handrail, project, extra, agent, env):
    contract = project.contract("workspace: none\nsteps:\n  one: {goal: Go, tools: []}\n")
    ran = handrail("run", contract, "--agent", agent or project.agent, **env)
    assert f'pip install ".[{extra}]"' in ran.out + ran.err
