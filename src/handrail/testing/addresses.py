"""Which step of a contract an address names."""

from collections.abc import Iterator
from typing import NamedTuple

from handrail.contract.model import Lanes, Step, Workflow, inner_steps, judges_of
from handrail.records.address import Address, Part

ANY_LANE = "*"


class Target(NamedTuple):
    name: str  # its address, with * for the key of each `for_each`: each[*].fix
    step: Step
    is_borrowed: bool  # it stands in a used contract, which has scenarios of its own


class Addresses:
    def __init__(self, workflow: Workflow) -> None:
        self.targets = list(_targets(workflow.steps, Address(), is_borrowed=False))
        self._by_name = {target.name: target for target in self.targets}

    def find(self, address: str) -> Target | None:
        parsed, general = Address.parse(address), Address()
        for part in parsed.parts:
            fan_out = self._by_name.get(str(general.step(part.step)))
            work = fan_out.step.work if fan_out else None
            has_items = part.key is not None and isinstance(work, Lanes) and work.items is not None
            general = Address(
                (*general.parts, Part(part.step, ANY_LANE if has_items else part.key))
            )
        return self._by_name.get(str(Address(general.parts, parsed.aside)))

    def general(self, address: str) -> str:
        """The name that stands for this address in every lane."""
        step = undone_by(address)
        target = self.find(step or address)
        if not target:
            return address
        return compensation_of(target.name) if step else target.name


def compensation_of(step: str) -> str:
    return str(Address.parse(step).beside("compensate"))


def undone_by(address: str) -> str | None:
    """The step, if this names a compensation."""
    parsed = Address.parse(address)
    return str(parsed.own) if parsed.aside == "compensate" else None


def _targets(steps: tuple[Step, ...], lane: Address, *, is_borrowed: bool) -> Iterator[Target]:
    for step in steps:
        for each in (step, *judges_of(step)):
            yield Target(str(lane.step(each.id)), each, is_borrowed)
        own = lane.step(step.id)
        if not isinstance(step.work, Lanes):
            yield from _targets(inner_steps(step), own, is_borrowed=True)
            continue
        for inner in step.work.steps:
            key = inner.id if step.work.items is None else ANY_LANE
            yield from _targets((inner,), own.in_lane(key), is_borrowed=is_borrowed)
