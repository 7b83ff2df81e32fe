"""One story of the crash sweep, as the owner of a run lives it. See crashes.py.

run     two lanes, a rejected attempt, a gated merge, a proof by the `tests` gate, a `once`
        command, a question, a failure, a compensation, a `retry`, and success
rerun   with one gate edited, which must need no agent and no second charge
apply   into a tree with edits of its own, several times over, and then onto a branch
"""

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

CONTRACT = """
    name: crashes
    state: {merged: {type: integer, default: 0}}
    agents: {worker: {provider: command, run: [sh, "@OUT@/agent.sh", "@OUT@"]}}
    steps:
      each:
        for_each: [a, b]
        steps:
          fix:
            agent: worker
            goal: Write the file
            tools: [read, write]
            done: [{name: good, run: "! grep -r bad src"}]
            retries: {tool: 9, backoff: 0s}
        set: {merged: state.merged + 1}
      prove:
        agent: worker
        goal: Mend it, with a test
        tools: [read, write]
        done: [{tests: [sh, "@OUT@/runner.sh"], report: junit.xml, prove: true}]
        retries: {tool: 9, backoff: 0s}
      charge:
        run: echo "charged $HANDRAIL_IDEMPOTENCY_KEY" >> @OUT@/notes
        once: true
      approve: {ask: "Ship it?", output: {ship: boolean}}
      reserve:
        run: echo held >> src/log && touch "@OUT@/held/$HANDRAIL_IDEMPOTENCY_KEY"
        compensate: {run: 'rm -f "@OUT@/held/$HANDRAIL_IDEMPOTENCY_KEY"'}
      ship:
        run: test -e @OUT@/mended && rm -r old && echo shipped > old
        retries: 0
    outputs: {ship: steps.approve.output.ship}
    finally:
      - run: cat >> @OUT@/alerts
"""
# It appends, so that work which was not undone shows, and it may leave a process behind.
AGENT = """
    set -e
    envelope=$(cat)
    case $envelope in *'"step": "prove"'*) lane=p;; *'each[a]'*) lane=a;; *) lane=b;; esac
    case $lane$envelope in [ap]*|*gate_failed*) text=good;; *) text=bad;; esac
    echo "called $lane-$text" >> "$1/notes"
    echo $text >> src/$lane
    if [ $lane = p ]; then echo 'test -e src/p' >> tests/test_new.sh; fi
    @STRAY@
    echo "answered $lane-$text" >> "$1/notes"
    echo "{\\"status\\": \\"success\\", \\"summary\\": \\"$lane-$text\\"}"
"""
STRAY = "setsid sleep 300 < /dev/null > /dev/null 2>&1 &"
RUNNER = """
    code=0
    for test in tests/*.sh; do
        if (. ./$test); then failure=; else failure='<failure/>' code=1; fi
        cases="$cases<testcase classname='$test' name='it'>$failure</testcase>"
    done
    echo "<testsuite>$cases</testsuite>" > junit.xml && exit $code
"""
FILES = {"src/log": "a\nb\nc\nd\ne\n", "old/x": "x\n", "old/y/z": "z\n", "tests/test_old.sh": ":\n"}
_APPLIES, _MOST_COMMANDS = 3, 400


