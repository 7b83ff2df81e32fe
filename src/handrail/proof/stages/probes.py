"""See which changed code the proving tests run. The controls that follow all start from this."""

from handrail.proof.reach import reach_of
from handrail.proof.trial import Trial
from handrail.proof.verdict import COMMAND, listed

_NEED_PROBES = "`hollow`, `untested` and `unneeded`"


def check(trial: Trial) -> None:
    if not trial.proved:
        return
    code = trial.code
    if code.unread:
        trial.notes.append(
            f"the controls cannot read {listed(code.unread)}: `hollow` did not run, and nor did "
            "`special_case`, `untested`, `unneeded`, `unused`, `swallowed` or `unfinished` there"
        )
    if not code.functions:
        return
    if COMMAND in trial.fixed and trial.runs.candidate.passed:
        trial.notes.append(f"{_NEED_PROBES} did not run: the proof is a check, and no test")
        return
    trial.reach = reach_of(trial.fixed, code.files, trial.lab, trial.tree)
    if not trial.reach:
        trial.notes.append(f"{_NEED_PROBES} did not run: probes cannot see what the command runs")
