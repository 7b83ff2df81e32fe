"""What the runs on the four trees say, as the stages ask it. Nothing here runs or reads anything.

Names are compared only along a row of the table in `__init__`, where the tests are the same. Down
a column a test may be renamed or its parameters may shift, so there we mostly count.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from handrail.records.proof import ChangeReading, Demands, TestRun
from handrail.records.words import a_few

# The command as a whole counts as one more test. For a linter it is the only one.
COMMAND = "the command"
_MOST_NAMED = 5
# Jest and Vitest pass a test that is marked as failing, and fail it so once its bug is mended.
_NO_LONGER_FAILS = ("Failing test passed even though", "Expect test to fail")


@dataclass(frozen=True)
class Runs:
    """A run that was not needed is None."""

    change: ChangeReading
    checkpoint: TestRun
    candidate: TestRun
    originals: TestRun | None = None
    new_tests: TestRun | None = None
    flaky: frozenset[str] = frozenset()  # seen both to pass and to fail on the same tree
    fails_anyway: frozenset[str] = frozenset()  # not seen to fail on the checkpoint, yet it does


def failures(run: TestRun) -> set[str]:
    """The command fails on its own account only where no test explains it."""
    named = {*run.failed, *run.unloaded}
    unexplained = (run.exit_code != 0 or run.unmet) and not named
    return named | {COMMAND} if run.cut_short or unexplained else named


def passes(run: TestRun) -> set[str]:
    return set(run.passed) if failures(run) else {*run.passed, COMMAND}


def are_comparable(before: TestRun, after: TestRun) -> bool:
    """Whether both name their tests, and those names tell all that went wrong."""
    return all(run.names and failures(run) <= run.failed.keys() for run in (before, after))


def differing(before: TestRun, after: TestRun) -> set[str]:
    """The earlier run's tests that end otherwise in the later one, or are not in it."""
    ends = (
        (before.passed, after.passed),
        (before.failed, after.failed),
        (before.skipped, after.skipped),
    )
    return set().union(*(set(then) - set(now) for then, now in ends))


def overlaid(whole: TestRun, part: TestRun, tests: set[str]) -> TestRun:
    """As the whole run would have ended if these tests had done as they did in the part."""

    def names(of_whole: Iterable[str], of_part: Iterable[str]) -> tuple[str, ...]:
        return (*(n for n in of_whole if n not in tests), *(n for n in of_part if n in tests))

    said = whole.failed | part.failed
    failed = {name: said[name] for name in names(whole.failed, part.failed)}
    unloaded = whole.unloaded | part.unloaded
    return TestRun(
        exit_code=int(bool(failed or unloaded)),
        passed=names(whole.passed, part.passed),
        skipped=names(whole.skipped, part.skipped),
        failed=failed,
        unloaded=unloaded,
        cut_short=part.cut_short,
    )


def mended(before: TestRun, after: TestRun) -> set[str]:
    """What fails on the old source and passes on the new, where the tests are the same."""
    direct = failures(before) & passes(after)
    if before.unloaded.keys() - after.unloaded.keys() or COMMAND in direct:
        # Tests that never got to run have no names on that side.
        return (direct - {COMMAND}) | (set(after.passed) - before.names) or direct
    return direct


def shown_by_originals(runs: Runs) -> set[str]:
    return mended(runs.checkpoint, runs.originals) if runs.originals else set()


def shown_by_new_tests(runs: Runs) -> set[str]:
    if not runs.new_tests or runs.new_tests.missing_on_machine:
        return set()
    found = mended(runs.new_tests, runs.candidate)
    if runs.change.tests_new_code and runs.originals:  # such tests cannot load without that code
        elsewhere = runs.checkpoint.names | runs.originals.names | runs.new_tests.names
        found |= set(runs.candidate.passed) - elsewhere
    if runs.new_tests.low_coverage:  # the new tests cover less of the old source, which is no bug
        found.discard(COMMAND)
    # Of all the tests in a file that could not load, the new ones are those that matter.
    return found - (passes(runs.checkpoint) - failures(runs.new_tests)) or found


def shown(runs: Runs) -> set[str]:
    return shown_by_originals(runs) | shown_by_new_tests(runs)


def broken(runs: Runs, demands: Demands) -> set[str]:
    """What fails on the candidate, and did not before."""
    failed_before = failures(runs.checkpoint) | runs.fails_anyway | moved_failures(runs).keys()
    failed_before |= uncovered_failures(runs)
    return demands.unknown(failures(runs.candidate) - failed_before - runs.flaky)


