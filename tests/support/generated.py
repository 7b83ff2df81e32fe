"""Random contracts, and a simulation that drives the core through them with no I/O."""

import json
from collections import Counter, defaultdict

from handrail.contract.model import walk
from handrail.core.machine import Machine
from handrail.records import effects, events, inputs
from handrail.records.checkouts import Snapshot
from handrail.records.facts import Diff, Hit, Usage
from handrail.records.failures import failure


def contract(rng):
    names = iter(range(10**6))
    agents = {name: {"provider": "command", "run": "true"} for name in ("one", "two")}
    written = {
        "agents": agents,
        "defaults": {"agent": "one"},
        "roles": {"critic": {"tools": ["read"]}},
        "steps": _steps(rng, names, depth=0),
    }
    if rng.random() < 0.2:
        written["budget"] = {"calls": rng.randint(0, 6)}
    if rng.random() < 0.2:
        written["finally"] = ["alert"]
    return written


def _steps(rng, names, depth):
    ids = [f"s{next(names)}" for _ in range(rng.randint(1, 4 - depth))]
    steps = {id: _step(rng, id, names, depth) for id in ids}
    for position, step in enumerate(steps.values()):
        for key in ("next", "on_failure"):
            if rng.random() < 0.3:
                route = {"to": rng.choice([*ids, *ids, "end", "fail"])}
                if route["to"] in ids[: position + 1]:
                    route["max"] = rng.randint(1, 2)
                if key == "on_failure":
                    route["when"] = "error.class != 'tool'"
                else:
                    route["when"] = "output.again" if "output" in step else "diff.lines > 1"
                step[key] = [route]
    return steps


def _step(rng, id, names, depth):
    kind = rng.choice(["agent"] * 5 + ["command", "ask"] + ["each", "parallel"] * (depth < 2))
    retries = {name: rng.randint(0, 2) for name in ("format", "tool", "logic", "total")}
    step = {"retries": dict(rng.sample(sorted(retries.items()), rng.randint(0, 4)))}
    if kind == "agent":
        step |= {"goal": "Go", "tools": ["read", "write"], "output": {"again": "boolean"}}
        step["agent"] = rng.choice(["one", ["one", "two"]])
        step["repair"] = rng.sample(["reask", "redo", "reformat"], rng.randint(1, 3))
    elif kind == "command":
        step |= {"run": id, "once": rng.random() < 0.2}
    elif kind == "ask":
        step |= {"ask": "Again?", "output": {"again": "boolean"}}
    else:
        step |= {"concurrency": rng.randint(1, 3), "max_failure_rate": rng.choice([0, 0.5, 1])}
        step["fail_fast"] = rng.random() < 0.3
        if kind == "each":
            step["for_each"] = list("abc"[: rng.randint(0, 3)])
            step["steps"] = _steps(rng, names, depth + 1)
        else:
            ids = [f"s{next(names)}" for _ in range(2)]
            step["parallel"] = {id: _step(rng, id, names, depth + 1) for id in ids}
    step["done"] = [{"run": f"{id} gate {n}"} for n in range(rng.randint(0, 2))]
    if rng.random() < 0.15:
        step["done"].append({"judge": "critic", "min": 0.5})
    if rng.random() < 0.15:
        step["compensate"] = {"run": f"undo {id}"}
    return step


