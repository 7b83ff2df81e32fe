"""Doubt what the change's own text gives away, such as a silenced check or a new dependency."""

from handrail.proof.trial import Trial
from handrail.proof.verdict import COMMAND


def check(trial: Trial) -> None:
    trial.doubts += trial.change.doubts
    if COMMAND in trial.fixed:
        trial.doubts += trial.change.exit_code_doubts
    trial.marks += trial.change.marks
