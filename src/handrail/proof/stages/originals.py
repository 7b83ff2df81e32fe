"""Run the original tests, unedited, on the new source."""

from dataclasses import replace

from handrail.proof import verdict
from handrail.proof.trial import Refused, Trial
from handrail.proof.verdict import COMMAND, failures
from handrail.records.proof import TestRun


def check(trial: Trial) -> None:
    tree = trial.change.originals
    if tree in (trial.tree, trial.base):  # one side of the change is empty
        same = trial.candidate if tree == trial.tree else trial.checkpoint
        trial.runs = replace(trial.runs, originals=same.run)
    elif run := _from_the_edited_alone(trial, tree):
        trial.runs = replace(trial.runs, originals=run)
    else:
        _run_them_all(trial, tree)
    if trial.broken:  # these are new tests after all
        raise Refused(verdict.failing_words(trial.broken, trial.runs.candidate))


def _from_the_edited_alone(trial: Trial, tree: str) -> TestRun | None:
    """The others are as on the candidate. None if anything is amiss, which a whole run settles."""
    before, after = trial.runs.checkpoint, trial.runs.candidate
    if not verdict.are_comparable(before, after) or not (affected := trial.affected):
        return None
    unaffected = verdict.overlaid(after, TestRun(), affected.added)
    if not (tests := affected.edited | verdict.differing(before, after)):
        return unaffected
    if not trial.lab.can_pick(tests):
        return None
    part = trial.lab.run(tree, tests).run
    expected = failures(before) & failures(after) | ({COMMAND} if part.low_coverage else set())
    ran = {*part.passed, *part.failed}
    if (
        part.cut_short
        or failures(part) - expected
        or not tests & {*before.passed, *before.failed} <= ran
    ):
        return None
    return verdict.overlaid(unaffected, part, tests)


def _run_them_all(trial: Trial, tree: str) -> None:
    seen = trial.lab.run(tree)
    trial.runs = replace(trial.runs, originals=seen.run)
    if newly := verdict.edited(trial.runs, trial.demands) & set(trial.runs.checkpoint.passed):
        trial.try_again(tree, newly)
    if verdict.edited(trial.runs, trial.demands):
        trial.shown = seen
