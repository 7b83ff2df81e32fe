"""Six tickets reach one green branch by Handrail's commands alone, on a real project."""

import json
import random
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from support import public_project
from support.harness import Project
from support.public_project import APPROVE, KEEPS_BOTH, PLAN, SOURCE, adds

pytestmark = pytest.mark.install
TEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"


def module(name, body, expected, uses=""):
    """A scripted call that adds a function and its test, each in a file of its own."""
    test = f"from inflection.{name} import {name}\n\n\ndef test_{name}():\n"
    files = {
        f"inflection/{name}.py": f"{uses}\n\n\ndef {name}(word):\n    return {body}\n",
        f"test_{name}.py": f"{test}    assert {name}('staff') == {expected!r}\n",
    }
    return {"write": files}


PLURAL = "from inflection import pluralize"
WORK = {
    # Stacked.
    "shout": module("shout", "word.upper()", "STAFF"),
    "yell": module("yell", "shout(word) + '!'", "STAFF!", "from inflection.shout import shout"),
    # They conflict.
    "dotted": adds("dotted", "word.replace('_', '.')", "a.b"),
    "words": adds("words", "word.split('_')", ["a", "b"]),
    # They merge cleanly, and break each other.
    "staff": {
        "sh": f"sed -i \"s/^    'sheep',/&\\n    'staff',/\" {SOURCE}",
        "write": {
            "test_staff.py": f"{PLURAL}\n\n\ndef test_it():\n"
            "    assert pluralize('staff') == 'staff'\n"
        },
    },
    "roster": module("roster", "'All ' + pluralize(word)", "All staffs", PLURAL),
}
AFTER_REVIEW = module("shout", "word.strip().upper()", "STAFF")
MENDS = {
    "night/words": KEEPS_BOTH,
    "night/roster": module("roster", "'All ' + pluralize(word)", "All staff", PLURAL),
}


class User:
    """Given how long each command took before, each is killed part of the way, and typed again."""

    def __init__(self, project, seconds=None):
        self.project, self.before, self.seconds = project, seconds, []
        self._luck = random.Random()

    def types(self, *args):
        if self.before:
            process = self.project.spawn(*args, stderr=subprocess.DEVNULL)
            delay = self._luck.random() * self.before[len(self.seconds)]
            print(f"killing {args} after {delay:.2f}s")
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=delay)
            process.kill()
            process.wait()
        began = time.monotonic()
        ran = self.project.finish(self.project.spawn(*args), seconds=900)
        self.seconds.append(time.monotonic() - began)
        return ran

    def revises(self, call, *args):
        self.project.script({"*implement": [call], "*plan": [PLAN], "*verify": [APPROVE]})
        ran = self.types(*args, "--agent", self.project.agent, "--key", args[1], "--json")
        assert ran.code == 0 and ran.json["proof"]["verdict"] == "proved", ran.err
        assert self.types("apply", ran.json["run"]).code == 0


def story(user):
    project = user.project
    project.commit({".gitignore": "__pycache__/\n", ".handrail/settings.yaml": f"test: {TEST}\n"})
    script = {f"each[{id}].fix.implement": [call] for id, call in WORK.items()}
    project.script(script | {"*plan": [PLAN], "*verify": [APPROVE]})
    tickets = [
        {"id": id, "task": f"Handle {id}", "depends_on": ["shout"] * (id == "yell")} for id in WORK
    ]
    inputs = ("-i", f"tickets={json.dumps(tickets)}", "--key", "night")
    night = user.types(*project.run_arguments("backlog", *inputs))
    assert night.code == 0, night.err
    clashes = night.steps["each"]["together"]["left_out"]
    assert [(each["branch"], each["with"]) for each in clashes] == [
        ("words", ["dotted"]),
        ("roster", ["staff"]),
    ]
    assert user.types("apply", night.json["run"], "--branches", "night").code == 0

    project.commit({"test_main.py": "def test_main_has_moved():\n    assert True\n"})
    user.revises(AFTER_REVIEW, "revise", "night/shout", "-m", "Strip the word first")
    branches = [f"night/{id}" for id in WORK]
    first = user.types("land", *branches, "--json")
    assert first.code == 1 and [each["branch"] for each in first.json["left_out"]] == [*MENDS]
    for each in first.json["left_out"]:
        user.revises(MENDS[each["branch"]], *shlex.split(each["command"])[1:])
    last = user.types("land", *branches, "--branch", "ready")
    assert last.code == 0 or (user.before and "already exists" in last.err)  # if the kill was late

    merged = project.git("branch", "--format=%(refname:short)", "--merged", "ready").split()
    assert sorted(merged) == sorted([*branches, "main", "ready"])
    assert not project.git("status", "--porcelain")
    project.git("clone", "-q", "--branch", "ready", ".", clone := project.folder / "clone")
    tested = subprocess.run(f"{TEST} -vv", shell=True, cwd=clone, capture_output=True, text=True)
    assert tested.returncode == 0 and "strip()" in (clone / "inflection/shout.py").read_text()
    for name in ("shout", "yell", "dotted", "words", "it", "roster", "main_has_moved"):
        assert f"::test_{name} PASSED" in tested.stdout
    return sorted(project.git("log", "--format=%T %s", "ready").splitlines())


def test_they_land_and_a_kill_at_every_step_changes_nothing(tmp_path, project, monkeypatch):
    original = public_project.download(tmp_path)
    shutil.copytree(original, project.repo, dirs_exist_ok=True)
    calm = User(project)
    history = story(calm)

    (tmp_path / "again").mkdir()
    again = Project(tmp_path / "again", project.home)
    shutil.copytree(original, again.repo, dirs_exist_ok=True)
    monkeypatch.chdir(again.repo)
    monkeypatch.setenv("HANDRAIL_HOME", str(tmp_path / "again/home"))
    try:
        assert story(User(again, calm.seconds)) == history
    finally:
        again.close()
