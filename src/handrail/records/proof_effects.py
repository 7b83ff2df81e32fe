"""What the `tests` gate asks for."""

from handrail.records.effects import Effect, RunCommand


class ProofEffect(Effect, frozen=True, kw_only=True):
    """Its outcome is `TestsRan` or `ChangeRead`."""


class RunTests(ProofEffect, frozen=True, kw_only=True):
    """Run a gate's command, and read each test's result."""

    command: RunCommand
    report: tuple[str, ...] = ()  # globs of JUnit XML files, which then are the only results
    only: tuple[str, ...] = ()  # the tests that matter; a runner may run others too


class ReadChange(ProofEffect, frozen=True, kw_only=True):
    """Sort a change into tests and source, and build the two trees that mix its sides."""

    base: str
    tree: str
    command: str  # as a person would type it
    readable: tuple[str, ...] | None = None  # the role's `read` globs
