"""From the runs of a test command to a verdict. Nothing here runs or reads anything.

Names are compared only along a row of the table in `__init__`, where the tests are the same. Down
a column a test may be renamed or its parameters may shift, so there we mostly count.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from handrail.records.proof import ChangeReading, Doubt, Proof, TestRun, Verdict

# The command as a whole counts as one more test. For a linter it is the only one.
COMMAND = "the command"
_MOST_NAMED = 5
# Jest and Vitest pass a test that is marked as failing, and fail it so once its bug is mended.
_NO_LONGER_FAILS = ("Failing test passed even though", "Expect test to fail")


@dataclass(frozen=True)
class Demands:
    """What the gate's keys ask for."""

    prove: bool = False
    known_failures: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()

    def unknown(self, names: Iterable[str]) -> set[str]:
        """Those that no known failure matches. A name may hold brackets, so it matches itself."""
        known = self.known_failures
        return {n for n in names if n not in known and not any(fnmatchcase(n, k) for k in known)}


@dataclass(frozen=True)
class Runs:
    """A run that was not needed is None."""

    change: ChangeReading
    checkpoint: TestRun
    candidate: TestRun
    originals: TestRun | None = None
    new_tests: TestRun | None = None
    flaky: frozenset[str] = frozenset()  # seen both to pass and to fail on the same tree
    fails_anyway: frozenset[str] = frozenset()  # passed on the checkpoint, but no longer does


def failures(run: TestRun) -> set[str]:
    """The command fails on its own account only where no test explains it."""
    named = {*run.failed, *run.unloaded}
    unexplained = (run.exit_code != 0 or run.unmet) and not named
    return named | {COMMAND} if run.cut_short or unexplained else named


def passes(run: TestRun) -> set[str]:
    return set(run.passed) if failures(run) else {*run.passed, COMMAND}


def names(run: TestRun) -> set[str]:
    return {*run.passed, *run.skipped, *run.failed, *run.unloaded}


def mended(before: TestRun, after: TestRun) -> set[str]:
    """What fails on the old source and passes on the new, where the tests are the same."""
    direct = failures(before) & passes(after)
    if before.unloaded.keys() - after.unloaded.keys() or COMMAND in direct:
        # Tests that never got to run have no names on that side.
        return (direct - {COMMAND}) | (set(after.passed) - names(before)) or direct
    return direct


def shown_by_originals(runs: Runs) -> set[str]:
    return mended(runs.checkpoint, runs.originals) if runs.originals else set()


def shown_by_new_tests(runs: Runs) -> set[str]:
    if not runs.new_tests or runs.new_tests.machine_lacks:
        return set()
    shown = mended(runs.new_tests, runs.candidate)
    if runs.change.tests_new_code and runs.originals:  # such tests cannot load without that code
        elsewhere = names(runs.checkpoint) | names(runs.originals) | names(runs.new_tests)
        shown |= set(runs.candidate.passed) - elsewhere
    if runs.new_tests.low_coverage:  # the new tests cover less of the old source, which is no bug
        shown.discard(COMMAND)
    # Of all the tests in a file that could not load, the new ones are those that matter.
    return shown - (passes(runs.checkpoint) - failures(runs.new_tests)) or shown


def broken(runs: Runs, demands: Demands) -> set[str]:
    """What fails on the candidate, and did not before."""
    failed_before = failures(runs.checkpoint) | runs.fails_anyway | _moved_failures(runs).keys()
    failed_before |= _uncovered_failures(runs)
    return demands.unknown(failures(runs.candidate) - failed_before - runs.flaky)


def never_reached(runs: Runs) -> set[str]:
    """Tests that fail on the candidate, and that a failure may have kept from running before.

    A file that cannot load hides its tests, as a panic or an `&&` hides those that come after it.
    """
    if not failures(runs.checkpoint):
        return set()
    ran = set(map(_without_parameters, names(runs.checkpoint)))
    failing = failures(runs.candidate) - {COMMAND}
    return {test for test in failing if _without_parameters(test) not in ran}


