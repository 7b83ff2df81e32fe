"""What the `tests` gate found, and what it concluded."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["proved", "passed", "doubtful", "refused"]
DoubtKind = Literal[
    "unproved", "changed_tests", "still_failing", "suppression", "flaky", "dependencies"
]


class Doubt(Struct, frozen=True, omit_defaults=True):
    kind: DoubtKind
    detail: str
    file: str | None = None  # the place that it concerns, where there is one
    line: int | None = None


class Proof(Struct, frozen=True):
    verdict: Verdict
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    accepted_by: str | None = None  # the person who accepted its doubts


class TestRun(Struct, frozen=True, omit_defaults=True):
    """One run of a test command on one tree."""

    exit_code: int | None = None


class ChangeReading(Struct, frozen=True, omit_defaults=True):
    """What a change does to tests, source and manifests."""
