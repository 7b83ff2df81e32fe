"""Doubt a run on other dependencies than its tree asks for."""

from handrail.proof.trial import Trial
from handrail.records.proof import Doubt
from handrail.records.words import a_few


def check(trial: Trial) -> None:
    before, after = trial.checkpoint.dependencies, trial.candidate.dependencies
    for path, cause in (before.stale | after.stale).items():
        when = "" if path in after.stale else "before the change, "
        detail = f"{when}the tests did not run on the dependencies that it asks for: {cause}"
        trial.doubts.append(Doubt("dependencies", detail, path))
    if after.installed:
        trial.notes.append(f"The dependencies of {a_few(after.installed)} were installed anew.")
