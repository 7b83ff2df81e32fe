"""A contract once it is loaded: names resolved, types and expressions compiled."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from msgspec import structs

from handrail.contract.building.git_view import wants_staged
from handrail.contract.datatypes.answers import AnswerShape
from handrail.contract.datatypes.schemas import Schema
from handrail.contract.document import listed
from handrail.contract.problems import Problem, Where
from handrail.contract.templates.expressions import (
    Expression,
    Globs,
    Scope,
    Template,
    Texts,
    bad_expression,
)
from handrail.records.address import Address
from handrail.records.checkouts import WorkspaceSpec
from handrail.records.effects import Subject
from handrail.records.envelope import ContractId
from handrail.records.inputs import RunFlags
from handrail.records.proof import Demands
from handrail.records.specs import AgentSpec, Command, DeprecationRule, McpServer, Permissions
from handrail.records.work_kinds import AUTO, WORK_KINDS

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

    def fixed(self, scope: Scope) -> "CommandTemplate":
        """Rendered where its names have their values, and never to be rendered again."""
        command = self.render(scope)
        run = command.run
        argv = run if isinstance(run, str) else tuple(map(Template.literal, run))
        env = {name: Template.literal(value) for name, value in command.env.items()}
        return replace(self, run=argv, env=env)

    @property
    def names(self) -> frozenset[str]:
        """What its templates read, such as inputs or steps."""
        parts = () if isinstance(self.run, str) else self.run
        return frozenset(name for each in (*parts, *self.env.values()) for name in each.names)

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
    wait: float = 0  # how long an outage is waited out before it spends a tool retry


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
    mends: bool = False  # after a failed gate, the next attempt starts from the rejected files
    failed_is_final: bool = False  # an answer of `failed` is not retried


@dataclass(frozen=True)
class CommandWork:
    command: CommandTemplate
    once: bool
    once_key: Template | None


@dataclass(frozen=True)
class Question:
    text: Template


@dataclass(frozen=True)
class Pick:
    """How a fan-out chooses the one lane that it keeps."""

    by: Literal["first", "proof", "min", "max", "judge"]
    measure: Expression | None = None  # over `lane`
    judge: "Step | None" = None  # an agent step of its own, whose id is STEP:pick


@dataclass(frozen=True)
class UsesWork:
    """Another contract as one step."""

    name: str  # as written: a built-in, or a path from the parent's folder
    workflow: "Workflow"
    inputs: dict[str, Any]  # its leaves are expressions
    agent: Template | None  # only if it is chosen while the run goes on
    with_agent: "Callable[[str], Workflow]"  # raises HandrailError for an unknown one


@dataclass(frozen=True)
class BringWork:
    """Merging revisions of the user's into the checkpoint."""

    revisions: Expression  # gives a name, or a list of them
    keeps_conflicts: bool  # their markers stay in the files, for a later step to resolve
    together: "TestsGate | None"  # those that conflict or fail it are left out


@dataclass(frozen=True)
class Lanes:
    """A fan-out has `items` and runs all `steps` in each lane; a parallel has one lane a step."""

    items: Expression | list[Any] | None
    key: Expression | None
    steps: "tuple[Step, ...]"
    concurrency: int
    max_failure_rate: float
    fail_fast: bool
    separate: bool = False  # `merge: false`: each lane is a result of its own
    pick: Pick | None = None
    depends_on: Expression | None = None  # gives the lanes and revisions that one starts from
    together: "TestsGate | None" = None  # finds which unmerged lanes clash
    detailed: bool = False  # its lanes give `diff` and `proof`, which costs a diff for each


@dataclass(frozen=True, kw_only=True)
class CommandGate:
    """What the gates that run a command share."""

    name: str
    command: CommandTemplate
    exit: tuple[int, ...] = (0,)
    matches: re.Pattern[str] | None = None
    always: bool = False  # it must also pass on the tree that the run delivers
    exclusive: bool = False
    staged: bool | None = None  # None leaves it to the command

    def is_staged(self, command: Command) -> bool:
        """Whether it sees the candidate staged, as a commit hook would, or else committed."""
        return wants_staged(command.line) if self.staged is None else self.staged

    def fixed(self, scope: Scope) -> Self:
        """With its templates rendered, so that it can run again outside its own step."""
        return replace(self, command=self.command.fixed(scope))

    def carried_on(self, scope: Scope) -> Self:
        """To judge a tree that later steps or other lanes have changed too."""
        return self.fixed(scope)

    @property
    def identity(self) -> Hashable:
        """The same for two fixed gates that check the same."""
        return (
            type(self).__name__,
            repr(self.command.render({})),
            self.exit,
            self.matches,
            self.staged,
        )


@dataclass(frozen=True, kw_only=True)
class RunGate(CommandGate):
    pass


@dataclass(frozen=True, kw_only=True)
class ScoreGate(CommandGate):
    min: float

    @property
    def identity(self) -> Hashable:
        return super().identity, self.min


