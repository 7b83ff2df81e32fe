"""Refuse a change that breaks a test, once it is clear that the change is to blame."""

from dataclasses import replace

from handrail.proof import verdict
from handrail.proof.trial import Refused, Trial
from handrail.proof.verdict import failures


def check(trial: Trial) -> None:
    before, after = trial.runs.checkpoint, trial.runs.candidate
    if after.cut_short:
        raise Refused(f"the tests did not finish: {after.cut_short}")
    if trial.broken and trial.broken <= set(before.passed):
        _confirm(trial)
    # Only the originals can tell a new test from an old one that never got to run.
    if trial.broken - verdict.never_reached(trial.runs):
        raise Refused(verdict.failing_words(trial.broken, after))
    if (before.passed or before.failed) and not (after.passed or failures(after)):
        raise Refused("tests ran before this change, and none does now")


def _confirm(trial: Trial) -> None:
    """A test that passed must fail again, and must still pass without the change."""
    trial.try_again(trial.tree, trial.broken)
    if broken := trial.broken:
        again = trial.lab.run(trial.base).run
        trial.runs = replace(trial.runs, fails_anyway=frozenset(broken & failures(again)))
