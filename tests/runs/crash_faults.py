"""The faults of the crash sweep, and the points at which they strike. See crashes.py.

    kill         SIGKILL of Handrail: before, during or after a write, an effect or a rename
    git          SIGKILL of one git that it started
    supervisor   SIGKILL of one supervisor that it started
    disk         the disk of its home and of the repository fills, until the command has ended

All of it happens in a fork that wraps the product's functions. The product has no crash hook.
"""

import os
import random
import signal
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

from handrail.effects.executor import Executor
from handrail.effects.kept_answers import KeptAnswer
from handrail.engines import local
from handrail.records.inputs import Input
from handrail.store.base import Store
from handrail.system.tree import Tree
from handrail.workspace.git.process import Git

KINDS = ("kill", "git", "supervisor", "disk")
# The share of its points at which each kind strikes, in one story.
_SHARES = {"kill": 0.2, "git": 0.1, "supervisor": 0.4, "disk": 0.07}


class Notes:
    """A file of lines, off the disk that fills. It outlasts each killed process."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def add(self, line):
        with self.path.open("a") as notes:
            notes.write(f"{line}\n")

    def lines(self):
        return self.path.read_text().splitlines()

    def of(self, word):
        split = (line.partition(" ") for line in self.lines())
        return [rest for first, _, rest in split if first == word]


class Faults:
    """Of one command. The seed chooses the points, and none strikes twice in a story."""

    def __init__(self, notes, filler, *, kinds, seed, act, density):
        self._notes, self._filler = notes, filler
        self._kinds, self._seed, self._act, self._density = kinds, seed, act, density
        self._spent = set(notes.of("aimed"))
        self._here, self._dying = threading.local(), threading.Lock()
        self._timers = []

    def install(self):
        def written(store, run, entries, *_):
            inputs = [entry for entry in entries if isinstance(entry.event, Input)]
            return f"write {inputs[0].type} {inputs[0].step}" if inputs else "write opening"

        self._around(Store, "append", written)
        self._around(Store, "replace_log", lambda *_: "write adoption", rarity=0.4)
        for inner in ("_replace_jobs", "_carry_evidence"):  # of that one transaction
            self._around(Store, inner, lambda *_, inner=inner: f"write adoption{inner}", rarity=0.4)
        self._around(Store, "create", lambda *_: "write run")
        self._around(Store, "send", lambda store, run, sent, *_: f"inbox {type(sent).__name__}")
        self._around(Store, "swap_once", lambda store, key, old, new: f"write once {new.state}")
        self._around(Store, "note_applied", lambda *_: "write applied")
        self._around(local, "perform", self._enter_effect, lasts=0.08)
        self._around(Git, "_spawn", None, then=self._git_started)
        self._around(Tree, "__init__", None, then=self._supervisor_started)
        self._around(Executor, "call", None, then=self._answer_arrived)
        self._around(KeptAnswer, "keep", None, then=self._answer_kept)
        if self._act.startswith("apply"):
            for name in ("rename", "unlink", "mkdir", "rmdir"):
                self._around(Path, name, lambda *_, name=name: self._nth(name))

    def finish(self):
        for timer in self._timers:
            timer.cancel()
            timer.join()

    def _around(self, owner, attribute, name_of, *, then=None, lasts=0.0, rarity=1.0):
        real = getattr(owner, attribute)

        def wrapped(*args, **more):
            name = name_of and name_of(*args)
            if name:
                self._reach(f"before {name}", rarity=rarity)
            if lasts:
                self._reach(f"during {name}", within=lasts)
            value = real(*args, **more)
            if then:
                then(value, *args)
            if name:
                self._reach(f"after {name}", rarity=rarity)
            return value

        setattr(owner, attribute, wrapped)

    def _enter_effect(self, context, executor, effect, stop):
        """An effect that is redone has a new id, but must have the same name."""
        command = getattr(effect, "command", None)
        tree = getattr(effect, "tree", None) or getattr(command, "tree", "")
        what = getattr(effect, "purpose", type(effect).__name__)
        self._here.place, self._here.counts = f"{what} {effect.step} {tree[:6]}", Counter()
        return self._here.place

    def _nth(self, what):
        counts = vars(self._here).setdefault("counts", Counter())
        counts[what] += 1
        return f"{getattr(self._here, 'place', 'command')}: {what} {counts[what]}"

    def _git_started(self, process, git, args):
        point = self._nth(f"git {args[0]}")
        self._aim("git", point, lambda: _kill_child(process), within=0.002)
        self._reach(point, rarity=4)

    def _supervisor_started(self, _, tree, *args):
        point = self._nth("supervisor")
        self._aim("supervisor", point, lambda: _kill_child(tree.process), within=0.03)

    def _answer_arrived(self, result, *_):
        self._here.answer = None if result.failure else result.text.split('"')[-2]

    def _answer_kept(self, *_):
        """Whether or not that worked: Handrail has had its chance."""
        if answer := vars(self._here).pop("answer", None):
            self._notes.add(f"received {answer}")
            self._reach(f"received {answer}", rarity=0.4)

    def _reach(self, point, within=0.0, rarity=1.0):
        self._aim("disk", point, self._fill, within=within, rarity=rarity)
        self._aim("kill", point, None, within=within, rarity=rarity)

    def _aim(self, kind, point, strike, *, within, rarity=1.0):
        fault = f"{kind} {self._act}: {point}"
        if kind not in self._kinds or fault in self._spent:
            return
        chance = random.Random(f"{self._seed} {fault}")
        if chance.random() * rarity >= _SHARES[kind] * self._density:
            return
        self._spent.add(fault)
        self._notes.add(f"aimed {fault}")
        if within:
            timer = threading.Timer(chance.uniform(0, within), self._strike, [fault, strike])
            timer.start()
            self._timers.append(timer)
        else:
            self._strike(fault, strike)

    def _strike(self, fault, strike):
        """One that comes too late, as for a git that has ended, is not counted."""
        with self._dying:
            if not strike or strike():
                self._notes.add(f"struck {fault}")
            if not strike:
                os.kill(os.getpid(), signal.SIGKILL)

    def _fill(self):
        was_full = self._filler.exists()
        with suppress(OSError), self._filler.open("ab", buffering=0) as filler:
            while filler.write(bytes(1 << 18)):
                pass
        return not was_full


def _kill_child(process):
    """Whether that is how it ended. It is left for the product to reap."""
    process.kill()
    with suppress(ChildProcessError):
        return os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT).si_status == signal.SIGKILL
    return process.wait() == -signal.SIGKILL
