"""Generated contracts with `tests` gates, and made-up results for them."""

from support import generated

from handrail.records import inputs, proof_effects
from handrail.records.proof import ChangeReading, Doubt, TestRun


def add_tests_gates(rng, steps):
    for step in steps.values():
        inner = step.get("steps") or step.get("parallel") or step.get("used", {}).get("steps")
        if inner:
            add_tests_gates(rng, inner)
        elif "goal" in step and rng.random() < 0.6:
            gate = {"tests": "suite", "prove": rng.random() < 0.6, "always": rng.random() < 0.2}
            step["done"].append(gate | {"on_doubt": rng.choice(["ask", "ask", "ask", "fail"])})


def outcome(rng, effect):
    """None for an effect that is not the gate's."""
    if isinstance(effect, proof_effects.ReadChange):
        doubts = (Doubt("suppression", "a check is silenced", "a.py", 1),) * (rng.random() < 0.2)
        new_tests = effect.base if rng.random() < 0.3 else f"{effect.tree}+tests"
        return inputs.ChangeRead(effect.id, ChangeReading(effect.tree, new_tests, doubts=doubts))
    if not isinstance(effect, proof_effects.RunTests):
        return None
    edits = generated.edits(effect.command.tree)
    failed = {}
    if "tests" in edits:
        failed = dict.fromkeys((f"t::{edit}" for edit in sorted(edits - {"tests"})), "no")
    elif effect.command.tree != effect.command.base and sum(effect.command.tree.encode()) % 5 == 0:
        failed = {"t::old": "no"}
    passed = tuple(sorted({"t::old", *(f"t::{edit}" for edit in edits - {"tests"})} - set(failed)))
    return inputs.TestsRan(effect.id, TestRun(int(bool(failed)), passed, failed=failed))
