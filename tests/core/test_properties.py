"""What holds for any contract, whatever its agents, gates and people do.

PROPERTY_SEEDS=20000 tries many more.
"""

import os
import random

import pytest
from support import composed, generated

import handrail
from handrail.contract.checking import worst_case
from handrail.contract.model import JudgeGate, Lanes
from handrail.core.machine import Machine
from handrail.records import events
from handrail.records.address import Address
from handrail.records.inputs import Input

SEEDS, BATCHES = int(os.environ.get("PROPERTY_SEEDS", "400")), 4


def gates_passed(simulation, step, tree):
    names = (g.judge.id if isinstance(g, JudgeGate) else g.command.run for g in step.gates)
    return all((name, tree) in simulation.passed for name in names)


def assert_only_winners_are_delivered(simulation):
    picks = (entry for entry in simulation.log if isinstance(entry.event, events.LanePicked))
    winners = {(entry.step, entry.event.key) for entry in picks}
    for edit in generated.edits(simulation.tree):
        parts = Address.parse(simulation.made_at[edit]).parts
        for depth, part in enumerate(parts):
            work = simulation.steps[part.step].work
            if isinstance(work, Lanes):
                assert not work.separate, "an unmerged lane's edit was delivered"
                fan_out = str(Address(parts[:depth]).step(part.step))
                assert not work.pick or (fan_out, part.key) in winners


def check(seed):
    rng, chaos = random.Random(seed), seed % 3 == 0
    workflow = handrail.load((composed if seed % 5 < 3 else generated).contract(rng))
    simulation = composed.Simulation(rng, workflow, chaos=chaos)
    status = simulation.run()  # which asserts that it ends, within its retries and its budget

    for edit in generated.edits(simulation.tree):
        step, tree = simulation.edits[edit]
        assert step, "an edit that broke a policy was accepted"
        assert tree in simulation.answered and gates_passed(simulation, step, tree)
    assert_only_winners_are_delivered(simulation)
    for entry, after in zip(simulation.log, simulation.log[1:], strict=False):
        if isinstance(entry.event, events.Committed) and entry.step:
            step = simulation.steps[entry.step]
            if isinstance(step.work, Lanes) and isinstance(after.event, events.StepFinished):
                assert gates_passed(simulation, step, entry.event.tree)
    if not chaos and simulation.budget == workflow.budget.get("calls"):  # nobody raised it
        assert simulation.calls <= worst_case.calls(workflow)

    again = Machine("run", simulation.start, workflow, lambda effect, name: "")
    fed = (entry for entry in simulation.log if isinstance(entry.event, Input))
    assert [
        e for entry in fed for e in again.feed(entry.event, entry.time).entries
    ] == simulation.log
    return status, bool(generated.edits(simulation.tree))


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
