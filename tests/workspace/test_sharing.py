import os
import queue
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail.records.failures import Failed
from handrail.workspace import collect_garbage
from handrail.workspace.files import locked

WORKER = """
import itertools, pathlib, sys, threading
from handrail.records.checkouts import WorkspaceSpec
from handrail.system.process import Launcher
from handrail.workspace import Workspace, collect_garbage

folder, run, rounds = pathlib.Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
workspace = Workspace(folder / "state", folder / "repo", run, WorkspaceSpec())
for round in range(rounds):
    tree = workspace.snapshot().tree
    with workspace.checkout(tree, Launcher(folder, threading.Event())) as checkout:
        (checkout.path / "b.txt").write_text(f"{run} {round}")
        workspace.pin(new := checkout.freeze())
    print(new, flush=True)
    collect_garbage(folder / "state")
"""


def worker(bench, run, rounds):
    argv = [sys.executable, "-c", WORKER, bench.folder, run, str(rounds)]
    return subprocess.Popen(argv, stdout=subprocess.PIPE, text=True)


def fsck(bench):
    bench.sh("git --git-dir workspaces/*/git fsck --no-dangling", bench.home)


@pytest.mark.slow
def test_eight_processes_share_a_home(bench):
    bench.commit()
    for run, process in [(f"r{n}", worker(bench, f"r{n}", 2)) for n in range(8)]:
        tree = process.communicate()[0].split()[1]
        assert process.returncode == 0
        assert bench.workspace(run).read(tree, ["b.txt"]) == {"b.txt": f"{run} 1".encode()}
    fsck(bench)


def test_a_run_that_is_stopped_with_a_lock_is_waited_for_and_named(bench, monkeypatch):
    said = queue.Queue()
    monkeypatch.setattr("handrail.system.lock_wait._QUIET_SECONDS", 0)
    monkeypatch.setattr("handrail.system.lock_wait.say", said.put)
    bench.commit()
    start = bench.workspace().snapshot()
    with ThreadPoolExecutor() as pool:
        with locked(next(bench.home.glob("workspaces/*/snapshot.lock"))):
            other = pool.submit(bench.workspace("r2").snapshot)
            assert "Ctrl-Z" in said.get(timeout=60) and not other.done()
        assert other.result() == start


def test_threads_freeze_the_same_tree(bench):
    bench.commit()
    workspace = bench.workspace()
    tree = workspace.snapshot().tree

    def lane(number):
        return bench.attempt(workspace, tree, "echo x > new", only=("src",) if number % 2 else None)

    with ThreadPoolExecutor(8) as pool:
        (new,) = set(pool.map(lane, range(8)))
    assert workspace.diff(tree, new)[0].paths == ("new",)
    fsck(bench)


@pytest.mark.parametrize("delay", [0.01, 0.05])
def test_a_kill_loses_nothing_that_was_pinned(bench, delay):
    bench.commit()
    with worker(bench, "killed", 1000) as process:
        pinned = process.stdout.readline().strip()
        time.sleep(delay)
        os.kill(process.pid, signal.SIGKILL)
    workspace = bench.workspace("killed")
    assert workspace.read(bench.attempt(workspace, pinned, "true"), ["b.txt"]) == {
        "b.txt": b"killed 0"
    }


def test_stale_locks_and_a_damaged_slot_are_mended(bench):
    bench.commit()
    workspace = bench.workspace()
    tree = workspace.snapshot().tree
    assert workspace.files(bench.attempt(workspace, tree, 'rm -rf "$PWD"')) == []
    damage = "cd workspaces/*; touch cache/snapshot.index.lock; cd slots/*0; touch index.lock"
    bench.sh(damage + "; echo junk > index; touch work/half", bench.home)
    bench.sh("touch new")
    tree = workspace.snapshot().tree
    assert bench.attempt(workspace, tree, "test ! -e half; test -e new") == tree


def test_a_checkout_is_not_reused_while_a_descendant_holds_it(bench):
    workspace = bench.workspace()
    tree = workspace.snapshot().tree
    with workspace.checkout(tree, bench.launcher) as first:
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=first.launcher.hold)
    with child, workspace.checkout(tree, bench.launcher) as second:
        assert second.path != first.path


def test_garbage_is_what_no_run_needs(bench):
    bench.commit()
    kept, dropped = bench.workspace("kept"), bench.workspace("dropped")
    tree = dropped.snapshot().tree
    old = bench.attempt(dropped, tree, "echo old > old")
    with kept.checkout(old, bench.launcher) as live:
        dropped.forget()
        collect_garbage(bench.home)
        (live.path / "old").rename(live.path / "new")
        kept.pin(new := live.freeze())
    collect_garbage(bench.home)
    assert not live.path.exists() and kept.read(new, ["new"]) == {"new": b"old\n"}
    with pytest.raises(Failed):
        kept.files(old)
    assert kept.snapshot().tree == tree
    fsck(bench)


def test_two_homes_share_trees_through_a_remote(bench):
    bench.commit()
    bench.sh("git init -q --bare ../remote; git push -q ../remote main")
    remote = str(bench.folder / "remote")
    bench.workspace("r10", remote=remote).snapshot()
    here = bench.workspace(remote=remote)
    there = bench.workspace(repo=bench.folder / "absent", home=bench.folder / "far", remote=remote)
    start = here.snapshot()
    ours = bench.attempt(here, start.tree, "touch ours")
    theirs = bench.attempt(there, start.tree, "touch theirs x.log")
    there.pin(merged := there.merge(start.tree, ours, theirs))
    here.apply(start.tree, merged)
    assert bench.sh("git status -s") == "?? ours\n?? theirs"
    there.forget()
    left = bench.sh("git for-each-ref --format='%(refname)'", remote).split()
    assert left == [f"refs/handrail/r10/{start.tree}", "refs/heads/main"]
    with pytest.raises(Failed, match="environment_error"):
        there.files("1" * 40)
