"""What the `tests` gate asks for."""

from msgspec import Struct

from handrail.records.effects import Effect
from handrail.records.proof import Demands, UpheldTests
from handrail.records.revisions import History
from handrail.records.specs import Command


class Suite(Struct, frozen=True):
    """How the tests are run. Equal suites on the same tree give the same results."""

    command: Command
    exit: tuple[int, ...] = (0,)
    matches: str | None = None
    staged: bool = False
    exclusive: bool = False


class Timeouts(Struct, frozen=True):
    each: float  # run of the tests
    total: float | None = None  # what is left to the fan-out that the step is in


class ProofEffect(Effect, frozen=True, kw_only=True):
    """Either may also end with `TestsCannotStart`."""

    name: str  # the gate's
    suite: Suite
    demands: Demands
    base: str
    timeout: Timeouts
    idempotency_key: str


class Baseline(ProofEffect, frozen=True, kw_only=True):
    """Say what fails on `base`, before anything is paid for."""

    quotes: bool  # whether the note may hold what the tests printed


class Prove(ProofEffect, frozen=True, kw_only=True):
    """Judge the change from `base` to `tree`."""

    tree: str
    task: str = ""  # what the change was meant to do, where that is known
    has_agent: bool = False  # whether an agent gets the feedback, and may try again
    readable: tuple[str, ...] | None = None  # the role's `read` globs
    upheld: tuple[UpheldTests, ...] = ()


class TryChallenge(ProofEffect, frozen=True, kw_only=True):
    """Run on `tree` the tests that a reviewer left in `donor`, its own copy of that tree."""

    tree: str
    donor: str


class CompareRivals(ProofEffect, frozen=True, kw_only=True):
    """Run each one's tests on the others."""

    trees: dict[str, str]  # by the lane's key


class Land(ProofEffect, frozen=True, kw_only=True):
    """As `Bring`, but of only those that merge cleanly and pass the tests together."""

    history: History
    wanted: dict[str, str]


class ReadChange(Struct, frozen=True, kw_only=True):
    """A change to sort into tests and source."""

    base: str
    tree: str
    command: str  # as a person would type it
    readable: tuple[str, ...] | None = None  # the role's `read` globs
