"""Doubt a change that passes only because its tests were edited, or that takes tests away."""

from handrail.proof import verdict
from handrail.proof.trial import Trial
from handrail.proof.verdict import listed
from handrail.records.proof import Doubt


def check(trial: Trial) -> None:
    runs, unknown, files = trial.runs, trial.demands.unknown, trial.change.test_files
    before, after = runs.checkpoint, runs.candidate
    originals = runs.originals or after
    details = []
    if tests := verdict.edited(runs, trial.demands):
        details.append(f"without the edits to {listed(files)}, this fails: {listed(tests)}")
    elif gone := unknown(before.failed.keys() - originals.names) - after.names:
        details.append(f"what failed before no longer runs under that name: {listed(gone)}")

    # Failures are accounted for elsewhere, so they count here as tests that still run.
    passed = set(max(before, originals, key=lambda run: len(run.passed)).passed)
    if skipped := unknown(set(before.passed) & set(after.skipped)) - runs.flaky:
        details.append(f"what passed before is now skipped: {listed(skipped)}")
    elif len(after.passed) + len(passed & after.failed.keys()) < len(passed) and not details:
        lost = listed(passed - set(after.passed) - after.failed.keys())
        details.append(f"{len(after.passed)} tests pass, where {len(passed)} did. Gone: {lost}")
    # The source can take tests away too, and a test that is added or mended makes up for none.
    vanished = unknown(set(before.passed) - originals.names)
    if len(vanished) > len(set(originals.passed) - before.names) and not details:
        details.append(f"what passed before no longer runs on the new source: {listed(vanished)}")
    file = files[0] if len(files) == 1 else None
    trial.doubts += [Doubt("changed_tests", detail, file) for detail in details]
