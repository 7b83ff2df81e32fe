"""Which step of a contract an address names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from handrail.contract.model import JudgeGate, Lanes, Step, Workflow


class Target(NamedTuple):
    name: str  # its address, with * for the key of each fan-out: each[*].fix
    pattern: re.Pattern[str]
    step: Step


class Addresses:
    def __init__(self, workflow: Workflow) -> None:
        self.targets = list(_targets(workflow.steps, ""))

    def find(self, address: str) -> Target | None:
        # Innermost first, since a lane's key may itself hold brackets.
        return next((t for t in reversed(self.targets) if t.pattern.fullmatch(address)), None)

    def general(self, address: str) -> str:
        """The name that stands for this address in every lane."""
        step = address.removesuffix(":compensate")
        return target.name + address[len(step) :] if (target := self.find(step)) else address


def _targets(steps: tuple[Step, ...], prefix: str) -> Iterator[Target]:
    for step in steps:
        for each in (step, *(gate.judge for gate in step.gates if isinstance(gate, JudgeGate))):
            name = prefix + each.id
            yield Target(name, re.compile(re.escape(name).replace(r"\*", ".+")), each)
        if isinstance(step.work, Lanes):
            for inner in step.work.steps:
                key = inner.id if step.work.items is None else "*"
                yield from _targets((inner,), f"{prefix}{step.id}[{key}].")
