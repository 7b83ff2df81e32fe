"""Generated contracts with `tests` gates, and made-up results for them."""

from handrail.records import inputs, proof_effects
from handrail.records.failures import failure
from handrail.records.proof import Doubt, Proof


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
    if not isinstance(effect, proof_effects.ProofEffect):
        return None
    if rng.random() < 0.03:
        return inputs.TestsCannotStart(effect.id, failure("environment_error", "missing_program"))
    if isinstance(effect, proof_effects.Baseline):
        return inputs.BaselineFinished(effect.id, rng.choice(["", "A test fails already."]))
    verdict = rng.choice(["proved", "proved", "passed", "doubtful", "refused"])
    doubts = (Doubt("unproved", "no test shows it"),) * (verdict == "doubtful")
    mendable = tuple(doubt.kind for doubt in doubts if rng.random() < 0.7)
    return inputs.ProofFinished(effect.id, Proof(verdict, doubts=doubts), mendable=mendable)
