"""Say so where no runner named a test, since a deleted or a skipped one then goes unseen."""

from handrail.proof.trial import Trial


def check(trial: Trial) -> None:
    before, after = trial.runs.checkpoint, trial.runs.candidate
    if trial.lab.is_real and not (before.names or after.names or after.cut_short):
        trial.notes.append(
            "only the command's exit code was read. If it runs tests, have it print TAP, or write "
            "JUnit XML and name that with `report` (`--report`)"
        )
