"""What the `tests` gate found, and what it concluded."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from handrail.records.failures import Failure

Verdict = Literal["proved", "passed", "doubtful", "refused"]
# `met` is `upheld`, after the work was mended to pass the tests.
ChallengeOutcome = Literal["upheld", "met", "refuted", "untested"]


class Demands(Struct, frozen=True):
    """The gate's keys that the proof reads. Each has the same name in a contract."""

    prove: bool = False
    known_failures: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()  # kinds of doubt
    report: tuple[str, ...] = ()  # globs of JUnit XML files, which then are the only results
    checks: tuple[str, ...] = ()  # further commands, in which the change may cause no failure
    kind: str = "fix"  # of work, or `auto`
    claimed: str = ""  # the kind that a person claimed, where an agent or `auto` settles `kind`

    def unknown(self, names: Iterable[str]) -> set[str]:
        """Those that no known failure matches. A name may hold brackets, so it matches itself."""
        known = self.known_failures
        return {n for n in names if n not in known and not any(fnmatchcase(n, k) for k in known)}


class Doubt(Struct, frozen=True, omit_defaults=True):
    """What only a person can settle."""

    kind: str  # one of `proof.doubts`
    detail: str
    file: str | None = None  # the place that it concerns, where there is one
    line: int | None = None


class Mark(Struct, frozen=True):
    """A place that a reviewer should look at. It never blocks."""

    kind: str
    file: str
    line: int | None  # None for a whole file
    detail: str


class Challenge(Struct, frozen=True):
    """A reviewer's objection, what its tests showed, and the other side's answer."""

    outcome: ChallengeOutcome
    by: str = ""  # the reviewer's role
    objection: str = ""  # in its own words
    tests: tuple[str, ...] = ()  # those of its tests that failed, or else that passed
    files: tuple[str, ...] = ()  # that hold its tests
    patch: str = ""  # which adds them
    output: str = ""  # of those that failed
    why: str = ""  # it is untested
    answer: str | None = None  # of the agent whose work it is, if the work went back


class UpheldTests(Struct, frozen=True):
    """A reviewer's tests that failed, and that every later version of the work must pass."""

    work: str  # the tree that they failed on
    tree: str  # the same, with them in it
    files: tuple[str, ...]
    tests: tuple[str, ...]


class Standing(Struct, frozen=True):
    """How one rival does on the tests that all of them brought."""

    passed: int
    of: int
    source_lines: int  # added plus removed


class Proof(Struct, frozen=True):
    verdict: Verdict
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    accepted_by: str | None = None  # the person who accepted its doubts
    rejected_by: str | None = None
    kind: str = "fix"  # the kind of work that it was judged as
    marks: tuple[Mark, ...] = ()
    notes: tuple[str, ...] = ()  # remarks that blame nobody, such as a control that could not run
    challenges: tuple[Challenge, ...] = ()


class TestRun(Struct, frozen=True, omit_defaults=True):
    """One run of a test command on one tree. A test's name is `UNIT::TEST`.

    The unit is the test's file, or else its module, package or target.
    """

    exit_code: int | None = None
    passed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    failed: dict[str, str] = {}  # with what each one printed
    unloaded: dict[str, str] = {}  # units that could not be imported or compiled, likewise
    cut_short: str | None = None  # why these results are not all that there should be
    incomplete: str | None = None  # why a failing test may hide other failures
    unmet: str | None = None  # how it missed the gate's own `exit` or `matches`
    can_narrow: bool = False  # whether its runners can be told to run only some tests
    low_coverage: bool = False  # it said that coverage is below a threshold
    unwritten: tuple[str, ...] = ()  # failures that only say that a chosen test does not exist
    missing_on_machine: Failure | None = None  # no test ran, for want of a program or a package
    missing_in_project: Failure | None = None  # no test ran, for want of a script or a target
    disturbed: bool = False  # it was killed, or its port was taken

    @property
    def names(self) -> set[str]:
        return {*self.passed, *self.skipped, *self.failed, *self.unloaded}


class ChangeReading(Struct, frozen=True, omit_defaults=True):
    """What a change does to tests, source and manifests."""

    originals: str  # the tree of the original tests over the new source
    new_tests: str  # the tree of the new tests over the old source
    test_files: tuple[str, ...] = ()  # changed tests, helpers, data and runner settings
    settings: tuple[str, ...] = ()  # those of them that are the runner's settings
    only_adds_tests: bool = False  # all of them are new, and none is a setting
    only_splices: bool = False  # inline tests changed, and no other test or setting was edited
    tests_new_code: bool = False  # a new function or file brings its own inline tests
    doubts: tuple[Doubt, ...] = ()  # that the text of the change raises
    exit_code_doubts: tuple[Doubt, ...] = ()  # that count only where the command names no tests
    marks: tuple[Mark, ...] = ()
    hides_tests: bool = False  # the role may not read some test file
