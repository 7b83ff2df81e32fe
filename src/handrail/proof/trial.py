"""What is known of one change so far. Each stage of a proof adds to it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from handrail.proof import verdict
from handrail.proof.affected import Affected, affected_tests
from handrail.proof.changed_code import ChangedCode
from handrail.proof.lab import Lab, Seen
from handrail.proof.reach import Reach
from handrail.proof.verdict import Runs
from handrail.records.proof import ChangeReading, Demands, Doubt, Mark, UpheldTests

_MOST_MARKS = 10  # of each kind


class Refused(Exception):
    """Raised by a stage, with the reason. No later stage runs."""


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

    @property
    def spare_tests(self) -> int:
        """How many tests one kind of mark may cost: a tenth of the suite, or ten."""
        return max(len(self.runs.candidate.passed) // 10, 10)

    @property
    def fixed(self) -> set[str]:
        """The proving tests: they steadily fail without the change, and pass with it."""
        return verdict.shown(self.runs) - self.runs.flaky

    @property
    def broken(self) -> set[str]:
        return verdict.broken(self.runs, self.demands)

    @property
    def still_failing(self) -> set[str]:
        return verdict.still_failing(self.runs, self.demands)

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