class Story:
    def __init__(self, folder, **faults):
        """`folder/disk` holds the home and the repository. The rest is outside."""
        self.folder, self.notes, self._faults = folder, Notes(folder / "notes"), faults
        self.project = Project(folder / "disk", folder / "disk/home")
        self._filler, self._commands = folder / "disk/filler", 0
        self.project.commit(FILES)
        # Only a supervisor can end what has left its session.
        stray = "" if "supervisor" in faults["kinds"] else STRAY
        (folder / "agent.sh").write_text(AGENT.replace("@STRAY@", stray))
        (folder / "runner.sh").write_text(RUNNER)
        (folder / "held").mkdir()
        (folder / "alerts").touch()
        os.environ["HANDRAIL_HOME"] = str(self.project.home)
        os.chdir(self.project.repo)

    def tell(self):
        """How things stood at each end. It must be the same whatever struck."""
        contract = CONTRACT.replace("@OUT@", str(self.folder))
        ends = self._see_through("run", self.project.run_arguments(contract), runs=1)
        self.project.contract(contract.replace('runner.sh"', 'runner.sh", edited'))
        calls = self.notes.of("called")
        ends += self._see_through("rerun", ["rerun", "last", "--json"], runs=2)
        assert self.notes.of("called") == calls, "the rerun called an agent"
        assert self.project.git("status", "--porcelain", "--ignored") == ""
        ends += [self._apply(f"apply-{number}") for number in range(_APPLIES)]
        ends.append(self._branch())
        self._check()
        return ends

    def _see_through(self, act, start, *, runs):
        """After a kill or an error, `resume`; or `start` again, if there is no run yet."""
        args, ends = start, []
        while True:
            ran, struck = self._command(act, *args)
            result = ran.json if ran and ran.out else {"status": "cut off"}
            if result["status"] == "needs_input":
                happened = "done" if self.notes.of("charged") else "rerun"
                asked = result["questions"][0]["step"]
                assert asked in ("approve", "charge"), result["questions"]
                args = ["answer", "last", "true" if asked == "approve" else happened, "--json"]
            elif result["status"] == "failed":
                assert result["error"]["fields"].get("step", "ship") == "ship", result["error"]
                ends = ends or [self._standing(result)]
                (self.folder / "mended").touch()
                args = ["retry", "last", "--json"]
            elif result["status"] == "succeeded":
                return [*ends, self._standing(result)]
            else:
                cause = (result.get("error") or {}).get("code")
                assert struck or cause in ("keeps_dying", "git_failed", "io_failed"), ran
                assert cause != "internal", result["error"]
                args = ["resume", "last", "--json"] if len(self._runs()) == runs else start

    def _apply(self, act):
        """It leaves the tree as before or as after. If it is killed between, the next one does."""
        self.project.git("checkout", "-q", ".")
        self.project.git("clean", "-qfd")
        (self.project.repo / "src/log").write_text("mine\n" + FILES["src/log"])
        left, was_cut = [self._files()], False
        while True:
            ran, struck = self._command(act, "apply", "last")
            is_cut = (self.project.repo / ".handrail-staged/plan").exists()
            assert not is_cut or was_cut or not ran, f"it ended in mid-swap: {ran}"
            if is_cut and not ran:
                self.notes.add("mid-swap")
            if not (was_cut := is_cut):
                left.append(self._files())
                if ran and "nothing was applied" in ran.err:
                    assert left[-1] == left[-2], ran
            if ran and ran.code == 0:
                assert all(files in (left[0], left[-1]) for files in left), "half applied"
                assert not (self.project.repo / ".handrail-staged").exists()
                return left[-1]
            assert struck, ran

    def _branch(self):
        before = self._files()
        while not self.project.git("branch", "--list", "result"):
            ran, struck = self._command("apply-branch", "apply", "last", "--branch", "result")
            assert struck or ran.code == 0, ran
            # As git itself advises, when one was killed as it made the branch.
            (self.project.repo / ".git/refs/heads/result.lock").unlink(missing_ok=True)
        assert self._files() == before
        self.project.git("fsck", "--no-dangling", "--no-progress")
        return self.project.git("rev-parse", "result^{tree}")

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

    def _standing(self, result):
        alerts = (self.folder / "alerts").read_text()
        assert f'"status":"{result["status"]}","contract"' in alerts or result["finally_errors"]
        kept = ("status", "state", "state_version", "outputs", "error", "dead_letters", "proof")
        return {
            **{name: result[name] for name in (*kept, "committed", "rolled_back")},
            "steps": [(step["id"], step["status"], step["output"]) for step in result["steps"]],
            "diff": handrail("diff", "last").out,
            "held": len(list((self.folder / "held").iterdir())),
        }

    def _check(self):
        lines = self.notes.lines()
        for number, line in enumerate(lines):
            if line.startswith("received "):
                assert line.replace("received", "called") not in lines[number:], f"again: {line}"
        assert len(self.notes.of("charged")) == 1
        with closing(SqliteStore(self.project.home)) as store:
            assert [replay(store, row.id) for row in store.runs()] == [None, None]
        shutil.rmtree(self.project.home)


def _no_process_is_left():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False
