import fcntl
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import pytest
from support.clock import hold_clock

from handrail.records import limits
from handrail.records.failures import Failed, Stopped
from handrail.system.environment import child_environment
from handrail.system.process import Launcher, end_orphans
from handrail.system.redaction import Redactor

# A grandchild that leaves the session, loses its parent and ignores polite signals.
ESCAPE = """
(setsid sh -c 'trap "" INT TERM HUP; echo $$ > pid.new; mv pid.new pid; exec sleep 600' &)
while [ ! -e pid ]; do sleep 0.01; done
"""
OWNER = """
import fcntl, os, signal, sys, threading
from pathlib import Path
from handrail.system.process import Launcher
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
lock = os.open("lock", os.O_CREAT | os.O_RDWR)
fcntl.flock(lock, fcntl.LOCK_EX)
launcher = Launcher(Path("scratch").absolute(), threading.Event(), (lock,))
launcher.run(["sh", "-c", sys.argv[1]], cwd=Path(), env=os.environ, timeout=600)
"""


@pytest.fixture
def launcher(tmp_path):
    return Launcher(tmp_path / "scratch", threading.Event())


@pytest.fixture
def run(launcher, tmp_path):
    def run(script, **options):
        argv = ["sh", "-c", script] if isinstance(script, str) else script
        options = {"cwd": tmp_path, "env": child_environment({}), "timeout": 60, **options}
        return launcher.run(argv, **options)

    return run


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def pid_in(path):
    deadline = time.monotonic() + 30
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return int(path.read_text())


def start_owner(folder, script):
    argv = [sys.executable, "-c", OWNER, script]
    return subprocess.Popen(argv, cwd=folder, stderr=subprocess.DEVNULL)


def test_streams_and_exit_code(run, launcher):
    done = run("cat; printf 'e\\377' >&2; exit 3", stdin=b"x" * 200_000)
    assert (done.exit_code, done.ended_by) == (3, "exit")
    assert (done.stdout, done.stderr) == ("x" * 200_000, "e\\xff")
    assert not list(launcher.folder.iterdir())


def test_with_no_folder_and_no_input_both_are_empty(run):
    done = run("cat; ls -A; [ $PWD = $(pwd -P) ]", cwd=None)
    assert (done.stdout, done.exit_code) == ("", 0)


def test_a_program_inherits_no_descriptors_and_no_ignored_sigpipe(run):
    assert run(["ls", "/proc/self/fd"]).stdout.split() == ["0", "1", "2", "3"]
    assert run("yes | head -1").stderr == ""


@pytest.mark.parametrize(
    ("argv", "code"),
    [(["no-such"], "missing_program"), (["./bad"], "missing_program"), (["ls", "\0"], "bad_arg")],
)
def test_what_cannot_start(run, tmp_path, argv, code):
    (tmp_path / "bad").write_text("#!/no/such/interpreter\n")
    (tmp_path / "bad").chmod(0o755)
    with pytest.raises(Failed, match=code):
        run(argv)


def test_nothing_outlives_a_normal_exit(run, tmp_path):
    assert run(ESCAPE).exit_code == 0
    assert not alive(pid_in(tmp_path / "pid"))


def test_a_timeout_interrupts_and_then_ends_everything(run, tmp_path, monkeypatch):
    hold_clock(monkeypatch, "handrail.system.process", until=(tmp_path / "pid").exists)
    done = run(f"trap 'echo bye; exit 0' INT; {ESCAPE} sleep 600", timeout=1.2)
    assert (done.ended_by, done.stdout) == ("timeout", "bye\n")
    assert not alive(pid_in(tmp_path / "pid"))


@pytest.mark.slow
def test_a_program_that_ignores_the_interrupt_is_killed(run):
    done = run("trap '' INT; echo ready; sleep 600", on_line=lambda line: False)
    assert (done.ended_by, done.exit_code) == ("reader", -signal.SIGKILL)


