"""Whatever is edited, a rerun differs from a fresh run only in the calls that it saves.

These are real runs, on real git. RERUN_SEEDS=300 with `-m slow` tries many more.
"""

import itertools
import json
import os
import random
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
from support.harness import handrail

AGENT = Path(__file__).parents[1] / "support/steady_agent.py"
EVERYDAY, SLOW = range(1), range(1, int(os.environ.get("RERUN_SEEDS", "30")))


class Author:
    """Writes a contract, and then edits it."""

    def __init__(self, seed, folder):
        self.rng, self.numbers, self.folder = random.Random(seed), itertools.count(), folder
        self.lines = []  # each mapping of steps
        agent = {"provider": "command", "run": [sys.executable, "-IS", str(AGENT), str(folder)]}
        self.contract = {
            "agents": {"steady": agent},
            "defaults": {"agent": "steady", "retries": {"logic": 2, "format": 1}},
            "steps": self.line([self.work(), self.fan_out(), self.work()]),
        }

    def line(self, steps):
        self.lines.append({f"s{next(self.numbers)}": step for step in steps})
        return self.lines[-1]

    def gate(self):
        """It passes about four trees in five, and notes each that it sees."""
        salt = next(self.numbers)
        seen = f'seen=$( (echo {salt}; cat file-* 2>/dev/null) | cksum | cut -d" " -f1)'
        note = f"echo {salt} $seen >> {self.folder}/gates"
        return {"name": f"gate {salt}", "run": f"{seen}; {note}; test $((seen % 5)) != 0"}

    def work(self):
        return {
            "goal": f"Goal {next(self.numbers)}",
            "tools": ["read", "write"],
            "output": {"again": "boolean"},
            "on_retry": self.rng.choice(["redo", "mend"]),
            "repair": "redo",
            "done": [self.gate() for _ in range(self.rng.randint(0, 1))],
        }

    def fan_out(self):
        endings = [{"max_failure_rate": 1}, {"merge": False}, {"pick": {"min": "lane.diff.lines"}}]
        steps = self.line([self.work() for _ in range(self.rng.randint(1, 2))])
        return {"for_each": ["a", "b", "c"], "steps": steps, **self.rng.choice(endings)}

    def edit(self):
        line = self.rng.choice(self.lines)
        id = self.rng.choice(list(line))
        step = line[id]
        if "for_each" in step:
            step["for_each"] = self.rng.sample("abcd", self.rng.randint(2, 4))
            return
        match self.rng.choice(["goal", "gate", "gate", "no gate", "loop", "append", "rename"]):
            case "goal":
                step["goal"] += " again"
            case "gate":
                step["done"].append(self.gate())
            case "no gate":
                step["done"] = []
            case "loop":
                step["next"] = [{"when": "output.again", "to": id, "max": 3}]
            case "append":
                line[f"s{next(self.numbers)}"] = self.work()
            case "rename":
                renamed = {f"{name}_" if "next" not in s else name: s for name, s in line.items()}
                line.clear()
                line.update(renamed)


class Seen(NamedTuple):
    run: str
    ending: object
    calls: Counter  # by address and digest
    gates: set  # each with the files that it saw


def watch(project, pace, *arguments):
    """The pace sets the order in which lanes finish."""
    for name, text in {"pace": pace, "calls": "", "gates": ""}.items():
        (project.folder / name).write_text(text)
    result = handrail(*arguments, "--json").json
    lanes = [lane for step in result["steps"] for lane in step.get("lanes", ())]
    ending = (
        result["status"],
        {
            step["id"]: (step["status"], step["attempts"], step["output"])
            for step in result["steps"]
        },
        [(lane["key"], lane["status"], lane["tree"]) for lane in lanes],
        handrail("diff", result["run"]).out,
    )
    calls, gates = ((project.folder / name).read_text().splitlines() for name in ("calls", "gates"))
    return Seen(result["run"], ending, Counter(tuple(c.split()) for c in calls), set(gates))


@pytest.mark.parametrize(
    "seed", [*EVERYDAY, *(pytest.param(seed, marks=pytest.mark.slow) for seed in SLOW)]
)
@pytest.mark.slow
def test_a_rerun_ends_as_a_fresh_run_would_and_pays_only_for_what_changed(project, seed):
    project.commit({"README": "A project\n"})
    author = Author(seed, project.folder)
    run = ["run", project.contract(json.dumps(author.contract)), "--repo", project.repo]
    first = watch(project, "first", *run)
    for _ in range(author.rng.randint(1, 3)):
        author.edit()
    project.contract(json.dumps(author.contract))

    rerun = watch(project, "second", "rerun", first.run)
    fresh = watch(project, "third", *run)
    assert rerun.ending == fresh.ending
    assert rerun.gates == fresh.gates
    answered = Counter()
    for (_, digest), times in first.calls.items():
        answered[digest] = max(answered[digest], times)
    new = {call: times - answered[call[1]] for call, times in fresh.calls.items()}
    assert rerun.calls == +Counter(new)
