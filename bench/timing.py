"""Timing whole processes, and holding this Handrail against an earlier one."""

import compileall
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parents[1]
WORSE_AT_MOST = 1.10  # than the release's ratio
_MAIN = "import sys; from handrail.cli.main import main; sys.exit(main())"


class Took(NamedTuple):
    seconds: float
    cpu: float  # in seconds, with that of its children
    megabytes: float  # of memory, at its peak


class Version(NamedTuple):
    """One Handrail's source. Every version runs on this Python, with these packages."""

    name: str
    source: Path

    def python(self, *args, home=None, **how):
        home = home and f"{self.name}-{home}"
        return timed(sys.executable, *args, home=home, path=self.source, **how)

    def handrail(self, *args, **how):
        return self.python("-c", _MAIN, *args, **how)


def versions(release):
    """This tree, and then that revision of it, if one is named."""
    found = [Version("now", PROJECT / "src")]
    if release:
        asked = ["git", "archive", "-o", Path("release.tar").resolve(), release, "src"]
        if subprocess.run(asked, cwd=PROJECT).returncode:
            sys.exit(f"{release} is not in this clone. Fetch it, or pass --release ''")
        Path("release").mkdir()
        subprocess.run(["tar", "-xf", "release.tar", "-C", "release"], check=True)
        found.append(Version("release", Path("release/src").resolve()))
    for version in found:
        compileall.compile_dir(version.source, quiet=1)
    return found


def timed(*argv, home=None, path=None, cwd=None, code=0):
    """With no `home`, it gets a new one. In an argument, @FRESH@ stands for a new folder."""
    env = {name: text for name, text in os.environ.items() if not name.startswith("HANDRAIL_")}
    with tempfile.TemporaryDirectory(dir=".") as fresh, tempfile.TemporaryFile() as log:
        env["HANDRAIL_HOME"] = os.path.abspath(home or fresh)
        # Your settings must not count. A new folder each time would keep any run from recall.
        env["XDG_CONFIG_HOME"] = os.path.abspath("no-settings")
        if path:
            env["PYTHONPATH"] = str(path)
        argv = [str(each).replace("@FRESH@", fresh) for each in argv]
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        started = time.perf_counter()
        process = subprocess.Popen(argv, env=env, cwd=cwd, **streams)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != code:
            log.seek(0)
            sys.exit(f"{shlex.join(argv)} exited {process.returncode}:\n{log.read()[-2000:]}")
    return Took(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def medians(jobs, rounds):
    """One `Took` for each job. They take turns, so that a slow spell falls on all alike."""
    taken = [[job() for job in jobs] for _ in range(rounds)]
    return [
        Took(*map(statistics.median, zip(*of_job, strict=True)))
        for of_job in zip(*taken, strict=True)
    ]


def print_header():
    names = ("Work / against", "Handrail", "Other", "Ratio", "Target", "Release", "Its ratio", "")
    _print_cells(names)
    print("|---" * len(names) + "|")


def print_row(work, target, now, release=None, unit="s"):
    """`now` and `release` are each a figure, and the figure that it is held against."""
    ratio = now[0] / now[1]
    verdict = "met" if ratio <= target else "missed"
    before = ["", ""]
    if release:
        old_ratio = release[0] / release[1]
        before = [_figure(release[0], unit), f"{old_ratio:.2f}"]
        if ratio > old_ratio * WORSE_AT_MOST:
            verdict += f"; {ratio / old_ratio - 1:.0%} worse than the release"
    figures = (_figure(each, unit) for each in now)
    _print_cells([work, *figures, f"{ratio:.2f}", str(target), *before, verdict])


def _figure(value, unit):
    return f"{value:.2f} s" if unit == "s" else f"{value:.1f} {unit}"


def _print_cells(cells):
    print(f"| {' | '.join(cells)} |".replace("|  |", "| |"), flush=True)
