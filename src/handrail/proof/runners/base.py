"""What every runner's module provides, and what it is given."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol

from handrail.proof.runners.printed import Printed

Status = Literal["passed", "failed", "skipped", "unloaded"]  # expected to fail is skipped
_NEVER_INSIDE = {".git", "node_modules", "site-packages"}


@dataclass(frozen=True)
class Watch:
    """One run of a test command, before it starts."""

    checkout: Path
    folder: Path  # for hooks and what they write; it is no part of the tree
    env: Mapping[str, str]  # what the command would get so far
    only: tuple[str, ...] = ()  # the tests and whole units that matter, if not all do
    has_report: bool = False  # the results come from the user's own JUnit XML

    @cached_property
    def files(self) -> list[str]:
        return list(files_in(self.checkout))


@dataclass(frozen=True)
class CaseResult:
    name: str  # UNIT::TEST, or the unit alone if it could not be loaded
    status: Status
    output: str = ""
    variant: str = ""  # the Jest project or tox environment, of which several may run one file


@dataclass
class RunnerReport:
    """Empty if the command did not use this runner."""

    cases: list[CaseResult] = field(default_factory=list)
    cut_short: str | None = None  # why these results are worth nothing
    incomplete: str | None = None  # why a failing test may hide other failures
    can_narrow: bool = False
    exit_code: int = 0  # the runner's own, which a pipe hides from the command's

    @property
    def has_failure(self) -> bool:
        return any(case.status in ("failed", "unloaded") for case in self.cases)


class Runner(Protocol):
    """A module. The command may use any runners behind any script, so all watch every run."""

    def prepare(self, watch: Watch) -> dict[str, str]:
        """Write any hooks, and give the variables that make the runner run and report each test."""

    def read(self, watch: Watch, printed: Printed) -> RunnerReport:
        """What it reported."""


def extended(watch: Watch, variable: str, words: str) -> dict[str, str]:
    """A variable of options, with the user's own kept."""
    return {variable: f"{watch.env.get(variable, '')} {words}".strip()}


def files_in(checkout: Path) -> Iterator[str]:
    """The project's own and what it has built, but no installed package's."""
    for top, folders, files in os.walk(checkout):
        folders[:] = [name for name in folders if name not in _NEVER_INSIDE]
        inside = f"{top}/"[len(str(checkout)) + 1 :]
        yield from (inside + name for name in files)
