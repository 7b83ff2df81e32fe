"""Kill Handrail with SIGKILL at each write and effect, and check that the run ends as if unharmed.

    python tests/recovery/crashes.py --kills 1000 --seed 1

A story is one run of CONTRACT: two lanes, a rejected attempt, a gated merge, a `once` command, a
question, a failure, a compensation, a `retry`, and success. Each command in it is a fork of this
process, in which the store's writes and `perform` are wrapped. The product has no crash hook.
Linux only: this process adopts whatever the killed ones leave, and so can tell that nothing lives.
"""

import argparse
import ctypes
import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.harness import Project, handrail, wait_for

from handrail.engines import local
from handrail.records.inputs import CallFinished, Input
from handrail.store.base import Store
from handrail.store.sqlite import SqliteStore
from handrail.testing.replay import replay

CONTRACT = """
    name: crashes
    state: {merged: {type: integer, default: 0}}
    agents: {worker: {provider: command, run: [sh, "@DIR@/agent.sh", "@DIR@"]}}
    steps:
      each:
        for_each: [a, b]
        steps:
          fix:
            agent: worker
            goal: Write the file
            tools: [read, write]
            done: [{name: good, run: "! grep -r bad src"}]
        set: {merged: state.merged + 1}
      charge:
        run: echo "charged $HANDRAIL_IDEMPOTENCY_KEY" >> @DIR@/notes
        once: true
      approve: {ask: "Ship it?", output: {ship: boolean}}
      reserve:
        run: echo held >> src/log; touch "@DIR@/held/$HANDRAIL_IDEMPOTENCY_KEY"
        compensate: {run: 'rm -f "@DIR@/held/$HANDRAIL_IDEMPOTENCY_KEY"'}
      ship:
        run: test -e @DIR@/mended && echo shipped > src/shipped
        retries: 0
    outputs: {ship: steps.approve.output.ship}
    finally:
      - run: cat >> @DIR@/alerts
"""
# It appends, so that work which was not undone shows, and it leaves a process in a new session.
AGENT = """
    envelope=$(cat)
    case $envelope in *'each[a]'*) lane=a;; *) lane=b;; esac
    case $lane$envelope in a*|*gate_failed*) text=good;; *) text=bad;; esac
    echo "called $lane-$text" >> "$1/notes"
    echo $text >> src/$lane
    setsid sleep 300 < /dev/null > /dev/null 2>&1 &
    echo "{\\"status\\": \\"success\\", \\"summary\\": \\"$lane-$text\\"}"
"""
KILLS_IN_A_STORY = 16
PR_SET_CHILD_SUBREAPER = 36


