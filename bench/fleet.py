"""Runs on Temporal, with the development server, PostgreSQL and every worker on this machine.

    scripts/install-servers.sh && python bench/fleet.py [--lanes 10000] [--only PART]

scale     no-op lanes: the time, and the largest history that Temporal had to keep
waiting   agents that only wait, as on a model: calls a second on 1, 2 and 4 workers
writing   lanes that write, with a gate and a `setup`, on 1, 2 and 4 workers
loss      the time from killing or freezing a worker in mid-call to that call starting on another

A time is that of the whole `handrail run` process. Each run is checked: every lane succeeded, its
agent noted one call in a file, and the log replays.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.cluster import Cluster

from handrail.store.postgres import PostgresStore
from handrail.testing.replay import replay

SLOTS, WAIT_SECONDS, ROUNDS = 16, 5, 10
WRITING_SLOTS, WRITING_SECONDS, FILES = 4, 2, 1000
NO_OP = """import os
def answer(envelope):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write("x\\n")
    return {"status": "success"}
"""


def timed_run(cluster, agent, lanes, concurrency):
    step = {"goal": "Nothing", "agent": "idle", "tools": []}
    each = {"for_each": list(range(lanes)), "concurrency": concurrency, "steps": {"work": step}}
    return timed(cluster, {"workspace": "none", "agents": {"idle": agent}, "steps": {"each": each}})


def timed(cluster, contract, *flags):
    """The seconds that it took, and the entries in its log."""
    path, calls = cluster.folder / "bench.yaml", cluster.folder / "calls"
    calls.write_text("")
    lanes = len(contract["steps"]["each"]["for_each"])
    path.write_text(json.dumps(contract))
    env = os.environ | cluster.settings | {"HANDRAIL_HOME": str(cluster.folder / "submitter")}
    argv = [sys.executable, "-m", "handrail", "run", path, "--json", *flags]
    began = time.monotonic()
    ran = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=3600)
    seconds = time.monotonic() - began
    assert ran.returncode == 0, ran.stderr[-2000:]
    result = json.loads(ran.stdout)
    assert [lane["status"] for lane in result["steps"][0]["lanes"]] == ["succeeded"] * lanes
    assert len(calls.read_text().split()) == lanes
    with closing(PostgresStore(cluster.store)) as store:
        assert replay(store, result["run"]) is None
        return seconds, store.last_seq(result["run"])


async def histories(client):
    """Events and bytes of each."""
    listed = [each.raw_info async for each in client.list_workflows()]
    return [(each.history_length, each.history_size_bytes) for each in listed]


def scale(lanes, concurrency):
    with Cluster() as cluster:
        (installed := cluster.folder / "installed").mkdir()  # so it runs in a worker's thread
        (installed / "no_op.py").write_text(NO_OP)
        variables = {"PYTHONPATH": str(installed), "CALLS": str(cluster.folder / "calls")}
        for _ in range(2):
            cluster.start_worker(SLOTS, **variables)
        agent = {"provider": "python", "call": "no_op:answer"}
        seconds, entries = timed_run(cluster, agent, lanes, concurrency)
        while cluster.ask(lambda c: c.count_workflows("ExecutionStatus = 'Running'")).count:
            time.sleep(1)  # only a closed workflow is listed with its size
        events, sizes = zip(*cluster.ask(histories), strict=True)
    print(f"{lanes:,} no-op lanes, {concurrency:,} at once, on 2 workers of {SLOTS} slots")
    print(f"  time: {seconds:.0f} s, {lanes / seconds:.1f} lanes a second; load {load()}")
    print(f"  largest history: {max(events):,} events, {max(sizes) / 1000:.0f} kB")
    print(f"  workflows: {len(events):,}; entries in the log: {entries:,}\n", flush=True)


def waiting():
    print(f"Agents that wait {WAIT_SECONDS} s; {SLOTS} slots a worker, {ROUNDS} calls a slot\n")
    print("| Workers | Calls | Time | Calls a second | Of the ideal | Load |\n" + "|---" * 6 + "|")
    with Cluster() as cluster:
        agent = shell_agent(cluster, f"sleep {WAIT_SECONDS}; ")
        for workers in (1, 2, 4):
            while len(cluster.workers) < workers:
                cluster.start_worker(SLOTS)
            lanes = workers * SLOTS * ROUNDS
            seconds, _ = timed_run(cluster, agent, lanes, 2 * workers * SLOTS)
            rate, share = lanes / seconds, ROUNDS * WAIT_SECONDS / seconds
            cells = [workers, lanes, f"{seconds:.0f} s", f"{rate:.1f}", f"{share:.0%}", load()]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print()


def writing(lanes, fleets):
    print(f"{lanes} writing lanes; {WRITING_SLOTS} slots a worker, {FILES:,} files\n")
    columns = ["Workers", "Time", "Of that, merging", "Lanes a second", "Runs of `setup`"]
    columns += ["CPU a lane", "Load"]
    print(f"| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|")
    for workers in fleets:
        with Cluster() as cluster:
            for _ in range(workers):
                cluster.start_worker(WRITING_SLOTS)
            contract = writing_contract(cluster, lanes, 2 * workers * WRITING_SLOTS)
            repo, before = repository(cluster.folder / "repo"), cpu_seconds(cluster)
            seconds, _ = timed(cluster, contract, "--repo", repo)
            cpu = {part: used - before[part] for part, used in cpu_seconds(cluster).items()}
            take = [sys.executable, "-m", "handrail", "apply", "last"]
            env = os.environ | cluster.settings | {"HANDRAIL_HOME": str(cluster.folder / "taker")}
            subprocess.run(take, cwd=repo, env=env, check=True, stdout=subprocess.DEVNULL)
            assert len(list(repo.glob("made/*"))) == lanes
            cells = [workers, f"{seconds:.0f} s", f"{merging_seconds(cluster):.0f} s"]
            cells += [f"{lanes / seconds:.1f}", len((cluster.folder / "setups").read_text())]
            cells += [
                ", ".join(f"{part} {used / lanes:.2f} s" for part, used in cpu.items()),
                load(),
            ]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print()


def writing_contract(cluster, lanes, concurrency):
    write = f'sleep {WRITING_SECONDS}; mkdir -p made; echo x > "made/$HANDRAIL_IDEMPOTENCY_KEY"; '
    setup = "sleep 1; mkdir -p node_modules; cd node_modules; seq 200 | xargs touch; "
    gate = {"run": "test -d made -a -e node_modules/200"}
    step = {"goal": "Write", "agent": "writer", "tools": ["read", "write"], "done": [gate]}
    each = {"for_each": list(range(lanes)), "concurrency": concurrency, "steps": {"work": step}}
    return {
        "workspace": {"setup": [f"{setup}printf x >> {cluster.folder}/setups"]},
        "agents": {"writer": shell_agent(cluster, write)},
        "steps": {"each": each},
    }


def repository(folder):
    for number in range(FILES):
        (package := folder / f"p{number // 50}").mkdir(parents=True, exist_ok=True)
        (package / f"m{number}.py").write_text(f"VALUE = {number}\n" * 40)
    (folder / ".gitignore").write_text("node_modules/\n")
    who = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Files"]):
        subprocess.run(["git", *who, *command], cwd=folder, check=True)
    return folder


def merging_seconds(cluster):
    """From the end of the last lane to the last merge."""
    with closing(PostgresStore(cluster.store)) as store:
        entries = store.entries(store.runs(limit=1)[0].id, types=("lane_changed", "merged"))
        last = {entry.type: entry.time for entry in entries}
    return last["merged"] - last["lane_changed"]


def cpu_seconds(cluster):
    """So far, with that of the programs which they have started and waited for. Linux only."""

    def used(process):
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    return {"workers": sum(map(used, cluster.workers)), "Temporal": used(cluster.temporal)}


def loss(how, number):
    with Cluster() as cluster, ThreadPoolExecutor() as threads:
        starts, doomed = cluster.folder / "starts", cluster.start_worker()
        script = 'if [ -e "$1" ]; then touch "$1.again"; else touch "$1"; sleep 600; fi; '
        run = threads.submit(timed_run, cluster, shell_agent(cluster, script, starts), 1, 1)
        while not (starts.exists() or run.done()):
            time.sleep(0.1)
        cluster.start_worker()
        doomed.send_signal(number)
        killed = time.time()
        run.result()
        seconds = starts.with_suffix(".again").stat().st_mtime - killed
    print(f"A {how} worker's call started again after {seconds:.0f} s; load {load()}")


def shell_agent(cluster, script, *arguments):
    script += """echo x >> "$0"; echo '{"status": "success"}'"""
    argv = ["sh", "-c", script, cluster.folder / "calls", *arguments]
    return {"provider": "command", "run": [*map(str, argv)]}


def load():
    return f"{os.getloadavg()[0]:.1f}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--lanes", type=int, default=10_000)
    parser.add_argument("--concurrency", type=int, default=2_500, help="of the no-op lanes")
    parser.add_argument("--only", choices=("scale", "waiting", "writing", "loss"))
    parser.add_argument("--writing-lanes", type=int, default=200)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4], help="for writing")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is stopped
    print(f"{os.cpu_count()} cores; load {load()} at the start\n", flush=True)
    if args.only in (None, "scale"):
        scale(args.lanes, args.concurrency)
    if args.only in (None, "waiting"):
        waiting()
    if args.only in (None, "writing"):
        writing(args.writing_lanes, args.workers)
    if args.only in (None, "loss"):
        loss("killed", signal.SIGKILL)
        loss("frozen", signal.SIGSTOP)


if __name__ == "__main__":
    main()
