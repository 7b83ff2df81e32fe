"""A contract once it is loaded: names resolved, types and expressions compiled."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from handrail.contract.datatypes.answers import AnswerShape
from handrail.contract.datatypes.schemas import Schema
from handrail.contract.problems import Problem, Where
from handrail.contract.templates.expressions import Expression, Globs, Scope, Template
from handrail.records.checkouts import WorkspaceSpec
from handrail.records.effects import Subject
from handrail.records.envelope import ContractId
from handrail.records.specs import AgentSpec, Command, DeprecationRule, McpServer, Permissions

DEFAULT_TIMEOUT = 30 * 60.0


@dataclass(frozen=True)
class CommandTemplate:
    run: str | tuple[Template, ...]  # a string goes to the shell as written
    env: dict[str, Template]
    pass_env: tuple[str, ...]
    sandbox: bool
    timeout: float | None

    def render(self, scope: Scope) -> Command:
        run = self.run if isinstance(self.run, str) else tuple(t.text(scope) for t in self.run)
        env = {name: value.text(scope) for name, value in self.env.items()}
        return Command(run, env, self.pass_env, self.sandbox)

    def __str__(self) -> str:
        return (
            self.run.strip()
            if isinstance(self.run, str)
            else " ".join(part.source for part in self.run)
        )


@dataclass(frozen=True)
class Agent:
    spec: AgentSpec  # as written
    command: CommandTemplate | None  # its `run` and `env`, if they hold templates
    deprecated: str | None = None


@dataclass(frozen=True)
class Role:
    name: str | None  # None for a step that has no role
    where: Where
    agents: tuple[Agent, ...]  # empty until --agent names one
    learned: bool
    permissions: Permissions  # with its globs as written
    globs: dict[str, Globs]  # read, write, create, protect
    mcp: dict[str, tuple[McpServer, CommandTemplate | None]]


@dataclass(frozen=True)
class Retries:
    format: int = 1
    tool: int = 2
    logic: int = 1
    total: int | None = None
    backoff: float = 1.0  # the first wait after a tool failure; it doubles each time


@dataclass(frozen=True)
class AgentWork:
    role: Role
    goal: Template | None
    handoff: Expression | None
    constraints: tuple[Template, ...]
    artifacts: tuple[Expression, ...]
    input: dict[str, Any]  # its leaves are expressions
    answer: AnswerShape
    repair: tuple[str, ...]  # empty for the default
    subject: Subject


@dataclass(frozen=True)
class CommandWork:
    command: CommandTemplate
    once: bool
    once_key: Template | None


@dataclass(frozen=True)
class Question:
    text: Template


@dataclass(frozen=True)
class Lanes:
    """A fan-out has `items` and runs all `steps` in each lane; a parallel has one lane a step."""

    items: Expression | list[Any] | None
    key: Expression | None
    steps: "tuple[Step, ...]"
    concurrency: int
    max_failure_rate: float
    fail_fast: bool


@dataclass(frozen=True)
class RunGate:
    name: str
    command: CommandTemplate
    exit: tuple[int, ...]
    matches: re.Pattern[str] | None


@dataclass(frozen=True)
class ScoreGate:
    name: str
    command: CommandTemplate
    min: float


@dataclass(frozen=True)
class AssertGate:
    name: str
    condition: Expression


@dataclass(frozen=True)
class SizeGate:
    name: str
    measure: Literal["min_files", "max_files", "max_lines"]
    limit: int


@dataclass(frozen=True)
class DeprecationGate:
    name: str
    globs: Globs


@dataclass(frozen=True)
class JudgeGate:
    name: str
    judge: "Step"  # an agent step of its own, whose id is STEP:judge
    min: float


Gate = RunGate | ScoreGate | AssertGate | SizeGate | DeprecationGate | JudgeGate


@dataclass(frozen=True)
class Route:
    to: str  # a sibling step, `end` or `fail`
    where: Where
    when: Expression | None = None
    max: int | None = None
    reason: Template | None = None


@dataclass(frozen=True)
class Step:
    id: str
    where: Where
    work: AgentWork | CommandWork | Question | Lanes
    retries: Retries
    timeout: float | None  # of a call, a command, a question or a whole fan-out
    output: Schema | None = None
    when: Expression | None = None
    gates: tuple[Gate, ...] = ()
    set: dict[str, Any] = field(default_factory=dict)  # its leaves are expressions
    patience: float | None = None  # how long an agent's own question may wait
    accepts_partial: bool = False
    next: tuple[Route, ...] = ()
    on_failure: tuple[Route, ...] = ()
    compensate: CommandTemplate | None = None
    deprecated: str | None = None


@dataclass(frozen=True)
class Policy:
    secrets: Literal["fail", "redact", "off"]
    redact: tuple[str, ...]
    deprecated: tuple[DeprecationRule, ...]


@dataclass(frozen=True)
class Workflow:
    """A checked contract. Get one from `handrail.load`; its fields are internal."""

    id: ContractId
    document: dict[str, Any]
    inputs: Schema
    state: Schema
    steps: tuple[Step, ...]
    outputs: dict[str, Any]  # its leaves are expressions
    finally_: tuple[CommandTemplate, ...]
    policy: Policy
    budget: dict[str, float]
    workspace: WorkspaceSpec | None
    expressions: tuple[Expression | Template, ...]  # every one, wherever it stands
    agent: str | None = None  # --agent
    source: str | None = None  # its file, or a built-in name
    folder: str = "."
    warnings: tuple[Problem, ...] = ()


def walk(steps: tuple[Step, ...]) -> Iterator[Step]:
    """Every step, those in lanes and judges too."""
    for step in steps:
        yield step
        yield from (gate.judge for gate in step.gates if isinstance(gate, JudgeGate))
        if isinstance(step.work, Lanes):
            yield from walk(step.work.steps)


def writes(step: Step) -> bool:
    """Whether it may change files. Any command may."""
    if isinstance(step.work, Lanes):
        return any(map(writes, step.work.steps))
    if isinstance(step.work, AgentWork):
        return "write" in step.work.role.permissions.tools
    return isinstance(step.work, CommandWork)


def lines_of(work: Lanes) -> list[tuple[Step, ...]]:
    """The distinct lines of steps that its lanes run."""
    return [(step,) for step in work.steps] if work.items is None else [work.steps]