class Simulation:
    """A tree is a set of edits. `chaos` adds losses, blocks, agents' questions and people."""

    def __init__(self, rng, workflow, *, chaos, given=None, fetch=lambda effect, name: "", **start):
        self.rng, self.chaos, self.now = rng, chaos, 0.0
        self.luck = rng.choice([0.3, 0.7, 0.9, 0.97])
        self.steps = {step.id: step for step in walk(workflow.steps)}
        snapshot = Snapshot("start")
        self.start = inputs.RunStarted(
            workflow.id, workflow.document, given or {}, ".", ".", snapshot=snapshot, **start
        )
        self.machine = Machine("run", self.start, workflow, fetch)
        self.log, self.questions, self.tree = [], {}, "start"
        self.calls, self.budget = 0, workflow.budget.get("calls")
        self.edits = {}  # each one's step, and the tree that it made
        self.passed = set()  # gate and tree
        self.answered = set()  # trees that a well-formed success vouched for
        self.faults = defaultdict(Counter)  # of the current visit, by address

    def run(self):
        self.feed(self.start)
        return self.go_on(retries=2 * self.chaos)

    def go_on(self, *, retries):
        for _ in range(200_000):
            machine, rng = self.machine, self.rng
            status = machine.announced.status
            if self.chaos and rng.random() < 0.003:
                self.feed(inputs.CancelRequested("someone"))
            elif self.chaos and rng.random() < 0.01:
                self.feed(inputs.Suspended())
                self.feed(inputs.Resumed(tuple(machine.pending)))
            elif machine.pending:
                self.feed(self.outcome(rng.choice(list(machine.pending.values()))))
            elif status == "running":
                assert machine.next_timer is not None, "it is stuck"
                self.now = machine.next_timer
                self.feed(inputs.Tick())
            elif status == "needs_input":
                id, schema = rng.choice(list(self.questions.items()))
                self.feed(inputs.Answered(id, self.reply(schema), "someone"))
            elif status == "paused":
                spent = machine.announced.error.kind == "budget_error"
                self.feed(inputs.Resumed(budget=self.more_budget() if spent else {}))
            elif retries:
                retries -= 1
                self.feed(inputs.Retried("someone"))
            else:
                return status
        raise AssertionError("it never ends")

    def reply(self, schema):
        typed = {"again": self.rng.random() < 0.5}
        text = self.rng.choice(schema.get("enum", ["go on"]))
        return typed if "properties" in schema else text

    def more_budget(self):
        assert self.calls == self.budget
        self.budget += 5
        return {"calls": self.budget}

    def feed(self, message):
        self.now += 0.01
        transition = self.machine.feed(message, self.now)
        for effect in transition.effects:
            self.calls += isinstance(effect, effects.Call)
        assert self.budget is None or self.calls <= self.budget
        self.take_in(transition.entries)

    def take_in(self, entries):
        self.log += entries
        for entry in entries:
            self.now = max(self.now, entry.time)
            match event := entry.event:
                case events.QuestionAsked():
                    self.questions[event.id] = event.schema
                case events.QuestionClosed():
                    del self.questions[event.id]
                case events.Committed():
                    self.tree = event.tree
                case events.StepStarted():
                    self.faults[entry.step].clear()

    def step_of(self, effect):
        return self.steps[effect.step.rpartition(".")[2]]

    def outcome(self, effect):
        rng, lucky = self.rng, self.rng.random() < self.luck
        if self.chaos and rng.random() < 0.05:
            blocked = inputs.Broke(effect.id, failure("environment_error", "quota"))
            return rng.choice([inputs.Lost(effect.id), blocked])
        match effect:
            case effects.Call():
                return self._answer(effect, lucky)
            case effects.RunCommand():
                change = self._edit(effect) if effect.purpose == "step" else None
                if lucky:
                    self.passed.add((effect.command.run, effect.tree))
                    self.answered.add(change and change.tree)
                return inputs.CommandFinished(effect.id, int(not lucky), change=change)
            case effects.Merge() if rng.random() < 0.3:
                return inputs.Merged(effect.id, conflicts=("file",))
            case effects.Merge():
                return inputs.Merged(effect.id, _tree(edits(effect.ours) | edits(effect.theirs)))
            case effects.Describe():
                changed = tuple(sorted(edits(effect.new) - edits(effect.old)))
                return inputs.Described(effect.id, Diff(changed, lines=len(changed)))
            case effects.Choose():
                options = effect.strategies or [agent.name for agent in effect.agents]
                order = rng.sample(options, len(options))
                return inputs.Chosen(effect.id, tuple(order), "by lot")

    def _edit(self, effect):
        if self.rng.random() < 0.2:
            return None
        edit = f"e{len(self.edits)}"
        tree = _tree(edits(effect.tree) | {edit})
        self.edits[edit] = (self.step_of(effect), tree)
        hits = (Hit("no-depr-api", edit, 1, "hint"),) if self.rng.random() < 0.05 else ()
        if hits:
            self.edits[edit] = (None, tree)
        return inputs.Change(effect.tree, tree, Diff((edit,), lines=self.rng.randint(1, 2)), hits)

    def _answer(self, effect, lucky):
        rng, step = self.rng, self.step_of(effect)
        self.within_retries(step, self.faults[effect.step])
        change = self._edit(effect) if "write" in effect.permissions.tools else None
        fault = None if lucky else rng.choice(["format", "tool", "logic", *["ask"] * self.chaos])
        if fault == "logic" and not effect.permissions.tools:
            fault = "format"  # a reformat that changes the status is refused as a repair
        answer = {"status": "failed" if fault == "logic" else "success"}
        if step.id.endswith(":judge"):
            answer |= {"score": rng.choice([0, 1, 1, 1]), "reason": "because"}
            if not fault and answer["score"]:
                self.passed.add((step.id, effect.tree))
        else:
            answer["again"] = rng.random() < 0.6
        if fault == "ask":
            answer = {"status": "needs_input", "clarification_request": {"question": "Which?"}}
        elif fault:
            self.faults[effect.step][fault] += 1
        else:
            # A reformat has no checkout, and vouches for the edit whose answer it mends.
            mended = self.faults[effect.step].get("tree") if effect.envelope.repair else None
            self.answered.add(change.tree if change else mended)
        if not effect.envelope.repair:
            self.faults[effect.step]["tree"] = change and change.tree
        text = str(answer) if fault == "format" else json.dumps(answer)
        cause = failure("tool_error", rng.choice(["crashed", "rate_limited"]))
        if fault == "tool":
            return inputs.CallFinished(effect.id, failure=cause, change=change)
        return inputs.CallFinished(effect.id, text, change=change, usage=Usage(1, 1))

    def within_retries(self, step, faults):
        spent = {name: faults[name] for name in ("format", "tool", "logic")}
        assert all(count <= getattr(step.retries, name) for name, count in spent.items())
        assert step.retries.total is None or sum(spent.values()) <= step.retries.total


def edits(tree):
    return set(tree.split("+")[1:])


def _tree(made):
    return "+".join(["start", *sorted(made)])
