"""Random contracts that also use other contracts, pick a lane, or leave lanes unmerged."""

import json

from support import generated

from handrail.records import inputs
from handrail.records.facts import Usage

_PICKS = ["first", {"min": "lane.diff.lines"}, {"max": "lane.diff.lines"}, {"judge": "critic"}]
_STAYS_WITH_THE_PARENT = ("next", "on_failure")


def contract(rng):
    written = generated.contract(rng)
    _compose(rng, written["steps"], written["roles"])
    return written


def _compose(rng, steps, roles):
    for id, step in steps.items():
        if inner := step.get("steps") or step.get("parallel"):
            _compose(rng, inner, roles)
            _change_ending(rng, step)
        if rng.random() < 0.3:
            steps[id] = _moved_to_a_child(rng, id, step, roles)


def _change_ending(rng, fan_out):
    ending = rng.choice(["merge", "apart", "pick", "pick"])
    if ending == "apart":
        fan_out["merge"] = False
    elif ending == "pick":
        fan_out["pick"] = rng.choice(_PICKS)
        del fan_out["max_failure_rate"], fan_out["fail_fast"]


def _moved_to_a_child(rng, id, step, roles):
    parent = {key: step.pop(key) for key in _STAYS_WITH_THE_PARENT if key in step}
    inner = f"{id}_inner"
    step["done"] = [
        {"run": f"{inner} {gate['run']}"} if "run" in gate else gate for gate in step["done"]
    ]
    child = {"roles": roles, "steps": {inner: step}}
    if "output" in step:
        child["outputs"] = {"again": f"steps.{inner}.output.again"}
    if rng.random() < 0.3:
        parent["done"] = [{"run": f"{id} outer gate"}]
    if rng.random() < 0.15:
        parent["compensate"] = {"run": f"undo outer {id}"}
    return {"uses": f"{id}.yaml", "used": child, **parent}


class Simulation(generated.Simulation):
    def __init__(self, *args, **more):
        super().__init__(*args, **more)
        self.made_at = {}  # each edit's address

    def _edit(self, effect):
        if change := super()._edit(effect):
            self.made_at[change.diff.paths[0]] = effect.step
        return change

    def _answer(self, effect, lucky):
        if not effect.step.endswith(":pick"):
            return super()._answer(effect, lucky)
        rivals = effect.envelope.output_schema["properties"]["key"]["enum"]
        key = self.rng.choice(rivals) if lucky else "none of them"
        text = json.dumps({"status": "success", "key": key, "reason": "because"})
        return inputs.CallFinished(effect.id, text, usage=Usage(1, 1))
