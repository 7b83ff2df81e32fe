"""A real repository, a scripted agent and the real command line, for tests of whole runs."""

import io
import json
import shlex
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from handrail.cli.main import main

COMMAND = [sys.executable, "-m", "handrail"]
_AGENT = Path(__file__).with_name("scripted_agent.py")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def steps(self):
        return {step["id"]: step for step in self.json["steps"]}

    @property
    def error(self):
        return self.json["error"]["message"]


def handrail(*args):
    """The command line in this process, which saves its start-up."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
    out.flush()
    return Ran(code, out.buffer.getvalue().decode(errors="surrogateescape"), err.getvalue())


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class Project:
    def __init__(self, folder, home):
        self.folder, self.home, self.repo = folder, home, folder / "repo"
        self.agent = "command:" + shlex.join([sys.executable, "-IS", str(_AGENT), str(folder)])
        self._processes = []
        self.repo.mkdir()
        self.script({})
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *who, *args], cwd=self.repo, text=True)

    def commit(self, files):
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "Add files")

    def script(self, script):
        """See scripted_agent.py."""
        (self.folder / "script.json").write_text(json.dumps(script))

    def calls(self, step=None):
        """The envelopes that the agent really received."""
        log = self.folder / "calls.jsonl"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [call for call in map(json.loads, lines) if step in (None, call["step"])]

    def contract(self, text, name="contract.yaml"):
        """In the text, @DIR@ is a folder outside the repository."""
        path = self.folder / name
        path.write_text(dedent(text).replace("@DIR@", str(self.folder)))
        return path

    def run_arguments(self, contract, *more):
        path = self.contract(contract) if "\n" in str(contract) else contract
        return ["run", path, "--repo", self.repo, "--agent", self.agent, "--json", *more]

    def run(self, contract, *more, script=None):
        if script is not None:
            self.script(script)
        return handrail(*self.run_arguments(contract, *more))

    def spawn(self, *args, **popen):
        """The command line as a process of its own. It is ended with the test."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([*COMMAND, *map(str, args)], text=True, **(pipes | popen))
        self._processes.append(process)
        return process

    def finish(self, process, seconds=120):
        out, err = process.communicate(timeout=seconds)
        return Ran(process.returncode, out, err)

    def events(self, run="last"):
        return [json.loads(line) for line in handrail("events", run).out.splitlines()]

    def close(self):
        for process in self._processes:
            with process:
                process.kill()
