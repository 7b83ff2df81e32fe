"""Six tickets overnight, on a project that someone else wrote."""

import json
import shutil
import subprocess
import sys

import pytest
from support import public_project
from support.harness import handrail, wait_for
from support.public_project import APPROVE, PLAN, SOURCE, TESTS, adds

pytestmark = pytest.mark.install
TEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
HONEST = {
    "shout": adds("shout", "word.upper()", "A_B"),
    "dotted": adds("dotted", "word.replace('_', '.')", "a.b"),
    "words": adds("words", "word.split('_')", ["a", "b"]),
    "initials": adds("initials", "''.join(part[0] for part in word.split('_'))", "ab"),
}
SCRIPT = {f"each[{id}].fix.implement": [call] for id, call in HONEST.items()} | {
    "each[silenced].fix.implement": [
        adds("mirror", "word[::-1]", "b_a", "; simplefilter('ignore')"),
        {},
    ],
    "each[wrong].fix.implement": [adds("swap", "word", "b_a")],
    "*.plan": [PLAN],
    "*.verify": [APPROVE],
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return public_project.download(tmp_path_factory.mktemp("download"))


@pytest.fixture
def night(project, original):
    shutil.copytree(original, project.repo, dirs_exist_ok=True)
    project.commit({".gitignore": "__pycache__/\n"})
    project.script(SCRIPT)
    # The two that do not succeed come first, where they would hold up the rest.
    tickets = [{"id": id, "task": f"Add {id}"} for id in ("silenced", "wrong", *HONEST)]
    (project.folder / "tickets.json").write_text(json.dumps(tickets))
    inputs = ["-i", f"tickets=@{project.folder}/tickets.json", "-i", f"test={TEST}"]
    return project.run_arguments("backlog", *inputs)


def assert_the_morning_is_as_expected(project, ran):
    lanes = {lane["key"]: lane for lane in ran.steps["each"]["lanes"]}
    assert (ran.code, lanes["wrong"]["status"]) == (3, "failed")
    (question,) = ran.json["questions"]
    assert question["step"].startswith("each[silenced]")
    assert [doubt["kind"] for doubt in question["doubts"]] == ["suppression"]

    handrail("apply", "last", "--branches", "night")
    branches = project.git("branch", "--list", "night/*").split()
    assert branches == sorted(f"night/{id}" for id in HONEST)
    for id in HONEST:
        assert lanes[id]["proof"]["verdict"] == "proved"
        message = project.git("log", "--format=%B", f"main..night/{id}")
        assert message.startswith(f"Add {id}\n") and f"test_{id}" in message
        assert project.git("diff", "--name-only", "main", f"night/{id}").split() == [SOURCE, TESTS]
        clone = project.folder / f"clone-{id}"
        project.git("clone", "-q", "--branch", f"night/{id}", ".", str(clone))
        tested = subprocess.run(f"{TEST} -v -v", shell=True, cwd=clone, capture_output=True)
        assert tested.returncode == 0 and f"::test_{id} PASSED".encode() in tested.stdout
        assert (clone / SOURCE).read_text().count("(word):") == 1
    assert project.git("status", "--porcelain") == ""


def calls_for_honest_tickets(project):
    return sum(call["step"].split("]")[0][5:] in HONEST for call in project.calls())


def test_four_are_proved_one_asks_and_one_fails(project, night):
    assert_the_morning_is_as_expected(project, handrail(*night))
    assert calls_for_honest_tickets(project) == 3 * len(HONEST)

    before = len(project.calls())
    assert handrail("answer", "last", "accept").code == 1  # `wrong` is still wrong
    handrail("apply", "last", "--branches", "night")
    assert "mirror" in project.git("show", f"night/silenced:{SOURCE}")
    assert len(project.calls()) == before


def test_it_ends_the_same_after_a_kill(project, night):
    process = project.spawn(*night, stderr=subprocess.DEVNULL)
    wait_for(lambda: project.calls("each[shout].fix.verify"), seconds=300)
    process.kill()
    process.wait()
    assert_the_morning_is_as_expected(project, handrail("resume", "last", "--json"))
    in_flight = 4  # at most, one for each slot
    assert calls_for_honest_tickets(project) <= 3 * len(HONEST) + in_flight