class Story:
    def __init__(self, folder, points, seed):
        self.folder, self.points, self.random = folder, set(points), random.Random(seed)
        self.project = Project(folder, folder / "home")
        self.project.commit({"src/log": "start\n"})
        self.start = self.project.run_arguments(CONTRACT, "--key", "k")
        (folder / "agent.sh").write_text(AGENT)
        (folder / "held").mkdir()
        (folder / "notes").touch()
        os.environ["HANDRAIL_HOME"] = str(self.project.home)

    def note(self, line):
        with (self.folder / "notes").open("a") as notes:
            notes.write(f"{line}\n")

    def noted(self, word):
        lines = (line.partition(" ") for line in (self.folder / "notes").read_text().splitlines())
        return [rest for first, _, rest in lines if first == word]

    def tell(self):
        """Act as the run's owner would, and give how things stood at each of its two ends."""
        result, ends = self.command(*self.start), []
        for _ in range(30):
            if result["status"] == "needs_input":
                happened = "done" if self.noted("charged") else "rerun"
                reply = "true" if result["questions"][0]["step"] == "approve" else happened
                result = self.command("answer", "last", reply, "--json")
            elif result["status"] == "paused":
                assert result["error"]["code"] == "keeps_dying", result["error"]
                result = self.command("resume", "last", "--json")
            elif result["status"] == "failed":
                if not ends:
                    ends.append(self.standing(result))
                (self.folder / "mended").touch()
                result = self.command("retry", "last", "--json")
            else:
                self.check(result)
                return [*ends, self.standing(result)]
        raise AssertionError(f"it never ends: {result}")

    def command(self, *args):
        """After each kill, `resume`; or the same `run`, if the kill came before there was one."""
        while True:
            if not (child := os.fork()):
                self.child(args)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status != -signal.SIGKILL:
                assert status in (0, 1, 3), f"{args[0]} exited with {status}"
                wait_for(no_process_is_left, 20)
                return json.loads((self.folder / "result").read_text())
            self.points -= set(self.noted("killed"))
            exists = json.loads(handrail("runs", "--json").out)
            args = ("resume", "last", "--json") if exists else self.start

    def child(self, args):
        code = 70
        try:
            self.wrap()
            ran = handrail(*args)
            (self.folder / "result").write_text(json.dumps(ran.json))
            code = ran.code
        except BaseException:
            traceback.print_exc()
        os._exit(code)

    def wrap(self):
        dying = threading.Lock()

        def kill(point):
            with dying:
                self.note(f"killed {point}")
                os.kill(os.getpid(), signal.SIGKILL)

        def reach(when, names):
            for point in (f"{when} {name}" for name in names):
                self.note(f"passed {point}")
                if point in self.points and when == "during":
                    threading.Timer(self.random.uniform(0, 0.08), kill, [point]).start()
                elif point in self.points:
                    kill(point)

        def around(owner, attribute, names_of, then=lambda *args: None):
            real = getattr(owner, attribute)

            def wrapped(*args, **more):
                names = names_of(*args)
                reach("before", names)
                reach("during", names if owner is local else ())
                value = real(*args, **more)
                then(*args)
                reach("after", names)
                return value

            setattr(owner, attribute, wrapped)

        def written(store, run, entries, *_):
            return [
                f"write {entry.type} {getattr(entry.event, 'effect', entry.step)}"
                for entry in entries
                if isinstance(entry.event, Input)
            ] or ["write opening"]

        def note_answers(store, run, entries, *_):
            for entry in entries:
                if isinstance(entry.event, CallFinished):
                    self.note(f"recorded {json.loads(entry.event.text)['summary']}")

        around(Store, "append", written, note_answers)
        around(Store, "create", lambda *_: ["write run"])
        around(Store, "send", lambda store, run, sent: [f"write inbox {type(sent).__name__}"])
        around(Store, "swap_once", lambda store, key, old, new: [f"write once {new.state}"])
        around(local, "perform", lambda context, executor, effect, stop: [f"effect {effect.id}"])

    def standing(self, result):
        alerts = (self.folder / "alerts").read_text()
        assert f'"status":"{result["status"]}","contract"' in alerts or result["finally_errors"]
        kept = ("status", "state", "state_version", "outputs", "error", "dead_letters")
        return {
            **{name: result[name] for name in (*kept, "committed", "rolled_back")},
            "steps": [(step["id"], step["status"], step["output"]) for step in result["steps"]],
            "diff": handrail("diff", "last").out,
            "held": len(list((self.folder / "held").iterdir())),
        }

    def check(self, result):
        lines = (self.folder / "notes").read_text().splitlines()
        for number, line in enumerate(lines):
            if line.startswith("recorded "):
                assert line.replace("recorded", "called") not in lines[number:], f"again: {line}"
        assert len(self.noted("called")) <= result["usage"]["calls"]
        assert len(self.noted("charged")) == 1
        assert self.project.git("status", "--porcelain", "--ignored") == ""
        store = SqliteStore(self.project.home)
        (run,) = store.runs()
        assert replay(store, run.id) is None
        store.close()


def no_process_is_left():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False


def play(points, seed, expected=None):
    with tempfile.TemporaryDirectory(prefix="crashes-") as folder:
        story, ends = Story(Path(folder), points, seed), None
        try:
            ends = story.tell()
            assert ends == (expected or ends), f"{ends}\nis not\n{expected}"
        except AssertionError:
            print(f"Fault after kills at {story.noted('killed')}:", file=sys.stderr)
            traceback.print_exc()
            ends = None
        return ends, story.noted("killed"), set(story.noted("passed"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=1000, help="at least this many")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    import handrail.agents.command
    import handrail.cli.drive
    import handrail.workspace  # noqa: F401 (once, and not in every fork)

    began, chance = time.monotonic(), random.Random(args.seed)
    expected, _, plain = play((), 0)
    assert [(end["status"], end["held"]) for end in expected] == [("failed", 0), ("succeeded", 1)]
    # Each point of the unharmed run alone, if that many kills are wanted. Then several in a story,
    # among them the points that only a recovery has.
    alone = sorted(plain) if args.kills >= len(plain) else []
    known, kills, stories, faults = set(plain), [], 0, 0
    while alone or len(kills) < args.kills:
        points = [alone.pop()] if alone else chance.sample(sorted(known), KILLS_IN_A_STORY)
        ends, killed, passed = play(points, chance.random(), expected)
        known |= {point for point in passed if "#" not in point}
        kills, stories, faults = kills + killed, stories + 1, faults + (ends is None)
        print(f"{len(kills)} kills, {faults} faults", file=sys.stderr)
    times = os.times()
    report = {
        "kills": len(kills),
        "stories": stories,
        "distinct_points": len(set(kills)),
        "points_of_a_plain_run": len(plain),
        "of_those_never_hit": len(plain - set(kills)),
        "faults": faults,
        "seconds": round(time.monotonic() - began),
        "cpu_seconds": round(sum(times[:4])),
    }
    print(json.dumps(report))
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
