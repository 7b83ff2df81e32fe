"""Handrail beside its peers, as medians of whole processes.

    python bench/speed.py [--repeats 5] [CASE...]

The two sides of a ratio take turns, after one run each that is not counted. Stores are durable as
shipped, in the system's temporary folder; set TMPDIR if that is in memory.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

CASES = Path(__file__).resolve().with_name("speed_cases")
HANDRAIL = Path(sys.executable).with_name("handrail")
ANSWER = {
    "status": "success",
    "summary": "nothing",
    "findings": [],
    "files_read": [],
    "files_modified": [],
}


class Took(NamedTuple):
    seconds: float
    megabytes: float


def timed(*argv, home=None, cwd=None, code=0):
    env = {name: text for name, text in os.environ.items() if not name.startswith("HANDRAIL_")}
    with tempfile.TemporaryDirectory(dir=".") as fresh, tempfile.TemporaryFile() as log:
        env["HANDRAIL_HOME"] = os.path.abspath(home or fresh)
        argv = [str(each).replace("@FRESH@", fresh) for each in argv]
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        started = time.perf_counter()
        process = subprocess.Popen(argv, env=env, cwd=cwd, **streams)
        _, status, usage = os.wait4(process.pid, 0)
        took = Took(time.perf_counter() - started, usage.ru_maxrss / 1024)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != code:
            log.seek(0)
            sys.exit(f"{shlex.join(argv)} exited {process.returncode}:\n{log.read()[-2000:]}")
    return took


def compare(work, target, ours, theirs, repeats=None):
    pairs = [(ours(), theirs()) for _ in range(1 + (repeats or ARGS.repeats))][1:]
    a, b = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
    verdict = "met" if a / b <= target else "missed"
    print(f"| {work} | {a:.2f} s | {b:.2f} s | {a / b:.2f} | {target} | {verdict} |", flush=True)
    return max(pair[0].megabytes for pair in pairs)


def run(contract, lanes=None, **how):
    inputs = []
    if lanes:
        Path(f"{lanes}.json").write_text(json.dumps({"items": list(range(lanes))}))
        inputs = ["--inputs", f"{lanes}.json"]
    return lambda: timed(HANDRAIL, "run", CASES / f"{contract}.yaml", *inputs, **how)


def peer(case, size):
    return lambda: timed(sys.executable, CASES / "peer.py", "@FRESH@/peer.db", case, size)


def repository(name, packages, files):
    for package in range(packages):
        (folder := Path(name, f"packages/p{package}")).mkdir(parents=True)
        for file in range(files):
            (folder / f"m{file}.py").write_text(f"VALUE_{package} = {file}\n" * 40)
    who = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Files"], ["gc", "-q"]):
        subprocess.run(["git", *who, *command], cwd=name, check=True)
    return Path(name).resolve()


def one():
    compare("One no-op step / LangGraph", 0.4, run("one"), peer("loop", 1))


def loop():
    compare("2,000 steps that write state / LangGraph", 0.7, run("loop"), peer("loop", 2000))


def lanes():
    compare("4,000 lanes, 32 at a time / LangGraph", 0.5, run("lanes", 4000), peer("lanes", 4000))


def growth():
    peak = compare("10,000 lanes / 1,000", 12, run("lanes", 10_000), run("lanes", 1000))
    verdict = "met" if peak <= 150 else "missed"
    print(f"| 10,000 lanes, peak memory | {peak:.0f} MB | | | 150 MB | {verdict} |")


def audit():
    repo, agent = repository("audited", 64, 20), Path("agent.sh").resolve()
    agent.write_text(f"cat >/dev/null; sleep 5; echo '{json.dumps(ANSWER)}'")
    ours = [HANDRAIL, "audit", repo, "--jobs", 16, "--agent", f"command:sh {agent}"]
    theirs = ["sh", "-c", f"ls packages | xargs -P16 -n1 sh {agent}"]
    work = "Audit of 64 packages, 5 s each / `xargs -P16`"
    compare(work, 1.10, lambda: timed(*ours), lambda: timed(*theirs, cwd=repo), repeats=3)


def writing():
    repo = repository("large", 200, 100)
    worktree = ["sh", "-c", "git worktree add -q --detach ../tree && git worktree remove ../tree"]

    def steps(count):
        step = {"goal": "Edit", "tools": ["read", "write"], "done": [{"run": "test -f new.txt"}]}
        edit = """echo $HANDRAIL_IDEMPOTENCY_KEY >new.txt; echo '{"status": "success"}'"""
        agents = {"editor": {"provider": "command", "run": edit}}
        contract = {"agents": agents, "steps": {f"s{n}": step for n in range(count)}}
        Path("steps.yaml").write_text(json.dumps(contract))
        return timed(HANDRAIL, "run", "steps.yaml", "--agent", "editor", "--repo", repo, home="w")

    def theirs():
        return timed(*worktree, cwd=repo)

    def further():
        return Took((steps(11).seconds - steps(1).seconds) / 10, 0)

    against = "20,000 files / `git worktree add` and `remove`"
    compare(
        f"A run of one warm writing step with a gate, {against}", 0.35, lambda: steps(1), theirs
    )
    compare(f"Each further such step, {against}", 0.35, further, theirs)


def views():
    for contract, code in (("lanes", 0), ("waiting", 3)):
        homes = [f"{contract}-large", f"{contract}-tiny"]
        for home, size in zip(homes, (10_000, 1), strict=True):
            run(contract, size, home=home, code=code)()
        for command in ("resume",) if code else ("show", "resume"):
            sides = [_command(command, "last", home=home, code=code) for home in homes]
            state = "waiting" if code else "ended"
            compare(f"`{command}` of 10,000 lanes, {state} / of one", 5, *sides)


def listing():
    fill = "import handrail, sys; w = handrail.load(sys.argv[1])\n"
    fill += "for _ in range(int(sys.argv[2])): handrail.run(w)"
    for home, count in (("many", 10_000), ("single", 1)):
        timed(sys.executable, "-c", fill, CASES / "one.yaml", count, home=home)
    sides = [_command("runs", home=home) for home in ("many", "single")]
    compare("`runs` with 10,000 stored / with one", 5, *sides)


def _command(*args, **how):
    return lambda: timed(HANDRAIL, *args, **how)


ALL = {case.__name__: case for case in (one, loop, lanes, growth, audit, writing, views, listing)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(ALL))
    parser.add_argument("--repeats", type=int, default=5)
    ARGS = parser.parse_args()
    print("| Work / against | Handrail | Other | Ratio | Target | |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="handrail-bench-") as scratch:
        os.chdir(scratch)
        for name in ARGS.cases or ALL:
            ALL[name]()
