"""Run the original tests, unedited, on the new source."""

from dataclasses import replace

from handrail.proof import verdict
from handrail.proof.trial import Refused, Trial


def check(trial: Trial) -> None:
    tree = trial.change.originals
    if tree in (trial.tree, trial.base):  # one side of the change is empty
        same = trial.candidate if tree == trial.tree else trial.checkpoint
        trial.runs = replace(trial.runs, originals=same.run)
    else:
        _run(trial, tree)
    if trial.broken:  # these are new tests after all
        raise Refused(verdict.failing_words(trial.broken, trial.runs.candidate))


def _run(trial: Trial, tree: str) -> None:
    seen = trial.lab.run(tree)
    trial.runs = replace(trial.runs, originals=seen.run)
    if newly := verdict.edited(trial.runs, trial.demands) & set(trial.runs.checkpoint.passed):
        trial.try_again(tree, newly)
    if verdict.edited(trial.runs, trial.demands):
        trial.shown = seen
