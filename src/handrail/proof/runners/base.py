"""What every runner's module provides, and what it is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

Status = Literal["passed", "failed", "skipped", "unloaded"]


@dataclass(frozen=True)
class Watch:
    """One run of a test command, before it starts."""

    checkout: Path
    folder: Path  # for hooks and what they write; it is no part of the tree
    env: Mapping[str, str]  # what the command would get without us
    only: tuple[str, ...] = ()  # the tests that matter, if not all do


@dataclass(frozen=True)
class Printed:
    stdout: str
    stderr: str


@dataclass(frozen=True)
class CaseResult:
    name: str  # UNIT::TEST, or the unit alone if it could not be loaded
    status: Status
    output: str = ""


@dataclass
class RunnerReport:
    """Empty if the command did not use this runner."""

    cases: list[CaseResult] = field(default_factory=list)
    cut_short: str | None = None
    can_narrow: bool = False
    exit_code: int = 0  # the runner's own, which a pipe hides from the command's


class Runner(Protocol):
    """A module. The command may use any runners behind any script, so all watch every run."""

    def prepare(self, watch: Watch) -> dict[str, str]:
        """Write any hooks, and give the variables that make the runner report each test."""

    def read(self, watch: Watch, printed: Printed) -> RunnerReport:
        """What it reported."""


def extended(watch: Watch, variable: str, words: str) -> dict[str, str]:
    """A variable of options, with the user's own kept."""
    return {variable: f"{watch.env.get(variable, '')} {words}".strip()}
