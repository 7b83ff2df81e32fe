"""The parent of every process that Handrail starts. It runs in a bare Python of its own.

Its last argument is a socket to Handrail. The job arrives on it, and the exit code goes back once
every descendant is dead. When Handrail closes its end, or dies, the job is ended. As a child
subreaper this process inherits the job's orphans, so none escapes by `setsid` or a double fork.
Where there is no prctl or /proc, only the job's process group is reached.

It starts once for every command, so it imports as little as it can.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` would import enum
import marshal
import os
import select
import sys
import time

INTERRUPT_SECONDS = 2.0  # for the job to act on SIGINT
LEFTOVER_SECONDS = 0.1  # for what it leaves behind
KILL_SECONDS = 5.0  # a process that survives SIGKILL this long is not ours to end
_PR_SET_CHILD_SUBREAPER = 36
_STATE, _PARENT, _SESSION, _STARTED = 0, 1, 3, 19  # in /proc/PID/stat, after the name


def identity(pid: int) -> str:
    """Names this process and no later one with the same pid. Empty if it cannot be known."""
    if not (stat := _stat(pid)):
        return ""
    try:
        with open("/proc/sys/kernel/random/boot_id", "rb") as boot:
            return f"{pid} {int(stat[_STARTED])} {boot.read().strip().decode('utf-8')}"
    except OSError:
        return ""


def family(leader: int, known: set[tuple[int, bytes]]) -> list[int]:
    """The living members of a supervisor's session and their descendants, without the supervisor.

    `known` remembers them between calls, since a killed parent no longer leads to its children.
    """
    names = os.listdir("/proc") if os.path.isdir("/proc/self") else []
    stats = {int(name): stat for name in names if name.isdigit() and (stat := _stat(int(name)))}
    children: dict[int, list[int]] = {}
    found = set()
    for pid, stat in stats.items():
        children.setdefault(int(stat[_PARENT]), []).append(pid)
        if int(stat[_SESSION]) == leader or (pid, stat[_STARTED]) in known:
            found.add(pid)
    waiting = list(found)
    while waiting:
        new = set(children.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    unseen = {(pid, stats[pid][_STARTED]) for pid in found} - known
    known |= unseen
    # A zombie is listed once all the same: its other threads may still be running.
    return [
        pid
        for pid in found - {leader}
        if stats[pid][_STATE] != b"Z" or (pid, stats[pid][_STARTED]) in unseen
    ]


def kill_family(leader: int) -> None:
    known: set[tuple[int, bytes]] = set()
    deadline = time.monotonic() + KILL_SECONDS
    while (living := family(leader, known)) and time.monotonic() < deadline:
        for pid in living:
            send(pid, signal.SIGKILL)
        time.sleep(0.002)


def send(pid: int, number: int) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        pass


def _stat(pid: int) -> list[bytes]:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read().rpartition(b")")[2].split()
    except OSError:
        return []


class _Job:
    def __init__(self, program: bytes, argv: list[bytes], env: dict[bytes, bytes]) -> None:
        self.signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        ignored = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT)
        self.pid = os.posix_spawn(program, argv, env, setpgroup=0, setsigdef=ignored)
        self.exit_code: int | None = None

    def reap(self) -> bool:
        """Collect the dead, and say whether any child is left."""
        try:
            while (dead := os.waitpid(-1, os.WNOHANG))[0]:
                if dead[0] == self.pid:
                    self.exit_code = os.waitstatus_to_exitcode(dead[1])
        except ChildProcessError:
            return False
        return True

    def wait(self, control: int) -> None:
        """Until the job exits, Handrail hangs up, or we are told to end."""
        while self.reap() and self.exit_code is None:
            if control in select.select([control, self.signals], [], [])[0]:
                return
            if set(os.read(self.signals, 4096)) != {signal.SIGCHLD}:
                return

    def end(self) -> None:
        send(-self.pid, signal.SIGINT)
        deadline = time.monotonic() + INTERRUPT_SECONDS
        while self.reap() and (now := time.monotonic()) < deadline:
            if self.exit_code is not None:
                deadline = min(deadline, now + LEFTOVER_SECONDS)
            if select.select([self.signals], [], [], deadline - now)[0]:
                os.read(self.signals, 4096)
        send(-self.pid, signal.SIGKILL)
        deadline = time.monotonic() + KILL_SECONDS
        while self.reap() and time.monotonic() < deadline:
            kill_family(os.getpid())


def _adopt_orphans() -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _supervise(given: int) -> None:
    control = os.dup(given)  # low enough for select(), and not inherited
    os.close(given)
    _adopt_orphans()
    with open(control, "rb", closefd=False) as reader:
        program, argv, env, record, hold = marshal.load(reader)
    for fd in (record, *hold):
        os.set_inheritable(fd, False)
    try:
        job = _Job(program, argv, env)
    except OSError as error:
        os.write(control, b"errno %d" % (error.errno or 0))
        return
    try:
        os.write(record, f"{identity(job.pid)}\n".encode())
        nothing = os.open(os.devnull, os.O_RDWR)
        for fd in (0, 1):  # so that the job alone decides when these pipes close
            os.dup2(nothing, fd)
        job.wait(control)
    finally:
        job.end()
    for fd in hold:
        os.close(fd)
    os.write(control, b"exit %d" % (-signal.SIGKILL if job.exit_code is None else job.exit_code))


def main() -> None:
    _supervise(int(sys.argv[-1]))
    os._exit(0)
