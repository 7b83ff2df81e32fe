"""Refuse a change that breaks a test, once it is clear that the change is to blame."""

from dataclasses import replace

from handrail.proof import chains, verdict
from handrail.proof.trial import Refused, Trial
from handrail.proof.verdict import COMMAND, failures


def check(trial: Trial) -> None:
    before, after = trial.runs.checkpoint, trial.runs.candidate
    if after.cut_short:
        raise Refused(f"the tests did not finish: {after.cut_short}")
    if trial.broken and trial.broken <= set(before.passed):
        _confirm(trial)
    if trial.broken == {COMMAND} and _failure_was_hidden(trial):
        trial.runs = replace(trial.runs, fails_anyway=trial.runs.fails_anyway | {COMMAND})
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


def _failure_was_hidden(trial: Trial) -> bool:
    """A fix lets `pytest && mypy` reach mypy at last, and is not to blame for its old errors."""
    before = trial.runs.checkpoint
    if not failures(before) or trial.runs.candidate.low_coverage or not trial.lab.is_real:
        return False
    fails = chains.rest_fails(trial.lab, trial.base, before)
    return chains.goes_on_after_tests(trial.command) if fails is None else fails
