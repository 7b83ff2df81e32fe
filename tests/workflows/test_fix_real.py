"""`handrail run fix` on the real Codex and Claude Code, in a project installed as editable."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.codex import answer, attempts, mock_codex
from support.real_agents import bare_environment, real_agent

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
BUILD = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND}
CONVERSATIONS = Path(__file__).parents[1] / "fixtures" / "conversations"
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


def test_three_bad_attempts_are_refused_and_the_fourth_is_applied(project):
    source, test = ((DEMO / name).read_text() for name in ("invoices.py", "test_invoices.py"))
    project.commit({SOURCE: source, TEST: test, ".gitignore": ".venv\n__pycache__\n", **BUILD})
    venv = install(project)
    plan = {"goal": "Use UTC", "constraints": [], "artifacts": [SOURCE], "done_criteria": []}
    script = {
        "You are the planner": [{"shell": f"cat {SOURCE}"}, answer(work=plan)],
        "You are the implementer": attempts(
            edit(TEST, '+@unittest.skip("flaky")\n class Overdue(unittest.TestCase):'),
            edit(SOURCE, RETURN + "due.replace(tzinfo=None) < datetime.utcnow()"),
            edit(SOURCE, IMPORT + RETURN + "due > datetime.now(UTC)"),
            edit(
                SOURCE, "-    return due > datetime.now(UTC)\n+    return due < datetime.now(UTC)"
            ),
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
    assert "gate_failed" in prompts[2] and "skipped" in prompts[2].partition("## Feedback")[2]
    assert "no-depr-api" in prompts[3] and "datetime.now(timezone.utc)" in prompts[3]
    # On the user's copy of the package, pytest would have met the TypeError instead.
    assert "AssertionError" in prompts[4].partition("## Feedback")[2]
    assert "2 passed" in str(last["output"])  # so the agent's own pytest saw its checkout too

    assert project.git("status", "--short") == ""
    assert handrail("apply", "last").code == 0
    assert project.git("status", "--short") == f" M {SOURCE}\n"
    fixed = source.replace("import ", "import UTC, ").replace("now()", "now(UTC)")
    assert (project.repo / SOURCE).read_text() == fixed


def table_test(module, function, *cases):
    rows = "".join(f"        ({value}, {json.dumps(text)}),\n" for value, text in cases)
    return (
        f"import pytest\nfrom invoices.{module} import {function}\n\n"
        f'@pytest.mark.parametrize(\n    "value, text",\n    [\n{rows}    ],\n)\n'
        f"def test_{function}(value, text):\n    assert {function}(value) == text\n"
    )


ROUNDING_BUGS = {
    ".gitignore": ".venv\n__pycache__\n_version.py\n",
    SOURCE: "from ._version import VERSION\n",
    "src/invoices/filesize.py": """\
UNITS = ["kB", "MB"]

def naturalsize(size):
    power = (len(str(size)) - 1) // 3
    return f"{size / 1000**power:.1f} {UNITS[power - 1]}"
""",
    "src/invoices/number.py": """\
def metric(value, unit="V"):
    if value < 1000:
        return f"{value:.0f} {unit}"
    return f"{value / 1000:.2f} k{unit}"
""",
    "tests/test_filesize.py": table_test(
        "filesize", "naturalsize", (1000, "1.0 kB"), (10**6, "1.0 MB")
    ),
    "tests/test_number.py": table_test("number", "metric", (200, "200 V"), (1500, "1.50 kV")),
}


class Playback:
    """Gives a conversation's turns in order, and notes what a turn was not told."""

    def __init__(self, turns):
        self.turns_left, self.untold = list(turns), []

    def __call__(self, body):
        if not self.turns_left:
            return {"status": 401}
        heard = json.dumps(body).replace('\\"', '"')
        root = re.search(r"(?:orking directory: |<cwd>)([^\s\\<]+)", heard)[1]
        turn = json.loads(json.dumps(self.turns_left.pop(0)).replace("@ROOT@", root))
        if (expected := turn.pop("expect", "")) not in heard:
            self.untold.append(expected)
        return turn


@pytest.mark.parametrize(("name", "module"), [("claude", "filesize"), ("codex", "number")])
def test_a_models_own_way_of_working_needs_no_second_attempt(project, name, module):
    conversation = YAML(typ="safe").load(CONVERSATIONS / f"{name}.yaml")
    project.commit(ROUNDING_BUGS | BUILD)
    (project.repo / "src/invoices/_version.py").write_text("VERSION = 1\n")  # as a build does
    venv, model = install(project), Playback(conversation["turns"])
    with real_agent(name, project.folder, [model]) as agent:
        env = bare_environment(project.folder) | agent.entry["env"]
        Path(env["PATH"], name).symlink_to(agent.entry["run"])
        env |= {"HANDRAIL_HOME": str(project.home), "VIRTUAL_ENV": str(venv)}
        env["PATH"] = f"{venv / 'bin'}{os.pathsep}{env['PATH']}"
        inputs = ("-i", f"task={conversation['task']}", "-i", "test=python -m pytest -q")
        arguments = ("run", "fix", "--agent", name, "--json", "--apply", *inputs)
        ran = project.finish(project.spawn(*arguments, env=env, cwd=project.repo), seconds=600)
    assert (ran.code, model.untold, model.turns_left) == (0, [], []), ran.err
    assert (ran.json["usage"]["calls"], ran.json["proof"]["verdict"]) == (3, "proved")
    changed = project.git("diff", "--name-only").split()
    assert changed == [f"src/invoices/{module}.py", f"tests/test_{module}.py"]
