"""Generated contracts that use every key, and outcomes of every kind, to reach all of the core.

`generated` keeps to what its invariants can follow. This adds the rest, and asserts nothing.
"""

import json

from msgspec.structs import replace
from support import composed, generated, proving

from handrail.records import effects, inputs
from handrail.records.facts import Diff, Hit, ToolUse, Usage
from handrail.records.failures import failure

_GATES = [
    {"assert": "diff.lines < 2"},
    {"assert": "run.diff.lines < 9 and 'x' not in diff.patch"},
    {"min_files": 1},
    {"max_lines": 1},
    {"run": "grep", "matches": "ok", "exit": [0, 1]},
    {"score": "score", "min": 0.5},
    {"no_deprecated": "*.py"},
    {"judge": "critic", "min": 0.5},
]
_HANDOFF = {"goal": "Do", "constraints": [], "artifacts": [], "done_criteria": ["it reads well"]}
_INPUTS = [
    {"things": ["a", "b"], "work": _HANDOFF},
    {"things": ["a", "a", "b"], "work": _HANDOFF},
    {"things": [{"id": 1}, {"id": 2}], "work": _HANDOFF},
    {"things": "a", "work": {"goal": 1}},
]


def contract(rng):
    written = generated.contract(rng)
    written["inputs"] = {"things": "list(string)", "work": "handoff"}
    written["state"] = {"count": {"type": "integer", "default": 0, "maximum": 2}}
    written["policy"] = {"deprecated": [{"regex": "old", "use": "new"}]}
    written["agents"]["two"]["run"] = ["agent", "{{ run.id }}"]
    written["roles"]["learner"] = {
        "agent": ["one", "two"],
        "routing": "learned",
        "tools": ["read", "write"],
        "protect": ["{{ run.id }}.lock"],
    }
    written["outputs"] = {"count": rng.choice(["state.count"] * 5 + ["state.count / 0"])}
    if rng.random() < 0.2:
        written["budget"] = rng.choice([{"tokens": 5}, {"usd": 1}, {"time": 1}])
    if rng.random() < 0.1:
        written["finally"] = [["alert", "{{ error.code }}"]]
    for step in written["steps"].values():
        _embellish(rng, step)
        if rng.random() < 0.2:
            step["set"] = {"count": "state.count + 1"}
    return written


def _embellish(rng, step):
    def sometimes(chance=0.2):
        return rng.random() < chance

    step["done"] += rng.sample(_GATES, rng.choice([0, 0, 1, 2]))
    if sometimes(0.1):
        step["when"] = "state.count > 0"
    if sometimes():
        step["timeout"] = rng.choice([0.05, 5])
    for route in (*step.get("next", ()), *step.get("on_failure", ())):
        if sometimes(0.5):
            route["reason"] = "because"
    if "compensate" in step and "output" in step and sometimes(0.5):
        step["compensate"] = {"run": ["undo", "{{ output.again }}"]}
    if "goal" in step:
        if sometimes():
            step["partial"] = "accept"
        if sometimes():
            step["handoff"] = "inputs.work"
        if sometimes(0.4):
            del step["repair"]
        if sometimes():
            del step["agent"], step["tools"]
            step["role"] = "learner"
    elif "run" in step:
        if sometimes(0.4):
            step["once"] = rng.choice([True, {"key": "shared"}])
        if sometimes(0.4):
            step["output"] = {"again": "boolean"}
    elif "for_each" in step and sometimes(0.4):
        step["for_each"] = "inputs.things"
        if sometimes(0.5):
            step["key"] = "item"
    for inner in (*step.get("steps", {}).values(), *step.get("parallel", {}).values()):
        _embellish(rng, inner)


def evidence(effect, name):
    """A function of its arguments, so that a stored log needs no evidence beside it."""
    texts = {"stdout": ["ok\n1", "ok\n0.9", "ok\n0", "no"], "patch": ["+a line"]}.get(name, [""])
    return texts[sum(effect.encode()) % len(texts)]


