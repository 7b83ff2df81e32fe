"""The handoff that every agent call receives."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType


class ContractId(Struct, frozen=True):
    name: str
    version: int | str
    hash: str


class Feedback(Struct, frozen=True):
    message: str
    hint: str | None = None
    detail: str | None = None


class Repair(Struct, frozen=True):
    text: str
    errors: list[str]


class GateBrief(Struct, frozen=True):
    name: str
    kind: str  # the gate's key in the contract, such as run or tests
    command: str | None = None


class Envelope(Struct, frozen=True):
    handoff_id: str
    correlation_id: str
    contract: ContractId
    step: str
    attempt: int
    from_agent: str | None
    to_agent: str
    goal: str
    constraints: list[str]
    artifacts: list[Any]
    done_criteria: list[str]
    state_version: int
    input: dict[str, Any]
    item: Any
    output_schema: dict[str, Any]  # of the whole answer, `status` included
    feedback: list[Feedback]
    repair: Repair | UnsetType = UNSET
    gates: list[GateBrief] = []  # the done criteria that Handrail checks itself
    notes: list[str] = []  # what was seen before the call, such as the tests that fail
