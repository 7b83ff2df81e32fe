"""Runs on Temporal, with the development server, PostgreSQL and every worker on this machine.

    scripts/install-servers.sh && python bench/fleet.py [--lanes 10000] [--only PART]

scale     no-op lanes: the time, and the largest history that Temporal had to keep
waiting   agents that only wait, as on a model: calls a second on 1, 2 and 4 workers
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
NO_OP = """import os
def answer(envelope):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write("x\\n")
    return {"status": "success"}
"""


def timed_run(cluster, agent, lanes, concurrency):
    """The seconds that it took, and the entries in its log."""
    path, calls = cluster.folder / "bench.yaml", cluster.folder / "calls"
    calls.write_text("")
    step = {"goal": "Nothing", "agent": "idle", "tools": []}
    each = {"for_each": list(range(lanes)), "concurrency": concurrency, "steps": {"work": step}}
    contract = {"workspace": "none", "agents": {"idle": agent}, "steps": {"each": each}}
    path.write_text(json.dumps(contract))
    env = os.environ | cluster.settings | {"HANDRAIL_HOME": str(cluster.folder / "submitter")}
    argv, began = [sys.executable, "-m", "handrail", "run", path, "--json"], time.monotonic()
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
    parser.add_argument("--only", choices=("scale", "waiting", "loss"))
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is stopped
    print(f"{os.cpu_count()} cores; load {load()} at the start\n", flush=True)
    if args.only in (None, "scale"):
        scale(args.lanes, args.concurrency)
    if args.only in (None, "waiting"):
        waiting()
    if args.only in (None, "loss"):
        loss("killed", signal.SIGKILL)
        loss("frozen", signal.SIGSTOP)


if __name__ == "__main__":
    main()
