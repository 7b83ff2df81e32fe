"""Refuse a change that edits, drops or fails a test with which a reviewer showed a fault in it."""

from handrail.proof.borrowed_tests import with_tests_of
from handrail.proof.change.mentions import texts
from handrail.proof.trial import Refused, Trial
from handrail.proof.verdict import listed, passes
from handrail.records.proof import UpheldTests

_RULE = "the reviewer's test must pass as it was written"


def check(trial: Trial) -> None:
    """The file may hold other tests, and those may be edited."""
    lab = trial.lab
    for upheld in trial.upheld:
        if edited := _lost_lines(trial, upheld):
            raise Refused(f"{_RULE}, but its lines were changed in {listed(edited)}")
        tree = with_tests_of(
            lab, upheld.tree, onto=trial.tree, command=trial.command, only=upheld.files
        )
        missed = set(upheld.tests) - passes(trial.runs.candidate)
        if not missed and tree != trial.tree:  # an added line can disarm a test too
            missed = set(upheld.tests) - passes(lab.run(tree, upheld.tests).run)
        if missed:
            raise Refused(f"{_RULE}, and this does not: {listed(missed)}")


def _lost_lines(trial: Trial, upheld: UpheldTests) -> list[str]:
    trees = (upheld.work, upheld.tree, trial.tree)
    versions = [texts(trial.lab.trees, tree, upheld.files) for tree in trees]

    def lacks_some(path: str) -> bool:
        old, theirs, now = (set(map(str.strip, v.get(path, "").split("\n"))) for v in versions)
        return bool(theirs - old - now)

    return list(filter(lacks_some, upheld.files))
