"""The keys of a contract, as written. `handrail schema` exports this, and runs store it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from handrail.contract.problems import Where

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(ge=0)]
Duration = str | Amount  # 90s, 2h, or seconds
Run = str | list[str]
Names = str | list[str]
Fields = dict[str, Any]  # name to type
OnRetry = Literal["redo", "mend"]
Strategy = Literal["reask", "redo", "reformat"]


class Doc(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    pass


class CommandDoc(Doc, kw_only=True):
    run: Run | None = None
    env: dict[str, str] = {}
    pass_env: list[str] = []
    sandbox: bool | None = None
    timeout: Duration | None = None


class GateDoc(CommandDoc, kw_only=True):
    name: str | None = None
    exit: int | list[int] | None = None
    matches: str | None = None
    assert_: str | None = field(default=None, name="assert")
    min_files: Count | None = None
    max_files: Count | None = None
    max_lines: Count | None = None
    no_deprecated: Names | None = None
    score: Run | None = None
    judge: str | None = None
    goal: str | None = None  # what a judge is asked
    min: float | None = None
    always: bool | None = None
    exclusive: bool | None = None
    staged: bool | None = None
    tests: Run | None = None
    prove: bool | None = None
    kind: str | None = None
    claimed: str | None = None
    checks: Names | None = None
    known_failures: Names | None = None
    allow: Names | None = None
    on_doubt: Literal["ask", "fail"] | None = None
    report: Names | None = None


class RouteDoc(Doc, kw_only=True):
    to: str
    when: str | None = None
    max: Count | None = None
    reason: str | None = None
    keep_outputs: bool = False  # on the way to `fail`


class ChallengeDoc(Doc, kw_only=True):
    of: str  # the step whose work is judged
    when: str  # the agent objects
    reason: str | None = None  # its objection in words
    max: Count = 0  # times that the work goes back


class RetriesDoc(Doc, kw_only=True):
    format: Count | None = None
    tool: Count | None = None
    logic: Count | None = None
    total: Count | None = None
    backoff: Duration | None = None
    wait: Duration | None = None


class OnceDoc(Doc, kw_only=True):
    key: str


class PickDoc(Doc, kw_only=True):
    min: str | None = None
    max: str | None = None
    judge: str | None = None
    goal: str | None = None  # what the judge is asked


class RoleDoc(Doc, kw_only=True):
    agent: Names | None = None
    routing: Literal["ordered", "learned"] | None = None
    tools: list[str] | None = None
    read: Names | None = None
    write: Names | None = None
    create: Names | None = None
    protect: Names | None = None
    commands: list[str] | None = None
    max_tool_calls: Count | None = None
    sandbox: bool | None = None
    strict: bool | None = None


class StepDoc(RoleDoc, kw_only=True):
    description: str | None = None
    deprecated: str | None = None
    # agent
    goal: str | None = None
    handoff: str | None = None
    role: str | None = None
    constraints: list[str] = []
    artifacts: list[str] = []
    input: dict[str, Any] = {}
    repair: Strategy | list[Strategy] | None = None
    on_retry: OnRetry | None = None
    failed: Literal["retry", "final"] | None = None
    challenge: ChallengeDoc | None = None
    # command
    run: Run | None = None
    env: dict[str, str] = {}
    pass_env: list[str] = []
    once: bool | OnceDoc = False
    # question
    ask: str | None = None
    # lanes
    for_each: str | list[Any] | None = None
    key: str | None = None
    depends_on: str | None = None
    steps: "dict[str, StepDoc] | None" = None
    parallel: "dict[str, StepDoc] | None" = None
    concurrency: Positive | None = None
    max_failure_rate: Annotated[float, Meta(ge=0, le=1)] | None = None
    fail_fast: bool = False
    merge: bool | None = None
    pick: Literal["first", "proof"] | PickDoc | None = None
    together: GateDoc | None = None  # also of `bring`
    # the user's revisions
    bring: str | None = None
    on_conflict: Literal["fail", "keep"] | None = None
    # another contract
    uses: str | None = None
    with_: dict[str, Any] = field(default_factory=dict, name="with")
    used: "ContractDoc | None" = None  # what `uses` names, inlined on loading
    # any
    output: Fields | str | None = None
    output_schema: dict[str, Any] | str | None = None
    when: str | None = None
    done: list[GateDoc] = []
    set: dict[str, Any] = {}
    retries: Count | RetriesDoc | None = None
    timeout: Duration | None = None
    partial: Literal["accept", "reject"] = "reject"
    next: str | RouteDoc | list[RouteDoc] | None = None
    on_failure: str | RouteDoc | list[RouteDoc] | None = None
    compensate: CommandDoc | None = None


class AgentDoc(Doc, kw_only=True):
    provider: str
    model: str | None = None
    run: Run | None = None
    args: list[str] = []
    call: str | None = None
    base_url: str | None = None
    preset: str | None = None
    env: dict[str, str] = {}
    pass_env: list[str] = []
    deprecated: str | None = None


class McpDoc(Doc, kw_only=True):
    run: Run | None = None
    env: dict[str, str] = {}
    pass_env: list[str] = []
    url: str | None = None
    headers: dict[str, str] = {}


class RuleDoc(Doc, kw_only=True):
    use: str
    pattern: str | None = None
    regex: str | None = None
    language: str | None = None
    files: Names | None = None


class PolicyDoc(Doc, kw_only=True):
    secrets: Literal["fail", "redact", "off"] | None = None
    redact: list[str] = []
    deprecated: list[str | RuleDoc] = []


class BudgetDoc(Doc, kw_only=True):
    calls: Count | None = None
    tokens: Count | None = None
    usd: Amount | None = None
    time: Duration | None = None


class DefaultsDoc(Doc, kw_only=True):
    agent: Names | None = None
    routing: Literal["ordered", "learned"] | None = None
    retries: Count | RetriesDoc | None = None
    timeout: Duration | None = None
    on_retry: OnRetry | None = None


class WorkspaceDoc(Doc, kw_only=True):
    from_: str | None = field(default=None, name="from")
    setup: str | CommandDoc | list[str | CommandDoc] = []
    copy: Names = []
    ignore: Names = []
    history: bool | None = None
    depends_on: Names | None = None


class ContractDoc(Doc, kw_only=True):
    name: str | None = None
    version: int | str = 1
    description: str | None = None
    deprecated: str | None = None
    types: dict[str, Any] = {}
    inputs: Fields = {}
    state: Fields = {}
    agents: dict[str, AgentDoc] = {}
    mcp: dict[str, McpDoc] = {}
    roles: dict[str, RoleDoc] = {}
    policy: PolicyDoc = field(default_factory=PolicyDoc)
    budget: BudgetDoc = field(default_factory=BudgetDoc)
    defaults: DefaultsDoc = field(default_factory=DefaultsDoc)
    workspace: Literal["none"] | WorkspaceDoc | None = None
    steps: dict[str, StepDoc]
    outputs: dict[str, Any] = {}
    commit: str | None = None
    updates: str | None = None
    finally_: list[Run | CommandDoc] = field(default_factory=list, name="finally")


def step_docs(
    steps: dict[str, StepDoc], where: Where = ("steps",)
) -> Iterator[tuple[Where, StepDoc]]:
    """Every step of one file, those in lanes too."""
    for name, step in steps.items():
        yield (*where, name), step
        for key in ("steps", "parallel"):
            yield from step_docs(getattr(step, key) or {}, (*where, name, key))


def listed(value: Any) -> list[Any]:
    """Many keys take one value or a list of them."""
    return [] if value is None else value if isinstance(value, list) else [value]


def joined(first: Any, second: Any) -> list[Any]:
    """The entries of two such keys, in order, without those that the second repeats."""
    return [*listed(first), *(each for each in listed(second) if each not in listed(first))]
