"""What a running agent does is seen as it happens, redacted, and is gone afterwards."""

import os
import pty
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from support.harness import COMMAND, handrail, wait_for
from support.stand_in import answer
from ui.samples import CONTROLS, fetch, held_run

from handrail.agents.base import ToolCall
from handrail.api import functions as api
from handrail.effects import activity
from handrail.effects.executor import Executor
from handrail.engines.options import Options
from handrail.records.facts import ToolUse
from handrail.runs.driver import drive
from handrail.runs.settings import settings_from
from handrail.runs.start import create_run
from handrail.store import open_store

TOKEN = "ghp_" + "a1B2" * 9


@contextmanager
def working_agent(project, work):
    """The agent does `work(request)`, and answers when the block ends."""
    may_answer, settings = threading.Event(), settings_from()

    class Working(Executor):
        def call(self, effect, request):
            work(request)
            may_answer.wait(120)
            return answer()

    workflow = api.load(project.contract("steps: {fix: {goal: Fix, agent: claude}}"))
    with closing(open_store(settings)) as store, ThreadPoolExecutor() as threads:
        run = create_run(settings, store, workflow, {}, project.repo)
        driven = threads.submit(drive, settings, store, run, Options(executor=Working()))
        try:
            yield run
        finally:
            may_answer.set()
        driven.result()


def recorded(project):
    with closing(sqlite3.connect(project.home / "handrail.db")) as database:
        return database.execute("SELECT value FROM meta WHERE name LIKE 'activity:%'").fetchall()


def on_a_terminal(*args, **variables):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    with subprocess.Popen([*COMMAND, *args], stdout=theirs, env=env), open(ours, "rb", 0) as screen:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := screen.read(4096):
                shown += more
    return shown.decode()


def test_tool_calls_and_changed_files_show_while_the_agent_works(project, site, monkeypatch):
    monkeypatch.setattr(activity, "_TICK_SECONDS", 0.02)
    project.commit({"old.py": "a\n", "same.py": "b\n", ".gitignore": "*.log\n"})

    def work(request):
        for name in ("old.py", "new.py", "noise.log"):
            (request.checkout / name).write_text("changed\n")
        reads = [ToolCall(ToolUse("read", "Read", paths=(f"file{n}.py",))) for n in range(500)]
        for number, read in enumerate(reads, 1):
            request.on_tool_call(number, read)
        command = f"curl {CONTROLS} {'x' * 250} {TOKEN} {'y' * 9_000}"
        request.on_tool_call(501, ToolCall(ToolUse("shell", "Bash", command)))
        request.on_tool_call(502, ToolCall(ToolUse("other", "not yet known")))
        request.on_tool_call(502, ToolCall(ToolUse("mcp", "notes/add"), {"text": TOKEN}))
        request.on_tool_call(10, reads[9])  # news of an old call does not make it the latest

    with working_agent(project, work) as run:
        wait_for(
            lambda: (
                "502 tool calls" in (out := handrail("watch", "--once").out) and "2 files" in out
            )
        )
        texts = [handrail(*args).out for args in (["watch", run, "--once"], ["show", run])]
        texts += [fetch(f"{site}{page}?run={run}&step=fix").text for page in ("run", "step")]
        (watched,) = handrail("watch", "--json").json
        assert watched["running"] == handrail("show", run, "--json").json["running"]
        seen = watched["running"][0]["activity"]
        assert (Path(seen["checkout"]) / "new.py").exists() and len(seen["latest"]) == 10
        for text in texts:
            assert "agent claude" in text and "new.py, old.py" in text and seen["checkout"] in text
            assert "file499.py" in text and "file9.py" not in text and "notes/add" in text
            assert "ghp_" not in text and "\x1b" not in text
        ((stored,),) = recorded(project)
        assert "ghp_" not in stored and len(stored) < 4_000
    assert recorded(project) == [] and "file499" not in handrail("events", run).out
    assert handrail("watch").out == "No run is running.\n"


@pytest.mark.slow
def test_watch_names_a_running_command_and_ends_with_the_run(project):
    with held_run(project):
        watcher = project.spawn("watch", "last")
        assert ": running (" in watcher.stdout.readline()
        assert "Running: slow, attempt 1: its command, for " in watcher.stdout.readline()
    assert ": succeeded (" in watcher.stdout.read() and watcher.wait() == 0


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_colour_unless_it_is_unwanted(project, no_colour):
    project.run("workspace: none\nsteps: {a: {run: 'echo a:  succeeded; false', retries: 0}}")
    shown = on_a_terminal("show", "last", NO_COLOR=no_colour)
    assert ("\x1b[31mfailed\x1b[0m" in shown, "\x1b" in shown) == (not no_colour,) * 2
    assert "\x1b[32m" not in shown  # what the command printed cannot pass for a verdict
    assert "\x1b" not in handrail("show", "last").out


def test_a_diff_is_coloured_on_a_terminal_and_exact_in_a_pipe(project):
    project.commit({"a": "-- old\n"})
    project.run("steps:\n  a: {run: echo ++ new > a}")
    shown = on_a_terminal("diff", "last")
    assert "\x1b[31m--- old\x1b[0m" in shown and "\x1b[32m+++ new\x1b[0m" in shown
    assert "\x1b[1m+++ b/a\x1b[0m" in shown and "\x1b" not in handrail("diff", "last").out