class Simulation(composed.Simulation):
    def __init__(self, rng, workflow, **start):
        given = rng.choices(_INPUTS, [5, 2, 2, 1])[0]
        super().__init__(rng, workflow, chaos=True, given=given, fetch=evidence, **start)
        self.dying = rng.random() < 0.08  # most of its effects are lost

    def more_budget(self):
        return dict.fromkeys(("calls", "tokens", "usd", "time"))

    def reply(self, schema):
        if "anyOf" in schema:
            return self.rng.choice(["rerun", "fail", {"again": False}])
        return super().reply(schema)

    def feed(self, message):
        self.budget, timer = None, self.machine.next_timer
        if isinstance(message, inputs.Answered) and timer and self.rng.random() < 0.3:
            self.now = timer
        elif isinstance(message, inputs.Retried) and self.rng.random() < 0.2:
            super().feed(inputs.CancelRequested("someone"))
        super().feed(message)

    def outcome(self, effect):
        if self.dying and self.rng.random() < 0.8:
            return inputs.Lost(effect.id)
        if proved := proving.outcome(self.rng, effect):
            return proved
        if isinstance(effect, effects.Call) and effect.unfunded:
            return inputs.Broke(effect.id, effect.unfunded)
        if isinstance(effect, effects.Scan):
            hits = (Hit("no-depr-api", "a.py", 1, "hint"),) * (self.rng.random() < 0.2)
            return inputs.Scanned(effect.id, self.rng.choice([0, 1, 1, 1]), hits)
        if self.rng.random() < 0.15:
            return self.rng.choice(self._odd_outcomes(effect))
        if isinstance(effect, effects.RunCommand) and effect.wants_answer:
            return inputs.CommandFinished(effect.id, 0, '{"again": false}')
        outcome = super().outcome(effect)
        if self.start.reuse and isinstance(outcome, inputs.CallFinished) and outcome.text:
            return self.rng.choice([outcome, replace(outcome, usage=Usage(), reused_from="other")])
        return outcome

    def _odd_outcomes(self, effect):
        id, odd = effect.id, [inputs.Broke(effect.id, failure("tool_error", "crashed"))]
        if isinstance(effect, effects.RunCommand):
            codes = ["command_timeout", *["outcome_unknown"] * 4 * bool(effect.once)]
            odd += [inputs.CommandFinished(id, failure=failure("tool_error", c)) for c in codes]
            odd.append(inputs.CommandFinished(id, 0, "no JSON"))
            if effect.purpose == "step":
                elsewhere = inputs.Change("other", "start+other", Diff(("other",)))
                odd.append(inputs.CommandFinished(id, 0, change=elsewhere))
        if isinstance(effect, effects.Call):
            good = json.dumps({"status": "success", "again": False})
            secret = (Hit("no-secret", "key", 1, "hint"),)
            leaked = inputs.Change(effect.tree, "start+key", Diff(("key",)), secret)
            same = inputs.Change(effect.tree, "start+same", Diff(("same",), lines=9))
            odd += [
                inputs.CallFinished(id, good, secret="api key"),
                inputs.CallFinished(id, good, tools=(ToolUse("web", "fetch"),)),
                inputs.CallFinished(id, good, usage=Usage(1, 1, usd=2)),
                inputs.CallFinished(id, '{"status": "partial", "again": false}'),
                inputs.CallFinished(id, '{"status": "failed"}', change=effect.tree and same),
                inputs.CallFinished(id, "no JSON", change=effect.tree and leaked),
                inputs.CallFinished(id, failure=failure("tool_error", "context_full")),
                inputs.CallFinished(id, failure=failure("validation_error", "truncated")),
                inputs.CallFinished(id, failure=failure("contract_error", "role_violation")),
            ]
        return odd

    def within_retries(self, step, faults):
        """Its odd outcomes are not counted."""
