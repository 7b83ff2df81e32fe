"""Doubt results in which a failure that is put up with may hide another."""

from handrail.proof import chains
from handrail.proof.trial import Trial
from handrail.proof.verdict import listed
from handrail.records.proof import Doubt


def check(trial: Trial) -> None:
    after = trial.runs.candidate
    remaining = {*after.failed, *after.unloaded}
    if remaining and trial.lab.is_real and (why := after.incomplete or _stops_the_command(trial)):
        trial.doubts.append(Doubt("incomplete", f"{listed(remaining)} failed, and {why}"))


def _stops_the_command(trial: Trial) -> str | None:
    if chains.goes_on_after_tests(trial.command):
        return "what follows `&&` in the command may not have run"
    if chains.rest_fails(trial.lab, trial.tree, trial.runs.candidate):
        return "the command fails even when no test does"
    return None
