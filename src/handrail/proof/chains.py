"""Commands that do more after the tests, as `pytest && mypy` does. A failing test stops them."""

import re

from handrail.proof.lab import Lab
from handrail.records.proof import TestRun

_RUNS_TESTS = re.compile(
    r"""(?x) (?<![\w/.-]) (?: \S*/ )? (?: pytest | unittest | jest | vitest | mocha | rspec | tox )
      (?!\S)
    | \b (?: go | cargo | npm | pnpm | yarn | make | mvnw? | gradlew? ) (?: \ run )?
      \ (?: next )? test \b
    | \b node \ .* --test \b
    """
)
_INSTALLS = re.compile(r"\b(?:install|add|sync)\b")


def goes_on_after_tests(command: str) -> bool:
    """By its own text, which says nothing of the scripts that it calls."""
    links = command.split("&&")[:-1]
    return any(_RUNS_TESTS.search(link) and not _INSTALLS.search(link) for link in links)


def why_incomplete(lab: Lab, command: str, tree: str, whole: TestRun) -> str | None:
    """How a failure in this run may hide another."""
    if whole.incomplete:
        return whole.incomplete
    if goes_on_after_tests(command):
        return "what follows `&&` in the command may not have run"
    if lab.is_real and rest_fails(lab, tree, whole):
        return "the command fails even when no test does"
    return None


def rest_fails(lab: Lab, tree: str, whole: TestRun) -> bool | None:
    """Whether the command fails when it runs only a test that passes. None if nobody can tell."""
    if not lab.can_pick(one := whole.passed[:1]):
        return None
    run = lab.run(tree, one).run
    if run.failed or run.unloaded or run.low_coverage or run.cut_short:
        return None
    return run.exit_code != 0