def test_a_stop_ends_everything_and_starts_nothing_more(run, launcher, tmp_path):
    with pytest.raises(Stopped):
        run(f"{ESCAPE} echo ready; exec sleep 600", on_line=lambda line: launcher.stop.set())
    assert not alive(pid_in(tmp_path / "pid"))
    with pytest.raises(Stopped):
        run("touch started")
    assert not (tmp_path / "started").exists()


def test_a_reader_that_raises_leaves_nothing(run, tmp_path):
    with pytest.raises(ZeroDivisionError):
        run(f"{ESCAPE} echo ready; exec sleep 600", on_line=lambda line: 1 / 0)
    assert not alive(pid_in(tmp_path / "pid"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_after_our_own_death_the_lock_is_held_until_all_are_dead(tmp_path, number):
    with start_owner(tmp_path, f"{ESCAPE} exec sleep 600") as owner:
        pid = pid_in(tmp_path / "pid")
        owner.send_signal(number)
    with (tmp_path / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert not alive(pid)


def test_a_killed_supervisor_leaves_nothing(run, tmp_path):
    done = run("echo $$ > pid; kill -9 $PPID; exec sleep 600")
    assert done.exit_code == -signal.SIGKILL
    assert not alive(pid_in(tmp_path / "pid"))


def test_end_orphans_when_the_supervisor_died_with_us(tmp_path):
    script = "echo $PPID > parent; setsid sleep 600 & echo $! > new; sleep 0.1; mv new pid; wait"
    with start_owner(tmp_path, script) as owner:
        pid, supervisor = pid_in(tmp_path / "pid"), pid_in(tmp_path / "parent")
        os.kill(supervisor, signal.SIGSTOP)
        owner.kill()
    os.kill(supervisor, signal.SIGKILL)
    assert alive(pid)
    end_orphans(tmp_path / "scratch")
    assert not alive(pid)
    assert not list((tmp_path / "scratch").iterdir())


def test_end_orphans_spares_a_process_that_only_has_the_same_pid(tmp_path):
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as other:
        (tmp_path / "a.process").write_text(f"{other.pid} 1 another-boot\n")
        (tmp_path / "b.process").write_bytes(b"\0\xff\n\xfe")
        try:
            end_orphans(tmp_path)
            assert other.poll() is None
        finally:
            other.kill()


def test_endless_output_is_stopped_without_growing_memory(run, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", 48 * limits.MIB)
    tracemalloc.start()
    try:
        done = run(["yes", "x" * 999])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (done.ended_by, done.stdout_cut) == ("output_limit", True)
    assert peak < 8 * limits.MIB


def test_an_endless_line_is_stopped(run):
    assert run(["cat", "/dev/zero"], on_line=lambda line: True).ended_by == "output_limit"


def test_lines_end_only_at_newlines_however_they_are_read(run):
    lines = []
    run("printf 'a\\rb'; sleep 0.05; printf '\u2028c\\n\\nlast'", on_line=lines.append)
    assert lines == ["a\rb\u2028c".encode(), b"last"]


def test_a_secret_is_never_split_by_reads_or_by_the_cut(run):
    half = "aB3" * 6
    done = run(f"printf ghp_{half}; sleep 0.05; echo {half}; yes ghp_{half * 2} | head", keep=200)
    assert done.stdout_cut and half in done.stdout
    assert "aB3" not in Redactor().redact(done.stdout)


def test_start_talks_both_ways_and_leaves_nothing(launcher, tmp_path):
    argv = ["sh", "-c", f"{ESCAPE} echo note >&2; exec cat"]
    with launcher.start(argv, cwd=tmp_path, env=child_environment({})) as child:
        child.stdin.write(b"ping\n")
        child.stdin.flush()
        assert child.stdout.readline() == b"ping\n"
    assert child.stderr() == "note\n"
    assert not alive(pid_in(tmp_path / "pid"))


def test_a_stop_unblocks_a_read(launcher):
    env = child_environment({})
    with pytest.raises(Stopped), launcher.start(["sleep", "600"], cwd=None, env=env) as child:
        launcher.stop.set()
        assert child.stdout.read() == b""
