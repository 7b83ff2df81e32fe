"""Everything that the core is ever told. A run is a function of these, in their logged order.

They are stored, so a field may be added with a default but never changed.
"""

from typing import Any, get_args

from msgspec import Struct

from handrail.records.checkouts import Snapshot
from handrail.records.envelope import ContractId
from handrail.records.facts import Diff, Hit, ToolUse, Usage
from handrail.records.failures import Failure
from handrail.records.proof import Challenge, Proof, Standing
from handrail.records.revisions import Landing
from handrail.records.tickets import Skipped


class Input(Struct, frozen=True, omit_defaults=True, tag_field="type"):
    pass


class RunFlags(Struct, frozen=True, omit_defaults=True):
    """The flags that change a contract for one run. `rerun` applies them again."""

    copy: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    from_: str | None = None
    pass_env: tuple[str, ...] = ()
    budget: dict[str, float | None] = {}


class Reuse(Struct, frozen=True, omit_defaults=True):
    """Where a run looks for answers that were paid for already."""

    run: str | None = None  # `rerun` of this one; None is the whole store
    again: tuple[str, ...] = ()  # steps to call anew all the same


class RunStarted(Input, frozen=True, tag="run_started"):
    contract: ContractId
    document: dict[str, Any]  # the contract, with the files and packs that it names inlined
    inputs: dict[str, Any]
    workflow_dir: str
    repo: str
    source: str | None = None  # the contract's file, or a built-in name
    agent: str | None = None  # --agent
    snapshot: Snapshot | None = None  # None under `workspace: none`
    key: str | None = None
    audit: dict[str, Any] | None = None  # where and how an audit writes its reports
    rules: int = 1  # see `rules`
    handrail: str | None = None  # the version that started it
    pass_env: tuple[str, ...] = ()  # variables that all of its programs get
    flags: RunFlags = RunFlags()
    reuse: Reuse | None = None
    test_from_settings: bool = False  # its input `test` was not given
    core: str | None = None  # a fingerprint of the code that decides, as installed then
    skipped: tuple[Skipped, ...] = ()  # tickets that were given, and that `inputs` lacks
    again: tuple[str, ...] = ()  # the ids of tickets that a person asked to have redone


class Resumed(Input, frozen=True, tag="resumed"):
    """Lifts any block. `lost` are the effects that were in flight when the last holder died."""

    lost: tuple[str, ...] = ()
    budget: dict[str, float | None] = {}


class Suspended(Input, frozen=True, tag="suspended"):
    """Ctrl-C: start nothing more until resumed."""


class PersonsPatch(Struct, frozen=True):
    step: str
    change: "Change"
    evidence: str  # the id under which its `patch` is kept


class Retried(Input, frozen=True, tag="retried"):
    who: str
    budget: dict[str, float | None] = {}
    patch: PersonsPatch | None = None
    lane: str | None = None  # the address of the one lane that is to run again
    note: str | None = None


class CancelRequested(Input, frozen=True, tag="cancel_requested"):
    who: str


class Answered(Input, frozen=True, tag="answered"):
    question: str
    value: Any
    who: str
    note: str | None = None


class Tick(Input, frozen=True, tag="tick"):
    """Time has passed."""


class Change(Struct, frozen=True, omit_defaults=True):
    """A frozen candidate. Its patch is the effect's evidence `patch`."""

    base: str
    tree: str  # not kept if it holds a secret
    diff: Diff
    hits: tuple[Hit, ...] = ()
    merged: str | None = None  # a commit of the user's that the program merged in by itself
    not_kept: tuple[str, ...] = ()  # files that it wrote, but git ignores


class Outcome(Input, frozen=True):
    effect: str


class Lost(Outcome, frozen=True, tag="lost"):
    """The effect was stopped, or its worker died, before it had an outcome."""


class Broke(Outcome, frozen=True, tag="broke"):
    """The effect could not be carried out."""

    failure: Failure


class CallFinished(Outcome, frozen=True, tag="call_finished"):
    text: str | None = None
    failure: Failure | None = None
    secret: str | None = None  # the kind of secret that was masked in the text
    change: Change | None = None
    tools: tuple[ToolUse, ...] = ()
    usage: Usage = Usage()
    model: str | None = None
    version: str | None = None
    prompt_hash: str | None = None
    exit_code: int | None = None
    reused_from: str | None = None  # the run that paid for it; `usage` is then empty
    reused_effect: str | None = None  # its id in that run
    surroundings: dict[str, str] | None = None  # digests of what it could see beside its tree


class CommandFinished(Outcome, frozen=True, tag="command_finished"):
    exit_code: int | None = None
    text: str | None = None
    failure: Failure | None = None
    secret: str | None = None
    change: Change | None = None
    reused: bool = False  # a `once` command's recorded outcome
    disturbed: str | None = None  # the machine's doing: it was killed, or its port was taken
    matched: bool | None = None  # whether `matches` was found, in output too long to keep whole
    left_to: str | None = None  # a compensation did not run, since this run relies on the step


class BaselineFinished(Outcome, frozen=True, tag="baseline_finished"):
    note: str = ""  # for agents: what fails before any change


class ProofFinished(Outcome, frozen=True, tag="proof_finished"):
    proof: Proof
    reason: str | None = None  # for a refusal
    detail: str = ""  # for an agent: the doubts with their advice, and what failing tests printed
    mendable: tuple[str, ...] = ()  # the kinds of its doubts that an agent can remove


class ChallengeTried(Outcome, frozen=True, tag="challenge_tried"):
    challenge: Challenge  # without what either agent said
    tree: str  # the work with the tests; kept only if they fail
    diff: Diff  # its patch is the effect's evidence


class RivalsCompared(Outcome, frozen=True, tag="rivals_compared"):
    standings: dict[str, Standing]


class TestsCannotStart(Outcome, frozen=True, tag="tests_cannot_start"):
    cause: Failure


class Retired(Outcome, frozen=True):
    """Of an effect that only earlier releases asked for. It is shown, and never fed."""


class TestsRan(Retired, frozen=True, tag="tests_ran"):
    run: dict[str, Any]


class ChangeRead(Retired, frozen=True, tag="change_read"):
    reading: dict[str, Any]


class Scanned(Outcome, frozen=True, tag="scanned"):
    files: int
    hits: tuple[Hit, ...] = ()


class Merged(Outcome, frozen=True, tag="merged"):
    tree: str | None = None
    conflicts: tuple[str, ...] = ()


class Brought(Outcome, frozen=True, tag="brought"):
    landing: Landing
    change: Change | None = None


class Described(Outcome, frozen=True, tag="described"):
    diff: Diff


class Chosen(Outcome, frozen=True, tag="chosen"):
    order: tuple[str, ...]
    reason: str


AnyOutcome = (
    Lost
    | Broke
    | CallFinished
    | CommandFinished
    | Scanned
    | Merged
    | Brought
    | Described
    | Chosen
    | BaselineFinished
    | ProofFinished
    | ChallengeTried
    | RivalsCompared
    | TestsCannotStart
    | TestsRan
    | ChangeRead
)
AnyInput = (
    RunStarted | Resumed | Suspended | Retried | CancelRequested | Answered | Tick | AnyOutcome
)
INPUT_TYPES = tuple(str(kind.__struct_config__.tag) for kind in get_args(AnyInput))
