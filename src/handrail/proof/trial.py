"""What is known of one change so far. Each stage of a proof adds to it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from handrail.proof import verdict
from handrail.proof.affected import Affected, affected_tests
from handrail.proof.change.parts import Parts, parts_of
from handrail.proof.changed_code import ChangedCode
from handrail.proof.lab import Lab, Seen
from handrail.proof.reach import Reach
from handrail.proof.verdict import Runs
from handrail.records.proof import ChangeReading, Demands, Doubt, Mark, UpheldTests

_MOST_MARKS = 10  # of each kind
_MOST_GAPS = 5


class Refused(Exception):
    """Raised by a stage, with the reason. No later stage runs."""

    def __init__(self, reason: str, shown: Seen | None = None) -> None:
        super().__init__(reason)
        self.shown = shown  # if it is not the candidate's tests that show why


def gap(detail: str, file: str | None = None, line: int | None = None) -> Doubt:
    """Something that is missing from the evidence for a kind of work."""
    return Doubt("unproved", detail, file, line)


@dataclass
class Trial:
    lab: Lab
    demands: Demands
    base: str
    tree: str
    command: str  # as a person would type it
    task: str  # what the change was meant to do, or "" if nobody said
    runs: Runs
    checkpoint: Seen
    candidate: Seen
    shown: Seen  # the run that a person or an agent should look at
    upheld: tuple[UpheldTests, ...] = ()
    proved: bool = False  # it has the evidence that its kind of work needs
    mends_nothing: bool = False  # by its kind, so a test that failed may go on failing
    steadied: set[str] = field(default_factory=set)  # flaky tests that it is seen to mend
    reach: Reach | None = None  # the changed code that tests were seen to run
    doubts: list[Doubt] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def change(self) -> ChangeReading:
        return self.runs.change

    @cached_property
    def code(self) -> ChangedCode:
        return ChangedCode(self.lab.trees, self.change, base=self.base, tree=self.tree)

    @cached_property
    def parts(self) -> Parts:
        return parts_of(self.lab.trees, self.change, self.code, base=self.base, tree=self.tree)

    @property
    def spare_tests(self) -> int:
        """How many tests one kind of mark may cost: a tenth of the suite, or ten."""
        return max(len(self.runs.candidate.passed) // 10, 10)

    @property
    def fixed(self) -> set[str]:
        """The proving tests: they steadily fail without the change, and pass with it."""
        if self.demands.kind != "fix":
            return self.steadied
        return verdict.shown(self.runs) - self.runs.flaky

    @property
    def broken(self) -> set[str]:
        return verdict.broken(self.runs, self.demands)

    @property
    def still_failing(self) -> set[str]:
        failing = verdict.still_failing(self.runs, self.demands)
        return failing - self.runs.checkpoint.names if self.mends_nothing else failing

    def weigh(self, gaps: Iterator[Doubt]) -> None:
        """The work is proved if its evidence has no gap. A scenario's files cannot show one."""
        if self.demands.prove:
            found = list(islice(gaps, _MOST_GAPS)) if self.lab.is_real else []
            self.proved = not found
            self.doubts += found

    def mark(self, kind: str, file: str, line: int | None, detail: str) -> None:
        if sum(mark.kind == kind for mark in self.marks) < _MOST_MARKS:
            self.marks.append(Mark(kind, file, line, detail))

    @cached_property
    def affected(self) -> Affected | None:
        """The tests that the change's test side can affect, unless that may be any."""
        return affected_tests(self.lab.trees, self.runs, self.tree) if self.lab.is_real else None

    def note_flaky(self, tests: Iterable[str]) -> None:
        self.runs = replace(self.runs, flaky=self.runs.flaky.union(tests))

    def try_again(self, tree: str, failed: set[str]) -> None:
        """Any that now passes is flaky. The whole suite runs, since one that another test spoils
        would pass alone."""
        self.note_flaky(failed & verdict.passes(self.lab.run(tree).run))
