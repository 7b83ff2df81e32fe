"""A database, a task queue and their workers."""

import os
import time
from contextlib import closing, contextmanager

import psycopg
from support.harness import handrail, wait_for

from handrail.store.postgres import PostgresStore
from handrail.testing.replay import replay

FIX = """
    steps:
      plan: {goal: Plan}
      fix: {goal: Fix, tools: [read, write], retries: 0, done: [{run: test -s fixed}]}
"""


class Fleet:
    def __init__(self, cluster):
        self.cluster, self.name = cluster, f"fleet_{os.urandom(4).hex()}"
        cluster.sql(f"CREATE DATABASE {self.name}")
        self.store, self._workers = cluster.database(self.name), []
        own = {"HANDRAIL_STORE": self.store, "TEMPORAL_TASK_QUEUE": self.name}
        self.settings = cluster.settings | own

    def worker(self, jobs=4, **variables):
        self._workers.append(self.cluster.start_worker(jobs, **self.settings | variables))
        return self._workers[-1]

    def sql(self, statement):
        return self.cluster.sql(statement, self.store)

    @contextmanager
    def locked(self, table):
        """Against writes."""
        with psycopg.connect(self.store) as connection:
            connection.execute(f"LOCK handrail.{table} IN EXCLUSIVE MODE")
            yield

    def histories(self, run):
        """Those of the run's workflows, once all have closed."""

        async def fetch(client):
            found = client.list_workflows(f"WorkflowId STARTS_WITH 'handrail-{run}'")
            listed = [each async for each in found]
            if all(each.close_time for each in listed):
                handles = [client.get_workflow_handle(w.id, run_id=w.run_id) for w in listed]
                return [await handle.fetch_history() for handle in handles]
            return None

        return wait_for(lambda: self.cluster.ask(fetch))

    def close(self):
        """Every run that was made is replayed."""
        for worker in self._workers:
            worker.kill()
            worker.wait()
        with closing(PostgresStore(self.store)) as store:
            for row in store.runs():
                assert replay(store, row.id) is None
        for worker in self._workers:
            assert "Traceback" not in (log := worker.log.read_text()), log


def fixing(first=None):
    """The script for FIX. The latch `first` holds up one call, which writes another text."""
    held = [{"sh": first.sh, "write": {"fixed": "first\n"}}] if first else []
    return {"fix": [*held, {"write": {"fixed": "again\n"}}]}


def until(status, run="last"):
    """Only looks, so that the run gets there with no help from a command."""
    deadline = time.monotonic() + 150
    while (ran := handrail("show", run, "--json")).json["status"] != status:
        assert time.monotonic() < deadline, ran.out
        time.sleep(0.3)  # each look is a new connection
    return ran


def applied(project, name="fixed"):
    ran = handrail("apply", "last")
    assert ran.code == 0, ran.err
    return (project.repo / name).read_text()