@dataclass(frozen=True, kw_only=True)
class TestsGate(CommandGate):
    demands: Mapping[str, Any]  # those keys of `Demands` that were given; they may be templates
    asks: bool  # a doubt that stays goes to a person, or else fails the gate

    def demanded(self, scope: Scope) -> Demands:
        rendered: dict[str, Any] = dict(self.demands)
        for key, value in self.demands.items():
            if isinstance(value, Texts):
                rendered[key] = value.render(scope)
            elif isinstance(value, Template):
                rendered[key] = text = value.text(scope)
                if text in ("", "null"):
                    del rendered[key]
                elif key in ("kind", "claimed") and text not in (AUTO, *WORK_KINDS):
                    raise bad_expression(value.source, f"{text!r} is no kind of work")
        return Demands(**rendered)

    def carried_on(self, scope: Scope) -> Self:
        """Their work may be of another kind, so only a fix's evidence must still hold."""
        gate = self.fixed(scope)
        is_fix = gate.demands["kind"] == "fix"
        return gate if is_fix else replace(gate, demands={**gate.demands, "prove": False})

    def foreseen(self, known: Set[str]) -> Self:
        """For the tests' first run, which need not wait for a planner to settle the kind."""
        kind = self.demands.get("kind")
        if not isinstance(kind, Template) or kind.names <= known:
            return self
        return replace(self, demands={**self.demands, "kind": AUTO})

    def fixed(self, scope: Scope) -> Self:
        return replace(super().fixed(scope), demands=structs.asdict(self.demanded(scope)))

    @property
    def names(self) -> frozenset[str]:
        """Those that its templates read."""
        templates = (each for each in self.demands.values() if isinstance(each, Texts | Template))
        return self.command.names.union(*(each.names for each in templates))

    @property
    def identity(self) -> Hashable:
        return super().identity, self.asks, self.demanded({})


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


Gate = CommandGate | AssertGate | SizeGate | DeprecationGate | JudgeGate


@dataclass(frozen=True)
class Route:
    to: str  # a sibling step, `end` or `fail`
    where: Where
    when: Expression | None = None
    max: int | None = None
    reason: Template | None = None
    keeps_outputs: bool = False  # the run fails, but still gives its outputs


Work = AgentWork | CommandWork | Question | Lanes | UsesWork | BringWork


@dataclass(frozen=True)
class ChallengeTerms:
    """A step's agent may object to an earlier step's work, and show the fault with a test."""

    of: str
    when: Expression
    reason: Template | None
    route: Route | None  # back to that step. It is first in `next`, but only an objection takes it


@dataclass(frozen=True)
class Step:
    id: str
    where: Where
    work: Work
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
    challenge: ChallengeTerms | None = None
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
    commit: Template | None = None
    updates: str | None = None  # the input that names the branch which `apply` adds to
    flags: RunFlags = field(default_factory=RunFlags)  # that are merged into its document
    pass_env: tuple[str, ...] = ()  # from the flags and the user's settings
    test: str | None = None  # the repository's test command


def named_revisions(workflow: Workflow, inputs: Mapping[str, Any]) -> list[str]:
    """The values of its inputs of type `revision`, or a list of that."""
    names = []
    for name, schema in workflow.inputs.document["properties"].items():
        schema = schema if isinstance(schema, dict) else {}
        items = schema["items"] if isinstance(schema.get("items"), dict) else {}
        if "revision" in (schema.get("format"), items.get("format")):
            names += listed(inputs.get(name))
    return list(dict.fromkeys(names))


def walk(steps: tuple[Step, ...], *, used: bool = True) -> Iterator[Step]:
    """Every step: those in lanes, judges and, unless `used` is false, those of used contracts."""
    for step in steps:
        yield step
        yield from judges_of(step)
        if isinstance(step.work, Lanes) or used:
            yield from walk(inner_steps(step), used=used)


def inner_steps(step: Step) -> tuple[Step, ...]:
    if isinstance(step.work, UsesWork):
        return step.work.workflow.steps
    return step.work.steps if isinstance(step.work, Lanes) else ()


def judges_of(step: Step) -> list[Step]:
    pick = step.work.pick if isinstance(step.work, Lanes) else None
    picking = [pick.judge] if pick and pick.judge else []
    return picking + [gate.judge for gate in step.gates if isinstance(gate, JudgeGate)]


def without_agent(steps: tuple[Step, ...]) -> Iterator[Step]:
    """The agent steps that have none, and will not be given one while the run goes on."""
    for step in walk(steps, used=False):
        if isinstance(step.work, AgentWork) and not step.work.role.agents:
            yield step
        elif isinstance(step.work, UsesWork) and not step.work.agent:
            yield from without_agent(step.work.workflow.steps)


def step_at(workflow: Workflow, address: Address) -> Step | None:
    """A judge's address gives the judge, and a compensation's gives None."""
    steps, step = workflow.steps, None
    for part in address.parts:
        if not (step := next((each for each in steps if each.id == part.step), None)):
            return None
        steps = inner_steps(step)
    if step and address.aside:
        return next((j for j in judges_of(step) if j.id == f"{step.id}:{address.aside}"), None)
    return step


def policy_at(workflow: Workflow, address: str | None) -> Policy:
    """That of the contract which the step stands in. It includes its parents' policies."""
    steps = workflow.steps
    for part in Address.parse(address or "").parts[:-1]:
        step = next(step for step in steps if step.id == part.step)
        steps = inner_steps(step)
        if isinstance(step.work, UsesWork):
            workflow = step.work.workflow
    return workflow.policy


def writes(step: Step) -> bool:
    """Whether it may change its lane's files. Any command may.

    A challenge's tests do not count, since the step that they go back to gates them.
    """
    if step.challenge or (isinstance(step.work, Lanes) and step.work.separate):
        return False
    if inner := inner_steps(step):
        return any(map(writes, inner))
    if isinstance(step.work, AgentWork):
        return "write" in step.work.role.permissions.tools
    return isinstance(step.work, CommandWork | BringWork)


def tests_gate_of(step: Step) -> TestsGate | None:
    """The one that runs a challenge's tests."""
    return next((gate for gate in step.gates if isinstance(gate, TestsGate)), None)


def lines_of(work: Lanes) -> list[tuple[Step, ...]]:
    """The distinct lines of steps that its lanes run."""
    return [(step,) for step in work.steps] if work.items is None else [work.steps]
