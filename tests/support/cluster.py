"""Temporal, PostgreSQL, a git remote and workers, on loopback and in a temporary folder.

The tests, scripts/dev-cluster.py and bench/fleet.py all start theirs with this.
"""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg
from temporalio.client import Client

_TOOLS = Path(__file__).parents[2] / ".tools/temporal/bin"


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    found = shutil.which(
        name, path=os.pathsep.join([*map(str, [_TOOLS, *debian]), *os.get_exec_path()])
    )
    if not found:
        raise SystemError(f"{name} is missing; run scripts/install-servers.sh")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self, temporal_port=None, ui=False):
        self.folder = Path(tempfile.mkdtemp(prefix="handrail-cluster-"))
        self.folder.chmod(0o711)  # PostgreSQL refuses to be root, and must get through
        self.password = os.urandom(12).hex()
        self.postgres_port, self.temporal_port = free_port(), temporal_port or free_port()
        self.ui_port = free_port() if ui else None
        self.store = self.database("postgres")
        self.engine = f"temporal://127.0.0.1:{self.temporal_port}"
        self.remote = str(self.folder / "remote.git")
        self.workers, self._started, self.postgres, self.temporal = [], 0, None, None

    @property
    def settings(self):
        values = {"STORE": self.store, "ENGINE": self.engine, "REMOTE": self.remote}
        ours = {f"HANDRAIL_{name}": value for name, value in values.items()}
        return ours | {"TEMPORAL_CONFIG_FILE": os.devnull}  # a profile is for some other server

    def __enter__(self):
        try:
            subprocess.run(["git", "init", "-q", "--bare", self.remote], check=True)
            self.start_postgres()
            self.start_temporal()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop_workers()
        for process, at_once in ((self.temporal, signal.SIGKILL), (self.postgres, signal.SIGQUIT)):
            if process:
                _end(process, at_once)
        shutil.rmtree(self.folder, ignore_errors=True)

    def database(self, name):
        return f"postgresql://handrail:{self.password}@127.0.0.1:{self.postgres_port}/{name}"

    def sql(self, statement, database=None):
        with psycopg.connect(database or self.store, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def start_postgres(self):
        folder = self.folder / "postgres"
        who = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        if not folder.exists():
            folder.mkdir(mode=0o700)
            (folder / "password").write_text(self.password)
            for path in (folder, folder / "password") if who else ():
                shutil.chown(path, **who)
            argv = [program("initdb"), "-D", "data", "-U", "handrail", "--pwfile", "password"]
            argv += ["-A", "scram-sha-256", "-E", "UTF8", "--locale", "C", "--no-sync"]
            subprocess.run(argv, cwd=folder, check=True, stdout=subprocess.DEVNULL, **who)
        argv = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-k", ""]
        self.postgres = self._spawn(
            "postgres", [*argv, "-p", self.postgres_port], cwd=folder, **who
        )
        self._await("postgres", self.postgres, lambda: self.sql("SELECT 1"))

    def stop_postgres(self):
        _end(self.postgres, signal.SIGINT)

    def start_temporal(self):
        argv = [program("temporal"), "server", "start-dev", "--ip", "127.0.0.1"]
        argv += ["--port", self.temporal_port, "--db-filename", self.folder / "temporal.db"]
        argv += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        argv += ["--dynamic-config-value", "matching.enableFairness=true"]
        for side in ("Read", "Write"):  # turns are taken within a partition, and not across them
            argv += ["--dynamic-config-value", f"matching.numTaskqueue{side}Partitions=1"]
        argv += ["--ui-port", self.ui_port] if self.ui_port else ["--headless"]
        self.temporal = self._spawn("temporal", argv)
        self._await("temporal", self.temporal, lambda: self.ask(lambda c: c.count_workflows()))

    def kill_temporal(self):
        _end(self.temporal, signal.SIGKILL)

    def ask(self, question):
        """Await `question(client)`."""

        async def connected():
            return await question(await Client.connect(f"127.0.0.1:{self.temporal_port}"))

        return asyncio.run(connected())

    def start_worker(self, jobs=4, **variables):
        """With a home of its own. Its `log` is a path."""
        self._started += 1
        name = f"worker-{self._started}"
        env = {**os.environ, **self.settings, "HANDRAIL_HOME": str(self.folder / name), **variables}
        argv = [sys.executable, "-m", "handrail", "worker", "--jobs", jobs]
        worker = self._spawn(name, argv, env=env)
        worker.log, worker.home = self.folder / f"{name}.log", self.folder / name
        self.workers.append(worker)
        self._await(name, worker, lambda: "at once" in worker.log.read_text())
        return worker

    def stop_workers(self):
        while self.workers:
            _end(self.workers.pop(), signal.SIGKILL)  # their supervisors end what they started

    def _spawn(self, name, argv, **how):
        with (self.folder / f"{name}.log").open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return subprocess.Popen([*map(str, argv)], start_new_session=True, **streams, **how)

    def _await(self, name, process, ready):
        deadline = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(Exception):
                if ready():
                    return
            time.sleep(0.1)
        raise SystemError(f"{name} did not start:\n{(self.folder / f'{name}.log').read_text()}")


def _end(process, number):
    process.send_signal(number)
    try:
        process.wait(30)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
