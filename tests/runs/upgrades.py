"""Stand-ins for a later Handrail, whose core decides otherwise."""

import os
import shutil
import signal
from itertools import count
from pathlib import Path

from runs.helpers import lines
from support.harness import handrail

from handrail.core.gates import evals
from handrail.engines import fingerprint
from handrail.store.base import Store

CONTRACT = """
    steps:
      reserve:
        run: echo reserve >> @DIR@/notes
        once: true
        compensate: {run: echo release >> @DIR@/notes}
      work:
        goal: Work
        tools: [read, write]
        done: [{min_files: 1}, {run: echo gate >> @DIR@/gates}]
      name: {ask: Which name?}
      approve: {ask: Go on?}
      more: {goal: More}
    outputs: {name: steps.name.output}
"""
SECOND_TRY_WRITES = {"work": [{}, {"write": {"a.txt": "a"}}]}


def waiting_run(project):
    """It has paid for two calls, a `once` command and a reply."""
    run = project.run(CONTRACT, script=SECOND_TRY_WRITES).json["run"]
    assert handrail("answer", run, "Ada").code == 3
    return run


def assert_finished_with_nothing_repeated(project, ran):
    assert ran.code == 0, ran.err
    assert "Ada" in str(ran.json["outputs"])
    assert [call["step"] for call in project.calls()] == ["work", "work", "more"]
    assert lines(project.folder / "notes") == ["reserve"]


def edited_source(project):
    """The variables under which a process runs a copy of the source that checks each gate twice."""
    source = project.folder / "edited/handrail"
    shutil.copytree(Path(evals.__file__).parents[2], source)
    gates = source / "core/gates/evals.py"
    text = gates.read_text()
    assert "in gates:" in text
    gates.write_text(text.replace("in gates:", "in (*gates, *gates):"))
    return {"PYTHONPATH": str(source.parent)}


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


def assert_adopted_despite_kills(project, monkeypatch, waiting):
    checks_twice(monkeypatch)
    before, kills = handrail("events", waiting).out, 0
    while _kill_at_statement(kills, "resume", waiting) == -signal.SIGKILL:
        kills += 1
        assert kills < 100 and handrail("events", waiting, "--original").out == before
    assert kills > 10 and handrail("events", waiting).out != before
    assert_finished_with_nothing_repeated(project, handrail("answer", waiting, "yes", "--json"))


def _kill_at_statement(number, *command):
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
