"""Eight tickets of every kind, on a project that someone else wrote, for two nights."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import public_project
from support.harness import handrail
from support.public_project import APPROVE, PLAN, SOURCE, TESTS, adds
from support.wheels import wheel

pytestmark = pytest.mark.install
CONSTRAINTS = Path(__file__).parents[2] / "constraints.txt"
PYTEST = ".venv/bin/python -m pytest -q -p no:cacheprovider"
# The project has no dependency and no flaky test, so it is given one of each.
SAMPLES = "import random\n\n\ndef sample():\n    return random.choice(['cat', 'dog', 'sheep'])\n"
SAMPLE_TEST = """\
import inflection.samples


def test_a_sample_has_a_plural():
    word = inflection.samples.sample()
    assert inflection.pluralize(word) == word + 's'
"""


def replaces(path, old, new):
    return f"sed -i {shlex.quote(f's|{old}|{new}|')} {path}"


def adds_test(name, assertion):
    return (
        f"printf '\\n\\ndef test_{name}():\\n    assert %s\\n' {shlex.quote(assertion)} >> {TESTS}"
    )


SPACES = replaces(SOURCE, "word.replace('_', '-')$", "re.sub('[_ ]', '-', word)")
SPACES_TEST = adds_test("spaces", "inflection.dasherize('a b') == 'a-b'")
TWO_STEPS = "name = underscore(word)\\n    return pluralize(name)"
# By number: its kind, its fields, and what the agent does.
TICKETS = {
    1: ("fix", {"title": "Spaces stay", "labels": ["bug"]}, f"{SPACES}; {SPACES_TEST}"),
    2: ("fix", {"title": "Add shout"}, adds("shout", "word.upper()", "A_B")["sh"]),
    3: (
        "fix",
        {"title": "Add roar", "depends_on": [2]},
        adds("roar", "shout(word) + '!'", "A_B!")["sh"],
    ),
    4: (
        "refactor",
        {"title": "refactor: Name the steps of tableize"},
        replaces(SOURCE, "return pluralize(underscore(word))", TWO_STEPS),
    ),
    5: (
        "docs",
        {"title": "Say that it is for English", "labels": [{"name": "documentation"}]},
        "printf '\\nIt knows only English.\\n' >> README.rst",
    ),
    6: (
        "tests",
        {"title": "Cover transliterate", "kind": "tests"},
        adds_test("transliterate", "inflection.transliterate('\\xe9') == 'e'"),
    ),
    7: (
        "deps",
        {"title": "build(deps): Bump held to 2"},
        replaces("requirements.txt", "held-1", "held-2"),
    ),
    8: (
        "flaky",
        {
            "title": "Samples fail at times",
            "labels": ["bug", "flaky"],
            "test": f"{PYTEST} -k sample",
        },
        replaces("inflection/samples.py", "sheep", "hen"),
    ),
}


@pytest.fixture
def night(project, tmp_path_factory):
    original = public_project.download(tmp_path_factory.mktemp("download"))
    shutil.copytree(original, project.repo, dirs_exist_ok=True)
    old, _ = (wheel(project.folder / "wheels", "held", version) for version in "12")
    project.commit(
        {
            ".gitignore": "__pycache__/\n.venv/\n",
            "requirements.txt": f"held @ {old.as_uri()}\n",
            "inflection/samples.py": SAMPLES,
            "test_samples.py": SAMPLE_TEST,
        }
    )
    subprocess.run([sys.executable, "-m", "venv", ".venv"], check=True)
    subprocess.run([".venv/bin/pip", "install", "-qc", CONSTRAINTS, "pytest", old], check=True)
    edits = {f"each[{n}].fix.implement": [{"sh": edit}] for n, (_, _, edit) in TICKETS.items()}
    project.script(edits | {"*.plan": [PLAN], "*.verify": [APPROVE]})
    issues = [{"number": number, **fields} for number, (_, fields, _) in TICKETS.items()]
    (file := project.folder / "issues.json").write_text(json.dumps(issues))
    inputs = ["-i", f"tickets=@{file}", "-i", f"test={PYTEST} {TESTS}"]
    return ["run", "backlog", "--agent", project.agent, "--no-input", "--json", *inputs]


def test_eight_proved_branches_and_no_call_the_next_night(project, night, monkeypatch):
    ran = handrail(*night)
    assert (ran.code, ran.json["questions"]) == (0, []), handrail("show", "last").out
    proofs = {int(lane["key"]): lane["proof"] for lane in ran.steps["each"]["lanes"]}
    found = {number: (proof["verdict"], proof["kind"]) for number, proof in proofs.items()}
    assert found == {number: ("proved", kind) for number, (kind, _, _) in TICKETS.items()}
    assert len(project.calls()) == 3 * len(TICKETS)

    assert handrail("apply", "last", "--branches", "night").out.count("new ") == len(TICKETS)
    for number in TICKETS:
        assert f"\nCloses #{number}\n" in project.git("log", "-1", "--format=%B", f"night/{number}")
    assert project.git("rev-parse", "night/3^") == project.git("rev-parse", "night/2")

    # One is squashed and one is merged. The branches of both go, and the issues stay open.
    project.git("merge", "--squash", "night/5")
    project.git("commit", "--no-edit")
    project.git("merge", "--no-ff", "--no-edit", "night/1")
    project.git("branch", "-D", "night/5", "night/1")
    project.git("clone", "-q", ".", "../clone")
    monkeypatch.chdir(project.folder / "clone")
    monkeypatch.setenv("HANDRAIL_HOME", str(project.folder / "new-home"))
    ran = handrail(*night)
    assert (ran.code, len(project.calls())) == (0, 3 * len(TICKETS))
    assert [each["reason"] for each in ran.json["skipped"]] == ["committed"] * len(TICKETS)
