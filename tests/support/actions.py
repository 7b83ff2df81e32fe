"""Runs the shell steps of a workflow or an action as GitHub's runner would, on a local remote."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML
from support.harness import COMMAND, Ran

ROOT = Path(__file__).parents[2]
ACTION, NIGHTLY = ROOT / "action.yml", ROOT / "examples/nightly.yml"


def read(path):
    return YAML(typ="safe").load(path)


class Machine:
    """A new runner, with nothing but a clone. Each takes the place of the one before it."""

    def __init__(self, project, folder="runner"):
        self.home = project.folder / folder
        shutil.rmtree(self.home, ignore_errors=True)
        self.workspace, self.temp = self.home / "work", self.home / "temp"
        self.temp.mkdir(parents=True)
        project.git("clone", "-q", f"file://{project.folder}/origin.git", self.workspace)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.home}/bin:{os.environ['PATH']}",
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "RUNNER_TEMP": str(self.temp),
            "GH_STATE": str(project.folder / "github.json"),
        }
        self.install(self.home / "bin/handrail", *COMMAND)
        gh = Path(__file__).with_name("stand_in_gh.py")
        self.install(self.home / "bin/gh", sys.executable, "-IS", str(gh))

    def install(self, path, *command):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        path.chmod(0o755)

    @property
    def summary(self):
        return (self.temp / "summary").read_text()

    def step(self, step, context, **env):
        """`context` has the value of each expression. One in a script would be spliced into it."""
        assert "${{" not in step["run"]
        own = {
            name: re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context[found[1]], value)
            for name, value in step.get("env", {}).items()
        }
        ran = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace,
            env=self.env | own | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        print(f"--- {step['name']}: {ran.returncode}\n{ran.stdout}{ran.stderr}")
        assert "Traceback" not in ran.stderr
        return Ran(ran.returncode, ran.stdout, ran.stderr)


def publish(project):
    """Gives the project a remote."""
    project.git("clone", "-q", "--bare", ".", origin := project.folder / "origin.git")
    project.git("remote", "add", "origin", origin)


def write_json(path, value):
    path.write_text(json.dumps(value))
    return str(path)
