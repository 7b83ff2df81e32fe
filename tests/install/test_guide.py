"""The guide's commands, as a new user runs them: from a wheel, not as root, on a public project."""

import json
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import public_project
from support.public_project import APPROVE, PLAN, adds

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.install
SCRIPT = {
    "implement": [adds("shout", "word.upper()", "A_B")],
    "each[add-dotted].fix.implement": [adds("dotted", "word.replace('_', '.')", "a.b")],
    "each[add-mirror].fix.implement": [
        adds("mirror", "word[::-1]", "b_a", "; simplefilter('ignore')"),
        {},  # it is told of the doubt, and leaves it
    ],
    "fix.implement": [
        {"sh": f"sed -i s/dotted/with_dots/ {public_project.SOURCE} {public_project.TESTS}"},
        public_project.KEEPS_BOTH,
    ],
    "write": [{"sh": "git log -10 --format=%s > NEWS.md"}],
    "*plan": [PLAN],
    "*verify": [APPROVE],
}
# What the reader is taken to have done before a block.
BEFORE = {
    "handrail init": "git init -qb main; git add .; git commit -qm Start",
    "handrail prove": "git switch -qc words\n{sh}\ngit commit -qam 'Add words'".format(
        **adds("words", "word.split('_')", ["a", "b"])
    ),
}


class Reader:
    def __init__(self, home):
        self.home, self.repo = home, home / "project"
        self.user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self.env = {
            "HOME": str(home),
            "PATH": f"{home}/tools/bin:{Path(shutil.which('git')).parent}:{os.defpath}",
            "HANDRAIL_AGENT": f"command:{home}/tools/bin/python -IS {home}/agent.py {home}",
        }
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.invalid"}

    def install(self):
        (self.home / "download").mkdir()
        public_project.download(self.home / "download").rename(self.repo)
        (self.repo / ".gitignore").write_text("__pycache__/\n.venv/\n")
        wheel = ["-m", "pip", "--quiet", "wheel", "--no-deps", "-w", self.home, ROOT]
        subprocess.run([sys.executable, *wheel], check=True)
        self._environment(self.home / "tools", *self.home.glob("*.whl"))
        self._environment(self.repo / ".venv", "pytest")
        shutil.copy(ROOT / "tests/support/scripted_agent.py", self.home / "agent.py")
        (self.home / "script.json").write_text(json.dumps(SCRIPT))
        if self.user:
            owner = f"{self.user.pw_uid}:{self.user.pw_gid}"
            subprocess.run(["chown", "-hR", owner, self.home], check=True)

    def _environment(self, folder, package):
        # Root's own Python may be in a folder that no other user can enter.
        python = "/usr/bin/python3" if self.user else sys.executable
        subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
        pip = [sys.executable, "-m", "pip", "--quiet", "--python", folder / "bin/python"]
        subprocess.run([*pip, "install", "-c", ROOT / "constraints.txt", package], check=True)

    def types(self, commands):
        """Gives what is printed. A comment in the guide names any exit code but 0."""
        who = {"user": self.user.pw_uid, "group": self.user.pw_gid} if self.user else {}
        done = subprocess.run(
            ["bash", "-ec", commands],
            cwd=self.repo,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            **who,
        )
        printed = done.stderr + done.stdout
        print(f"$ {commands}\n{printed}")
        expected = re.search(r"# exits with (\d)", commands)
        assert done.returncode == (int(expected[1]) if expected else 0)
        assert "Traceback" not in printed
        return printed


@pytest.fixture
def reader():
    """Outside pytest's own folder, which no other user may enter."""
    with tempfile.TemporaryDirectory() as home:
        reader = Reader(Path(home))
        reader.install()
        yield reader


def test_every_command_does_what_the_guide_says(reader):
    page = (ROOT / "docs/guide.md").read_text("utf-8")
    printed = ""
    for language, block in re.findall(r"(?ms)^```(sh|text)\n(.*?)^```", page):
        if language == "text":
            assert [line for line in block.splitlines() if line not in printed] == []
            continue
        if before := BEFORE.get(block.splitlines()[0]):
            reader.types(before)
        printed = reader.types(block)

    branches = reader.types("git branch --format='%(refname:short)'").split()
    assert branches == [
        "main",
        "next",
        "night/add-dotted",
        "night/add-mirror",
        "ready",
        "shout",
        "words",
    ]
    landed = reader.types(f"git show ready:{public_project.SOURCE}")
    assert "def with_dots" in landed and "def mirror" in landed
    assert "def shout" in reader.types(f"git show shout:{public_project.SOURCE}")
    assert (reader.repo / "NEWS.md").read_text().endswith("Add words\nSet up Handrail\nStart\n")
    assert (reader.home / "calls.jsonl").read_text().count('"step": "write"') == 1
    assert (reader.home / "week-1/quality_report.md").exists()