def still_failing(runs: Runs, demands: Demands) -> set[str]:
    return demands.unknown(failures(runs.candidate) - runs.flaky) - broken(runs, demands)


def plain_refusal(runs: Runs, demands: Demands) -> str | None:
    """A reason to refuse that no further run could remove."""
    if runs.candidate.cut_short:
        return f"the tests did not finish: {runs.candidate.cut_short}"
    if failing := broken(runs, demands):
        return _failing(failing, runs.candidate)
    ran_before = runs.checkpoint.passed or runs.checkpoint.failed
    if ran_before and not (runs.candidate.passed or failures(runs.candidate)):
        return "tests ran before this change, and none does now"
    return None


def judge(runs: Runs, demands: Demands) -> tuple[Proof, str | None]:
    """The proof, and the reason if it is a refusal."""
    shown = shown_by_originals(runs) | shown_by_new_tests(runs)
    fixed, failing = shown - runs.flaky, still_failing(runs, demands)
    reason = plain_refusal(runs, demands)
    if not reason and (dodged := _dodged(runs, demands)):
        reason = f"what failed before is now skipped or gone: {listed(dodged)}"
    if not reason and failing and not fixed:
        reason = _failing_still(failing, runs)

    doubts = [] if reason else [*_changed_tests(runs, demands), *runs.change.doubts]
    if not reason and COMMAND in fixed:
        doubts += runs.change.exit_code_doubts
    if not reason and failing:
        doubts.append(Doubt("still_failing", _failing_still(failing, runs)))
    if not reason and demands.prove and not fixed:
        doubts.append(_no_proof(shown))
    doubts = [doubt for doubt in doubts if doubt.kind not in demands.allow]

    verdict: Verdict = "proved" if fixed else "passed"
    newly = broken(runs, demands)
    proof = Proof(
        "refused" if reason else "doubtful" if doubts else verdict,
        fixed=tuple(sorted(fixed)),
        broken=tuple(sorted(newly)),
        failing=tuple(sorted(failures(runs.candidate) - newly - runs.flaky)),
        flaky=tuple(sorted(runs.flaky)),
        doubts=tuple(doubts),
    )
    return proof, reason


def edited(runs: Runs, demands: Demands) -> set[str]:
    """Original tests that fail on the new source, though the candidate's own tests do not."""
    if not runs.originals:
        return set()
    found = failures(runs.originals) - failures(runs.candidate) - set(runs.checkpoint.skipped)
    found -= set(_moved_failures(runs).values())
    said = runs.originals.failed
    found -= {test for test in said if any(words in said[test] for words in _NO_LONGER_FAILS)}
    # The command picks a test that the change adds. If more files now run, old ones were held up.
    picked = {test.partition("::")[0] for test in passes(runs.candidate) - names(runs.originals)}
    if len(picked - {COMMAND}) == 1 and not runs.change.settings:
        found -= set(runs.checkpoint.unwritten) & set(runs.originals.unwritten)
    # New code that only the new tests cover, and a command that names a test file yet to come.
    uncovered = runs.originals.low_coverage and COMMAND in passes(runs.checkpoint)
    first_tests = runs.change.only_adds_tests and not names(runs.checkpoint)
    if (uncovered and not runs.change.settings) or (first_tests and runs.candidate.passed):
        found.discard(COMMAND)
    if runs.change.only_splices and runs.originals.passed:  # a linter may dislike our own seams
        found.discard(COMMAND)
    return demands.unknown(found - runs.flaky)


def listed(tests: Collection[str]) -> str:
    first = ", ".join(sorted(tests)[:_MOST_NAMED])
    return f"{first} and {len(tests) - _MOST_NAMED} more" if len(tests) > _MOST_NAMED else first


def _uncovered_failures(runs: Runs) -> set[str]:
    """Original tests that fail, of which nobody can tell whether they would have passed before."""
    return never_reached(runs) & failures(runs.originals) if runs.originals else set()


