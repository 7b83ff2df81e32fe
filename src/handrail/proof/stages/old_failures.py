"""What failed before the change: it may not be put out of the way, and ought to pass now."""

from handrail.proof import verdict
from handrail.proof.trial import Refused, Trial
from handrail.proof.verdict import COMMAND, Runs, listed, passes
from handrail.records.proof import Doubt


def check(trial: Trial) -> None:
    if not trial.proved and trial.still_failing:
        trial.try_again(trial.tree, trial.still_failing)
    if dodged := _dodged(trial):
        raise Refused(f"what failed before is now skipped or gone: {listed(dodged)}")
    if not (failing := trial.still_failing):
        return
    hidden = verdict.uncovered_failures(trial.runs) | (trial.runs.fails_anyway & {COMMAND})
    ran_before = not failing & hidden
    before = "as before the change" if ran_before else "and did not get to run before the change"
    words = f"{verdict.failing_words(failing, trial.runs.candidate)}, {before}"
    # They may only want something of the user's that the checkout lacks.
    lacks = trial.checkpoint.evidence.get("lacks")
    if not trial.proved:
        raise Refused(f"{words}. {lacks}" if lacks else words)
    trial.doubts.append(Doubt("still_failing", words))
    trial.notes += [lacks] if lacks else []


def _dodged(trial: Trial) -> set[str]:
    """Tests that failed, and were put out of the way. One with a successor was only edited."""
    runs, unknown = trial.runs, trial.demands.unknown
    before, after = runs.checkpoint, runs.candidate
    failed = unknown(before.failed) - set(verdict.moved_failures(runs).values())
    gone = failed - after.names - passes(runs.originals or after)
    successors = set(after.passed) - before.names
    if not successors:
        gone |= unknown(before.unloaded.keys() - after.names - _loaded(runs))
    return failed & set(after.skipped) | (gone if len(successors) < len(gone) else set())


def _loaded(runs: Runs) -> set[str]:
    """Units that could not be loaded, and now can, though they may hold no test that passes."""
    originals = runs.originals or runs.candidate
    hidden = set(originals.skipped) - runs.checkpoint.names
    return set() if hidden else runs.checkpoint.unloaded.keys() - originals.names
