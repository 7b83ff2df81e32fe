"""What holds for any contract, whatever its agents, gates and people do.

PROPERTY_SEEDS=20000 tries many more.
"""

import os
import random

import pytest
from support import generated

import handrail
from handrail.contract import worst_case
from handrail.contract.model import JudgeGate, Lanes
from handrail.core.machine import Machine
from handrail.records import events
from handrail.records.inputs import Input

SEEDS, BATCHES = int(os.environ.get("PROPERTY_SEEDS", "400")), 4


def gates_passed(world, step, tree):
    names = (g.judge.id if isinstance(g, JudgeGate) else g.command.run for g in step.gates)
    return all((name, tree) in world.passed for name in names)


def check(seed):
    rng, chaos = random.Random(seed), seed % 3 == 0
    workflow = handrail.load(generated.contract(rng))
    world = generated.World(rng, workflow, chaos=chaos)
    status = world.run()  # which asserts that it ends, within its retries and its budget

    for edit in generated.edits(world.tree):
        step, tree = world.edits[edit]
        assert step, "an edit that broke a policy was accepted"
        assert tree in world.answered and gates_passed(world, step, tree)
    for entry, after in zip(world.log, world.log[1:], strict=False):
        if isinstance(entry.event, events.Committed) and entry.step:
            step = world.steps[entry.step]
            if isinstance(step.work, Lanes) and isinstance(after.event, events.StepFinished):
                assert gates_passed(world, step, entry.event.tree)
    if not chaos and world.budget == workflow.budget.get("calls"):  # nobody raised it
        assert world.calls <= worst_case.calls(workflow)

    again = Machine("run", world.start, workflow, lambda effect, name: "")
    fed = (entry for entry in world.log if isinstance(entry.event, Input))
    assert [e for entry in fed for e in again.feed(entry.event, entry.time).entries] == world.log
    return status, bool(generated.edits(world.tree))


@pytest.mark.parametrize("batch", range(BATCHES))
def test_every_run_ends_within_its_limits_and_accepts_only_what_passed(batch):
    endings = set()
    for seed in range(batch, SEEDS, BATCHES):
        try:
            endings.add(check(seed))
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert {("succeeded", True), ("failed", True), ("failed", False)} <= endings
