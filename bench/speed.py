"""Handrail beside its peers and its last release, as medians of whole processes.

Stores are durable as shipped, in the system's temporary folder; set TMPDIR if that is in memory.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import medians, print_header, print_row, timed, versions

RELEASE = "187b817"
CASES = Path(__file__).resolve().with_name("speed_cases")
ANSWER = {
    "status": "success",
    "summary": "nothing",
    "findings": [],
    "files_read": [],
    "files_modified": [],
}


def clock(took):
    return took.cpu if ARGS.cpu else took.seconds


def against_peer(work, target, ours, peer, rounds=3):
    """`ours` takes a version of Handrail, and `peer` takes nothing."""
    jobs = [peer, *(partial(ours, version) for version in VERSIONS)]
    theirs, *each = map(clock, medians(jobs, ARGS.rounds or rounds))
    print_row(work, target, *((figure, theirs) for figure in each))


def against_itself(work, target, large, small, rounds=5):
    """Both take a version of Handrail. Gives what `large` took on each."""
    jobs = [partial(job, version) for version in VERSIONS for job in (large, small)]
    took = medians(jobs, ARGS.rounds or rounds)
    figures = list(map(clock, took))
    print_row(work, target, *zip(figures[::2], figures[1::2], strict=True))
    return took[::2]


def command(*args, **how):
    return lambda version: version.handrail(*args, **how)


def run(contract, items=None, **how):
    inputs = []
    if items:
        Path(f"{items}.json").write_text(json.dumps({"items": list(range(items))}))
        inputs = ["--inputs", f"{items}.json"]
    return command("run", CASES / f"{contract}.yaml", *inputs, **how)


def langgraph(case, size):
    return lambda: timed(sys.executable, CASES / "peer.py", "@FRESH@/peer.db", case, size)


def repository(name, packages, files):
    for package in range(packages):
        (folder := Path(name, f"packages/p{package}")).mkdir(parents=True)
        for file in range(files):
            (folder / f"m{file}.py").write_text(f"VALUE_{package} = {file}\n" * 40)
    who = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Files"], ["gc", "-q"]):
        subprocess.run(["git", *who, *words], cwd=name, check=True)
    return Path(name).resolve()


def auditor(seconds):
    script, wait = Path(f"agent-{seconds}.sh").resolve(), f"sleep {seconds}; " if seconds else ""
    script.write_text(f"cat >/dev/null; {wait}echo '{json.dumps(ANSWER)}'")
    return f"sh {script}"


def one():
    against_peer("One no-op step / LangGraph", 0.4, run("one"), langgraph("loop", 1), rounds=5)


def loop():
    work = "2,000 steps that write state / LangGraph"
    against_peer(work, 0.5, run("loop"), langgraph("loop", 2000))


def lanes():
    work = "4,000 lanes, 32 at a time / LangGraph"
    against_peer(work, 0.5, run("lanes", 4000), langgraph("lanes", 4000))


def growth():
    sizes = (run("lanes", 10_000), run("lanes", 1000))
    took = against_itself("10,000 lanes / 1,000", 12, *sizes, rounds=3)
    peaks = ((each.megabytes, 150) for each in took)
    print_row("10,000 lanes, peak memory / its limit", 1, *peaks, unit="MB")


def state():
    """Not on the release, whose log grows with the square of the turns."""
    now, memory, disk = VERSIONS[0], [], []
    for turns in (10_000, 1000):
        memory.append(run("growing", turns, home=f"state-{turns}")(now).megabytes)
        files = Path(f"{now.name}-state-{turns}").rglob("*")
        disk.append(sum(file.stat().st_size for file in files) / 2**20)
    print_row("10,000 turns of growing state, disk / 1,000", 12, disk, unit="MB")
    print_row("10,000 turns of growing state, peak memory / 1,000", 12, memory, unit="MB")


def audit():
    repo, agent = repository("audited", 64, 20), auditor(5)
    ours = command("audit", repo, "--jobs", 16, "--agent", f"command:{agent}")
    xargs = partial(timed, "sh", "-c", f"ls packages | xargs -P16 -n1 {agent}", cwd=repo)
    against_peer("Audit of 64 packages, 5 s each / `xargs -P16`", 1.05, ours, xargs, rounds=2)


def scopes():
    if len(VERSIONS) == 1:
        return
    count = 1000
    repo = repository("wide", count, 5)
    ours = command("audit", repo, "--jobs", 16, "--agent", f"command:{auditor(0)}")
    took = medians([partial(ours, version) for version in VERSIONS], ARGS.rounds or 1)
    each = [1000 * one.cpu / count for one in took]
    print_row("Audit of 1,000 packages, CPU for each / the release", 0.5, each, unit="ms")


def writing():
    repo = repository("large", 200, 100)
    worktree = "git worktree add -q --detach ../tree && git worktree remove ../tree"

    def steps(count, version):
        step = {"goal": "Edit", "tools": ["read", "write"], "done": [{"run": "test -f new.txt"}]}
        edit = """echo $HANDRAIL_IDEMPOTENCY_KEY >new.txt; echo '{"status": "success"}'"""
        agents = {"editor": {"provider": "command", "run": edit}}
        contract = {"agents": agents, "steps": {f"s{n}": step for n in range(count)}}
        Path("steps.yaml").write_text(json.dumps(contract))
        return version.handrail("run", "steps.yaml", "--agent", "editor", "--repo", repo, home="w")

    for version in VERSIONS:
        steps(1, version)  # which leaves a checkout for the next run
    jobs = [partial(steps, count, version) for version in VERSIONS for count in (1, 11)]
    jobs.append(partial(timed, "sh", "-c", worktree, cwd=repo))
    *ours, theirs = map(clock, medians(jobs, ARGS.rounds or 3))
    first, eleven = ours[::2], ours[1::2]
    further = [(many - one) / 10 for one, many in zip(first, eleven, strict=True)]
    against = "20,000 files / `git worktree add` and `remove`"
    for work, figures in (
        ("A run of one warm writing step with a gate", first),
        ("Each further such step", further),
    ):
        print_row(f"{work}, {against}", 0.35, *((figure, theirs) for figure in figures))


def views():
    for contract, code, state in (("lanes", 0, "ended"), ("waiting", 3, "waiting")):
        homes = {f"{contract}-large": 10_000, f"{contract}-tiny": 1}
        for version in VERSIONS:
            for home, size in homes.items():
                run(contract, size, home=home, code=code)(version)
        for name in ("resume",) if code else ("show", "resume"):
            sides = (command(name, "last", home=home, code=code) for home in homes)
            against_itself(f"`{name}` of 10,000 lanes, {state} / of one", 5, *sides)


def listing():
    """Filling a store is slow, so the oldest version does it, and the other gets a copy."""
    fill = "import handrail, sys; w = handrail.load(sys.argv[1])\n"
    fill += "for _ in range(int(sys.argv[2])): handrail.run(w)"
    *newer, oldest = VERSIONS
    homes = {"many": 10_000, "single": 1}
    for home, count in homes.items():
        oldest.python("-c", fill, CASES / "one.yaml", count, home=home)
        for version in newer:
            files = shutil.ignore_patterns("runs")
            shutil.copytree(f"{oldest.name}-{home}", f"{version.name}-{home}", ignore=files)
    sides = (command("runs", home=home) for home in homes)
    against_itself("`runs` with 10,000 stored / with one", 5, *sides, rounds=9)


ALL = (one, loop, lanes, growth, state, audit, scopes, writing, views, listing)

if __name__ == "__main__":
    cases = {case.__name__: case for case in ALL}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    parser.add_argument("--release", default=RELEASE, metavar="REV", help="'' for none")
    parser.add_argument("--rounds", type=int, help="in place of each case's own number")
    parser.add_argument("--cpu", action="store_true", help="give CPU time, for a busy machine")
    ARGS = parser.parse_args()
    if unknown := set(ARGS.cases) - set(cases):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory(prefix="handrail-bench-") as scratch:
        os.chdir(scratch)
        VERSIONS = versions(ARGS.release)
        print_header()
        for name in ARGS.cases or cases:
            cases[name]()
