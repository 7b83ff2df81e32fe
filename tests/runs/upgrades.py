"""Stand-ins for a later Handrail, whose core decides otherwise."""

import os
import signal
from itertools import count

from support.harness import handrail

from handrail.core.gates import evals
from handrail.engines import fingerprint
from handrail.store.base import Store


def upgrade(monkeypatch):
    """As an installation does, this changes the fingerprint of the code that decides."""
    monkeypatch.setattr(fingerprint, "_DECIDING", (*fingerprint._DECIDING, "system"))


def checks_twice(monkeypatch):
    """Each `run` gate is run a second time, so later effects have other ids."""
    check_run = evals.check_run

    def twice(*args):
        yield from check_run(*args)
        yield from check_run(*args)

    upgrade(monkeypatch)
    monkeypatch.setattr(evals, "check_run", twice)


def kill_at_statement(number, *command):
    """Run it in a fork, which is killed after so many statements of an adoption. Its exit code."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    replace_log, statements = Store.replace_log, count()

    def doomed(real):
        def statement(*args):
            rows = real(*args)
            if next(statements) == number:
                os.kill(os.getpid(), signal.SIGKILL)
            return rows

        return statement

    def counted(store, *args):
        store._query, store._insert = doomed(store._query), doomed(store._insert)
        replace_log(store, *args)
        del store._query, store._insert

    Store.replace_log = counted
    try:
        os._exit(handrail(*command).code)
    finally:
        os._exit(70)