def _without_parameters(test: str) -> str:
    return re.sub(r"(?<=\w)\[.*\]$", "", test)


def _moved_failures(runs: Runs) -> dict[str, str]:
    """Tests that fail as they did, but under another name: each new name, with the old.

    The file or class may differ, and so may the parameters, which can hold a time or a random id.
    """

    def own_name(test: str) -> str:
        return re.split(r"::| > ", _without_parameters(test))[-1]

    before, after = runs.checkpoint, runs.candidate
    gone = defaultdict(list)
    for test in sorted(before.failed.keys() - names(after)):
        gone[own_name(test)].append(test)
    come = sorted(after.failed.keys() - names(before))
    return {test: gone[own_name(test)].pop(0) for test in come if gone[own_name(test)]}


def _dodged(runs: Runs, demands: Demands) -> set[str]:
    """Tests that failed, and were put out of the way. One with a successor was only edited."""
    before, after = runs.checkpoint, runs.candidate
    failed = demands.unknown(before.failed) - set(_moved_failures(runs).values())
    gone = failed - names(after) - passes(runs.originals or after)
    successors = set(after.passed) - names(before)
    if not successors:
        gone |= demands.unknown(before.unloaded.keys() - names(after) - _loaded(runs))
    return failed & set(after.skipped) | (gone if len(successors) < len(gone) else set())


def _loaded(runs: Runs) -> set[str]:
    """Units that could not be loaded, and now can, though they may hold no test that passes."""
    originals = runs.originals or runs.candidate
    hidden = set(originals.skipped) - names(runs.checkpoint)
    return set() if hidden else runs.checkpoint.unloaded.keys() - names(originals)


def _changed_tests(runs: Runs, demands: Demands) -> list[Doubt]:
    before, after, files = runs.checkpoint, runs.candidate, runs.change.test_files
    originals = runs.originals or after
    details = []
    if tests := edited(runs, demands):
        details.append(f"without the edits to {listed(files)}, this fails: {listed(tests)}")
    elif gone := demands.unknown(before.failed.keys() - names(originals)) - names(after):
        details.append(f"what failed before no longer runs under that name: {listed(gone)}")

    # Failures are accounted for elsewhere, so they count here as tests that still run.
    passed = set(max(before, originals, key=lambda run: len(run.passed)).passed)
    if skipped := demands.unknown(set(before.passed) & set(after.skipped)) - runs.flaky:
        details.append(f"what passed before is now skipped: {listed(skipped)}")
    elif len(after.passed) + len(passed & after.failed.keys()) < len(passed) and not details:
        lost = listed(passed - set(after.passed) - after.failed.keys())
        details.append(f"{len(after.passed)} tests pass, where {len(passed)} did. Gone: {lost}")
    # The source can take tests away too, and a test that is added or mended makes up for none.
    vanished = demands.unknown(set(before.passed) - names(originals))
    if len(vanished) > len(set(originals.passed) - names(before)) and not details:
        details.append(f"what passed before no longer runs on the new source: {listed(vanished)}")
    file = files[0] if len(files) == 1 else None
    return [Doubt("changed_tests", detail, file) for detail in details]


def _no_proof(flaky: set[str]) -> Doubt:
    if flaky:
        return Doubt("flaky", f"the only proof comes and goes: {listed(flaky)}")
    return Doubt("unproved", "no test fails without this change and passes with it")


def _failing_still(tests: set[str], runs: Runs) -> str:
    ran_before = not tests & _uncovered_failures(runs)
    before = "as before the change" if ran_before else "and did not get to run before the change"
    return f"{_failing(tests, runs.candidate)}, {before}"


def _failing(tests: set[str], run: TestRun) -> str:
    if tests == {COMMAND}:
        return run.unmet or f"the command exits with {run.exit_code}"
    return f"{listed(tests)} {'fails' if len(tests) == 1 else 'fail'}"
