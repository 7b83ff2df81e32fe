"""Doubt results in which a failure that is put up with may hide another."""

from handrail.proof import chains
from handrail.proof.trial import Trial
from handrail.proof.verdict import listed
from handrail.records.proof import Doubt


def check(trial: Trial) -> None:
    after = trial.runs.candidate
    remaining = {*after.failed, *after.unloaded}
    if not (remaining and trial.lab.is_real):
        return
    if why := chains.why_incomplete(trial.lab, trial.command, trial.tree, after):
        trial.doubts.append(Doubt("incomplete", f"{listed(remaining)} failed, and {why}"))
