"""What the stories of the crash sweep share: commands that are run under faults. See crashes.py."""

import json
import os
import shutil
import signal
import traceback
from contextlib import closing

from runs.crash_faults import Faults, Notes
from support.harness import Project, Ran, handrail, wait_for

from handrail.store.sqlite import SqliteStore
from handrail.testing.replay import replay

_STRAY = "setsid sleep 300 < /dev/null > /dev/null 2>&1 &"
_MOST_COMMANDS = 400


class Story:
    """A story has `FILES`, an `AGENT` and a `RUNNER`. Its `tell` gives how things stood at each
    end, which must be the same whatever struck."""

    def __init__(self, folder, **faults):
        """`folder/disk` holds the home and the repository. The rest is outside."""
        self.folder, self.notes, self._faults = folder, Notes(folder / "notes"), faults
        self.project = Project(folder / "disk", folder / "disk/home")
        self._filler, self._commands = folder / "disk/filler", 0
        self.project.commit(self.FILES)
        # Only a supervisor can end what has left its session.
        stray = "" if "supervisor" in faults["kinds"] else _STRAY
        (folder / "agent.sh").write_text(self.AGENT.replace("@STRAY@", stray))
        (folder / "runner.sh").write_text(self.RUNNER)
        os.environ["HANDRAIL_HOME"] = str(self.project.home)
        os.chdir(self.project.repo)

    def _command(self, act, *args):
        """In a fork. Gives how it ended, or None if it was killed, and whether a fault struck."""
        self._commands += 1
        assert self._commands < _MOST_COMMANDS, "it never ends"
        self.notes.add(f"command {args[0]}")
        struck = len(self.notes.of("struck"))
        if not (child := os.fork()):
            self._child(act, args)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL), f"{args[0]} gave a traceback"
        ran = None if status else Ran(*json.loads((self.folder / "result").read_text()))
        if ran:
            self.notes.add(f"ended {ran.code} {ran.err[-300:]!r}")
        if ran and ran.code == 0:
            wait_for(_no_process_is_left, 60)
        self._filler.unlink(missing_ok=True)
        return ran, len(self.notes.of("struck")) > struck

    def _child(self, act, args):
        code = 70
        try:
            faults = Faults(self.notes, self._filler, act=act, **self._faults)
            faults.install()
            ran = handrail(*args)
            faults.finish()
            (self.folder / "result").write_text(json.dumps([ran.code, ran.out, ran.err]))
            code = 0
        except BaseException:
            traceback.print_exc()
        os._exit(code)

    def _runs(self):
        with closing(SqliteStore(self.project.home)) as store:
            return store.runs()

    def _files(self):
        repo = self.project.repo
        paths = (path.relative_to(repo) for path in repo.rglob("*"))
        return {
            str(path): (repo / path).is_file() and (repo / path).read_text()
            for path in paths
            if path.parts[0] not in (".git", ".handrail-staged")
        }

    def _after_a_fault(self, ran, struck, start, *, runs):
        """After a kill or an error, `resume`; or `start` again, if there is no run yet."""
        error = (ran.json.get("error") if ran and ran.out else None) or {}
        assert struck or error.get("code") in ("keeps_dying", "git_failed", "io_failed"), ran
        assert error.get("code") != "internal", error
        return ["resume", "last", "--json"] if len(self._runs()) == runs else start

    def _tip(self, branch):
        # As git itself advises, when one was killed as it moved the branch.
        (self.project.repo / f".git/refs/heads/{branch}.lock").unlink(missing_ok=True)
        return self.project.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")

    def _check(self):
        lines = self.notes.lines()
        for number, line in enumerate(lines):
            if line.startswith("received "):
                assert line.replace("received", "called") not in lines[number:], f"again: {line}"
        with closing(SqliteStore(self.project.home)) as store:
            assert not any(replay(store, row.id) for row in store.runs())
        shutil.rmtree(self.project.home)


def _no_process_is_left():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False
