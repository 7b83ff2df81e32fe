"""Holding a program at a known place, and reading what programs left behind."""

import fcntl
import json
import sys
from pathlib import Path

from support.harness import wait_for


class Latch:
    """`sh` stops a shell until `open`. A process in a new session keeps it company."""

    def __init__(self, project, name="latch"):
        self.path = path = project.folder / name
        self.sh = f"(setsid sleep 120 > /dev/null 2>&1 & echo $! $$ >> {path}.pids; "
        self.sh += f"flock -s {path} true)"
        self._file = path.open("w")
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def reached(self, times=1):
        """The pids of those who wait."""
        wait_for(lambda: len(lines(self.path.with_suffix(".pids"))) >= times)
        return [int(pid) for pid in self.path.with_suffix(".pids").read_text().split()]

    def open(self):
        self._file.close()


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def stat(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None


def alive(pids):
    return [pid for pid in pids if (fields := stat(pid)) and fields[0] != "Z"]


def kill_at(latch, process):
    pids = latch.reached()
    process.kill()
    process.wait()
    latch.open()
    return pids


def steps_called(project):
    return [call["step"] for call in project.calls()]


def logged(project, type):
    return [event for event in project.events() if event["type"] == type]


class Metered:
    """See support/metered_agent.py. `spec` is its entry in `agents`."""

    def __init__(self, project, *calls):
        self._path = project.folder / "metered.json"
        self._path.write_text(json.dumps(calls or [{}]))
        program = Path(__file__).parents[1] / "support/metered_agent.py"
        run = [sys.executable, "-IS", str(program), str(self._path)]
        self.spec = json.dumps({"provider": "claude", "run": run})

    @property
    def times(self):
        return [float(line) for line in lines(self._path.with_suffix(".json.calls"))]
