"""What a checkout's history and dependencies cost, as medians.

    python bench/checkouts.py [--repeats 9] [DEPENDENCIES...]

Each of DEPENDENCIES is a real node_modules or virtualenv; the default is the virtualenv that runs
this. The sides of a ratio take turns, after one run each that is not counted. Everything happens
in the system's temporary folder; set TMPDIR if that is in memory.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import handrail

AGENT = """command:sh -c 'cat >/dev/null; echo x >> file-0; echo {\\"status\\":\\"success\\"}'"""
WRITES = {"goal": "Write", "tools": ["read", "write"], "done": [{"run": "true"}]}
FILES, STEPS = 1000, 10


class Took(NamedTuple):
    wall: float
    cpu: float  # of this process and all its children


def clocks():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return time.perf_counter(), sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(work):
    before = clocks()
    work()
    return Took(*(end - start for start, end in zip(before, clocks(), strict=True)))


def medians(*sides):
    rounds = [[side() for side in sides] for _ in range(1 + ARGS.repeats)][1:]
    by_side = zip(*rounds, strict=True)
    return [Took(*map(statistics.median, zip(*took, strict=True))) for took in by_side]


def running(repo, steps, **workspace):
    def run():
        contract = {"workspace": workspace, "steps": steps}
        result = handrail.run(contract, repo=repo, agent=AGENT)
        assert result.status == "succeeded", result

    return lambda: timed(run)


def report(work, target, *, with_it, without, measure):
    """What it adds, as a part of `measure`."""
    added = Took(with_it.wall - without.wall, with_it.cpu - without.cpu)
    wall, cpu = added.wall / measure.wall, added.cpu / measure.cpu
    verdict = "met" if wall <= target else "missed"
    figures = f"{added.wall:.3f} s | {measure.wall:.3f} s | {wall:.2f} | {cpu:.2f}"
    print(f"| {work} | {figures} | {target} | {verdict} |", flush=True)


def repository(folder, commits, tags):
    """Packed, as a clone is."""

    def git(*args, stdin=None):
        subprocess.run(["git", "-C", folder, *args], input=stdin, text=True, check=True)

    def file(name, text):
        return f"M 644 inline {name}\ndata {len(text)}\n{text}\n"

    stream = []
    for n in range(1, commits + 1):
        who = f"Bench <bench@localhost> {1_500_000_000 + n} +0000"
        stream.append(f"commit refs/heads/main\nmark :{n}\ncommitter {who}\ndata 0\n")
        if n == 1:
            stream += [file(f"src/{i % 30}/file-{i}", str(i)) for i in range(FILES)]
            stream.append(file(".gitignore", ".venv\nnode_modules\n"))
        stream.append(file("file-0", str(n)))
        if n % (commits // tags) == 0:
            stream.append(f"tag v{n}\nfrom :{n}\ntagger {who}\ndata 0\n")
    folder.mkdir()
    git("init", "-q", "-b", "main")
    git("fast-import", "--quiet", stdin="".join(stream))
    git("pack-refs", "--all")
    git("reset", "-q", "--hard")
    return folder


def history(folder, commits, tags):
    repo = repository(folder / f"history-{commits}", commits, tags)
    for count, run in ((1, "a run of one step"), (STEPS, f"a run of {STEPS} steps")):
        steps = {f"step{n}": WRITES for n in range(count)}
        lent, bare = medians(running(repo, steps), running(repo, steps, history=False))
        work = f"{commits:,} commits and {tags:,} tags, beside {run} without them"
        report(work, 0.1, with_it=lent, without=bare, measure=bare)


def dependencies(folder, original):
    repo = repository(Path(tempfile.mkdtemp(dir=folder), "repo"), commits=10, tags=1)
    ours = repo / (".venv" if (original / "pyvenv.cfg").exists() else "node_modules")
    shutil.copytree(original, ours, symlinks=True)
    sizes = [path.lstat().st_size for path in ours.rglob("*") if not path.is_dir()]
    what = f"{ours.name} of {sum(sizes) / 1e6:.0f} MB in {len(sizes):,} files"

    def plain_copy():
        took = timed(lambda: subprocess.run(["cp", "-a", ours, folder / "copy"], check=True))
        shutil.rmtree(folder / "copy")
        os.sync()  # or the next side would wait for this one's writes
        return took

    step = {"step": WRITES}
    supplied = running(repo, step, copy="auto")
    later, bare, copy = medians(supplied, running(repo, step), plain_copy)
    report(f"A later run's {what}, beside `cp -a`", 0.25, with_it=later, without=bare, measure=copy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dependencies", nargs="*", type=Path, default=[Path(sys.prefix)])
    parser.add_argument("--repeats", type=int, default=9)
    ARGS = parser.parse_args()
    print("\n| What is added | It adds | Beside | Ratio | Ratio of CPU time | Target | |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        for variable in [each for each in os.environ if each.startswith("HANDRAIL_")]:
            del os.environ[variable]
        os.environ |= {"HANDRAIL_HOME": f"{name}/home", "XDG_CONFIG_HOME": f"{name}/config"}
        history(Path(name), commits=100, tags=10)
        history(Path(name), commits=50_000, tags=5_000)
        for each in ARGS.dependencies:
            dependencies(Path(name), each)
