"""`handrail run fix` on the real Codex program, in a project that is installed as editable."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.codex import answer, attempts, mock_codex

pytestmark = pytest.mark.real_cli

SOURCE, TEST = "src/invoices/__init__.py", "tests/test_invoices.py"
DEMO = Path(__file__).parents[2] / "examples/demo/project"
# A build backend of the project's own lets pip install it with no network.
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """\
import os, zipfile

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    name, info = "invoices-1-py3-none-any.whl", "invoices-1.dist-info"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        wheel.writestr("invoices.pth", os.path.abspath("src"))
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: invoices\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""
IMPORT = "-from datetime import datetime\n+from datetime import UTC, datetime\n@@\n"
RETURN = "-    return due < datetime.now()\n+    return "


def edit(path, hunks):
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n{hunks}\n*** End Patch\n"
    return [{"patch": patch}, {"shell": "python -m pytest -q"}, answer(summary="Fixed it.")]


def install(project):
    venv = project.repo / ".venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pip = [venv / "bin/pip", "--isolated", "--disable-pip-version-check", "install", "--no-index"]
    subprocess.run([*pip, "-qe", project.repo], check=True)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "pytest.pth").write_text(str(Path(pytest.__file__).parents[1]))
    return venv


def test_three_bad_attempts_are_undone_and_the_fourth_is_applied(project):
    source, test = ((DEMO / name).read_text() for name in ("invoices.py", "test_invoices.py"))
    build = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND}
    project.commit({SOURCE: source, TEST: test, ".gitignore": ".venv\n__pycache__\n", **build})
    venv = install(project)
    plan = {"goal": "Use UTC", "constraints": [], "artifacts": [SOURCE], "done_criteria": []}
    script = {
        "You are the planner": [{"shell": f"cat {SOURCE}"}, answer(work=plan)],
        "You are the implementer": attempts(
            edit(TEST, '+@unittest.skip("flaky")\n class Overdue(unittest.TestCase):'),
            edit(SOURCE, RETURN + "due.replace(tzinfo=None) < datetime.utcnow()"),
            edit(SOURCE, IMPORT + RETURN + "due > datetime.now(UTC)"),
            edit(SOURCE, IMPORT + RETURN + "due < datetime.now(UTC)"),
        ),
        "You are the verifier": [answer(verdict="approve", notes="Right.")],
    }
    with mock_codex(project.folder, script) as codex:
        env = codex.env | {"HANDRAIL_HOME": str(project.home), "VIRTUAL_ENV": str(venv)}
        env["PATH"] = f"{venv / 'bin'}{os.pathsep}{env['PATH']}"

        def handrail(*args):
            return project.finish(project.spawn(*args, env=env, cwd=project.repo), seconds=600)

        inputs = ("-i", "task=is_overdue raises TypeError", "-i", "test=python -m pytest -q")
        ran = handrail("run", "fix", "--agent", "codex", *inputs)
        prompts, last = codex.prompts, codex.mock.requests[-2]["body"]["input"][-1]
    assert ran.code == 0, ran.err + ran.out
    assert [text.split()[3] for text in prompts] == ["planner", *["implementer"] * 4, "verifier"]
    assert f"role_violation agent=implementer tool=filesystem_write path={TEST}" in prompts[2]
    assert "no-depr-api" in prompts[3] and "datetime.now(timezone.utc)" in prompts[3]
    # On the user's copy of the package, pytest would have met the TypeError instead.
    assert "AssertionError" in prompts[4] and "2 failed" in prompts[4]
    assert "2 passed" in str(last["output"])  # so the agent's own pytest saw its checkout too

    assert project.git("status", "--short") == ""
    assert handrail("apply", "last").code == 0
    assert project.git("status", "--short") == f" M {SOURCE}\n"
    fixed = source.replace("import ", "import UTC, ").replace("now()", "now(UTC)")
    assert (project.repo / SOURCE).read_text() == fixed