def never_reached(runs: Runs) -> set[str]:
    """Tests that fail on the candidate, and that a failure may have kept from running before.

    A file that cannot load hides its tests, as a panic or an `&&` hides those that come after it.
    """
    if not failures(runs.checkpoint):
        return set()
    ran = set(map(_without_parameters, runs.checkpoint.names))
    failing = failures(runs.candidate) - {COMMAND}
    return {test for test in failing if _without_parameters(test) not in ran}


def still_failing(runs: Runs, demands: Demands) -> set[str]:
    return demands.unknown(failures(runs.candidate) - runs.flaky) - broken(runs, demands)


def edited(runs: Runs, demands: Demands) -> set[str]:
    """Original tests that fail on the new source, though the candidate's own tests do not."""
    if not (originals := runs.originals):
        return set()
    found = failures(originals) - failures(runs.candidate) - runs.flaky
    found -= _failures_that_say_nothing(runs, originals)
    if _only_the_crossing_fails(runs, originals):
        found.discard(COMMAND)
    return demands.unknown(found)


def _failures_that_say_nothing(runs: Runs, originals: TestRun) -> set[str]:
    """Tests that were not expected to pass as they were, so no edit of theirs hides anything."""
    was_skipped = set(runs.checkpoint.skipped)
    still_fails = set(moved_failures(runs).values())  # under another name
    said = originals.failed
    was_marked_failing = {test for test in said if any(s in said[test] for s in _NO_LONGER_FAILS)}
    return was_skipped | still_fails | was_marked_failing | _yet_to_be_written(runs, originals)


def _yet_to_be_written(runs: Runs, originals: TestRun) -> set[str]:
    """The command picks a test that the change adds. If it now runs more than one file, then the
    missing test held up old ones, which nobody has seen pass unedited."""
    files = set(map(unit_of, set(runs.candidate.passed) - originals.names))
    if len(files) != 1 or runs.change.settings:
        return set()
    return set(runs.checkpoint.unwritten) & set(originals.unwritten)


def _only_the_crossing_fails(runs: Runs, originals: TestRun) -> bool:
    """Whether the command can fail on the crossed tree merely because we built that tree."""
    change, before = runs.change, runs.checkpoint
    # The new code is there, and the tests that cover it are not.
    lacks_coverage = originals.low_coverage and COMMAND in passes(before) and not change.settings
    # The project's first tests are not there, so the runner finds none.
    lacks_tests = change.only_adds_tests and not before.names and runs.candidate.passed
    # Splicing inline tests can break formatting, which a linter in the command may refuse.
    is_spliced = change.only_splices and originals.passed
    return bool(lacks_coverage or lacks_tests or is_spliced)


def unit_of(test: str) -> str:
    return test.partition("::")[0]


def listed(tests: Collection[str]) -> str:
    return a_few(sorted(tests), _MOST_NAMED)


def uncovered_failures(runs: Runs) -> set[str]:
    """Original tests that fail, of which nobody can tell whether they would have passed before."""
    return never_reached(runs) & failures(runs.originals) if runs.originals else set()


def _without_parameters(test: str) -> str:
    return re.sub(r"(?<=\w)\[.*\]$", "", test)


def own_name(test: str) -> str:
    """Without its file, its class and its parameters, which can hold a time or a random id."""
    last = re.split(r"::| > ", _without_parameters(test))[-1]
    return re.sub(r"^\w+\.(?=\w+$)", "", last)


def namesakes(gone: Iterable[str], come: Iterable[str]) -> dict[str, str]:
    """Tests that moved, or whose parameters did: each new name, with the old."""
    old = defaultdict(list)
    for test in sorted(gone):
        old[own_name(test)].append(test)
    return {test: old[own_name(test)].pop(0) for test in sorted(come) if old[own_name(test)]}


def moved_failures(runs: Runs) -> dict[str, str]:
    """Tests that fail as they did, but under another name."""
    before, after = runs.checkpoint, runs.candidate
    return namesakes(before.failed.keys() - after.names, after.failed.keys() - before.names)


def failing_words(tests: set[str], run: TestRun) -> str:
    if tests == {COMMAND}:
        return run.unmet or f"the command exits with {run.exit_code}"
    return f"{listed(tests)} {'fails' if len(tests) == 1 else 'fail'}"
