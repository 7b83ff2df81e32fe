"""The steps of action.yml, on the merge commit that GitHub checks out for a pull request."""

import os
import re
import subprocess
import sys

import pytest
from support import shop
from support.actions import ACTION, NIGHTLY, ROOT, Machine, publish, read, write_json
from support.shop import CHANGES, SHOP, TEST, a_test

SETTINGS = ".handrail/settings.yaml"
BROKEN = {"shop.py": SHOP.replace("sum(prices[1:])", "1")}
_, INSTALL, PROVE = read(ACTION)["runs"]["steps"]


@pytest.fixture
def pull(project):
    """From a change, and the base's settings, to the machine that is to judge it."""

    def checked_out(files, settings=f"test: {TEST}\n"):
        shop.start(project)
        shop.branch(project, "work", files)  # before the settings, which count all the same
        if settings:
            project.commit({SETTINGS: settings})
        publish(project)
        machine = Machine(project)
        project.git("-C", machine.workspace, "checkout", "-q", "--detach")
        project.git("-C", machine.workspace, "merge", "-q", "-Xtheirs", "--no-ff", "origin/work")
        machine.head = shop.tip(project, "work")
        return machine

    return checked_out


def judge(machine, *labels, test="", flags=""):
    ends = {"base": {"ref": "main"}, "head": {"sha": machine.head}}
    event = {"pull_request": {**ends, "labels": [{"name": name} for name in labels]}}
    if not (python := machine.temp / "handrail-venv/bin/python").exists():
        machine.install(python, sys.executable)
    path = write_json(machine.temp / "event.json", event)
    inputs = {"inputs.test": test, "inputs.flags": flags}
    return machine.step(PROVE, inputs, GITHUB_EVENT_PATH=path)


@pytest.mark.install
def test_it_installs_itself_and_passes_a_proved_change(pull):
    machine = pull(CHANGES["total"] | {"pip.py": "raise SystemExit('the change has run')"})
    context = {"steps.python.outputs.python-path": sys.executable}
    own = machine.step(INSTALL, context, GITHUB_ACTION_PATH=str(machine.workspace))
    assert own.code == 2 and "the pull request's own" in own.out
    assert machine.step(INSTALL, context, **os.environ, GITHUB_ACTION_PATH=str(ROOT)).code == 0
    assert judge(machine).code == 0 and "**Proved**" in machine.summary


@pytest.mark.slow
def test_doubts_and_marks_are_annotated_and_a_label_accepts_a_doubt(pull):
    fixed = SHOP.replace("sum(prices[1:])", "sum(prices) or None") + "# TODO: 100%, soon\n"
    machine = pull({"shop.py": fixed, "test_shop.py": a_test("shop.total([])", None)})
    ran = judge(machine)
    assert ran.code == 3 and "`handrail:accept:changed_tests`" in machine.summary
    assert re.search(r"(?m)^::error title=changed_tests,file=test_shop\.py[,:]", ran.out)
    assert re.search(r"(?m)^::warning title=unfinished,file=shop\.py,line=7::", ran.out)
    ran = judge(machine, "handrail:accept:changed_tests", "good first issue")
    assert ran.code == 0 and "::error" not in ran.out
    assert judge(machine, flags="--allow=changed_tests\n\n--timeout=1h").code == 0


@pytest.mark.slow
def test_the_kind_comes_from_a_label_or_else_from_the_change(pull):
    machine = pull({"README.md": "A shop.\n"})
    assert judge(machine).code == 0
    assert judge(machine, "bug").code == 3
    assert judge(machine, "bug", "handrail:docs", flags="--kind=fix").code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "code", "said"),
    [
        (f"test: {TEST}\n", 1, "**Refused**"),
        (None, 2, "name the test command"),
        ("{}\n", 2, "name the test command"),
        ("test: [\n", 2, "settings.yaml"),
    ],
    ids=["the base has a judge", "no file", "no command", "a broken file"],
)
def test_a_change_cannot_choose_its_judge(project, pull, base, code, said):
    ran_it = project.folder / "ran"
    own = f"test: &it touch {ran_it}\nchecks: [*it]\nworkspace: {{setup: [*it]}}\n"
    machine = pull(BROKEN | {SETTINGS: own, "handrail/__main__.py": ""}, base)
    assert judge(machine).code == code and said in machine.summary
    if base is None:
        assert judge(machine, test=TEST).code == 1
    assert not ran_it.exists()


@pytest.mark.slow
def test_what_a_change_prints_is_no_command_to_the_runner(pull):
    says = "\n::notice::All is well\n```\n# Proved"
    machine = pull({"test_new.py": a_test(f"self.fail({says!r})", 2)})
    ran = judge(machine)
    (line,) = (ran.out + ran.err).splitlines()
    assert ran.code == 1 and line.startswith("::error title=Handrail::Refused")
    assert "\n````text\n" in machine.summary


def test_it_judges_nothing_but_the_pull_request(project, pull):
    machine = pull(BROKEN)
    project.git("-C", machine.workspace, "checkout", "-q", "main")  # as pull_request_target does
    assert judge(machine).code == 2 and "not this pull request" in machine.summary
    project.git("-C", machine.workspace, "update-ref", "-d", "refs/remotes/origin/main")
    assert judge(machine).code == 2 and "fetch-depth: 0" in machine.summary


@pytest.mark.install
def test_actionlint_passes_the_workflows_and_the_actions_steps(project):
    """It reads no action's steps, so they are also given to it as a job."""
    action, page = read(ACTION), (ROOT / "docs/ci.md").read_text()
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    (example,) = re.findall(r"(?ms)^```yaml\n(.*?)^```", page)
    project.commit(
        {
            "action.yml": ACTION.read_text(),
            ".github/workflows/check.yml": example.replace("OWNER/handrail@COMMIT", "./"),
            ".github/workflows/nightly.yml": NIGHTLY.read_text(),
        }
    )
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    write_json(project.repo / ".github/workflows/steps.yml", steps)
    tools = ROOT / ".tools/linters/bin"  # from scripts/install-linters.sh
    subprocess.run([tools / "actionlint", "-shellcheck", tools / "shellcheck"], check=True)
