"""The keys of a scenario file, as written."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType, structs

from handrail.contract.document import Amount, Count, Doc, Duration, Names
from handrail.records.events import RunStatus, StepStatus
from handrail.records.failures import Kind

Files = dict[str, str | None]  # None deletes
AgentFault = Literal[
    "provider_timeout",
    "rate_limited",
    "unavailable",
    "crashed",
    "context_full",
    "no_answer",
    "refused",
    "truncated",
    "no_login",
    "quota",
]
CommandFault = Literal["command_timeout", "missing_program"]
EngineFault = Literal["interrupted", "cancel"]
Verb = Literal["resume", "retry", "cancel", "accept", "reject"]
SECRET = "[FAKE SECRET]"  # stands for a token, so that no scenario has to hold one


class FaultDoc(Doc, kw_only=True):
    kind: Kind
    code: str
    fields: dict[str, Any] = {}


class ToolDoc(Doc, kw_only=True):
    read: Names | None = None
    write: Names | None = None
    shell: str | None = None
    web: str | None = None
    mcp: str | None = None
    subagent: str | None = None
    other: str | None = None
    denied: bool = False


class UsageDoc(Doc, kw_only=True):
    tokens: Count | None = 0
    usd: Amount | None = 0


class TestsDoc(Doc, kw_only=True):
    """Each test's result, by its name."""

    passed: list[str] = []
    failed: list[str] = []
    skipped: list[str] = []


class ResultDoc(Doc, kw_only=True):
    """How a command ends."""

    exit: int = 0
    stdout: dict[str, Any] | str = ""
    stderr: str = ""
    fault: Literal[AgentFault, CommandFault, EngineFault] | FaultDoc | None = None


class GateResultDoc(ResultDoc, kw_only=True):
    tests: TestsDoc | None = None  # for a `tests` gate


class AttemptExpectation(Doc, kw_only=True):
    error: Any = UNSET
    agent: str | UnsetType = UNSET
    envelope: dict[str, Any] | UnsetType = UNSET
    command: dict[str, Any] | UnsetType = UNSET


class AttemptDoc(ResultDoc, kw_only=True):
    answer: dict[str, Any] | str | None = None
    write: Files = {}
    patch: str = ""
    tools: list[ToolDoc] = []
    usage: UsageDoc | None = None
    takes: Duration | None = None
    gates: dict[str, GateResultDoc | list[GateResultDoc]] = {}
    reply: Any = None
    expires: bool = False
    expect: AttemptExpectation | UnsetType = UNSET


class StepExpectation(Doc, kw_only=True):
    status: StepStatus | UnsetType = UNSET
    attempts: Count | UnsetType = UNSET
    output: Any = UNSET
    error: Any = UNSET
    proof: Any = UNSET
    picked: str | UnsetType = UNSET


class Expectation(Doc, kw_only=True):
    status: RunStatus
    error: Any = UNSET
    calls: Count | UnsetType = UNSET
    state: dict[str, Any] | UnsetType = UNSET
    outputs: dict[str, Any] | UnsetType = UNSET
    steps: dict[str, StepStatus | StepExpectation] | UnsetType = UNSET
    changed: list[str] | UnsetType = UNSET
    files: dict[str, str | dict[str, str] | None] | UnsetType = UNSET
    proof: Any = UNSET
    compensated: list[str] | UnsetType = UNSET


class ActionDoc(Doc, kw_only=True):
    do: Verb
    step: str | None = None  # whose doubts, if several steps have some
    lane: str | None = None  # the one to retry
    budget: dict[str, Amount | None] = {}


class StartDoc(Doc, kw_only=True):
    inputs: dict[str, Any] = {}
    files: Files = {}
    patch: str = ""
    branches: dict[str, Files] = {}  # for inputs of the type `revision`: what each changes


class ScenarioDoc(StartDoc, kw_only=True):
    tests: TestsDoc | None = None  # what a `tests` gate finds on a checkpoint
    script: dict[str, AttemptDoc | list[AttemptDoc]] = {}
    then: list[Verb | ActionDoc] = []
    expect: Expectation


class FileDoc(StartDoc, kw_only=True):
    contract: str | dict[str, Any] | None = None
    agent: str | None = None
    repo: str | None = None
    commit: str | None = None
    scenarios: dict[str, ScenarioDoc]


def given(doc: Struct) -> dict[str, Any]:
    """The keys that differ from their defaults."""
    blank = structs.asdict(type(doc)())
    return {key: value for key, value in structs.asdict(doc).items() if value != blank[key]}
