"""Refuse a change that weakens or fails a test with which a reviewer showed a fault in it."""

from collections import Counter

from handrail.proof import languages
from handrail.proof.borrowed_tests import with_tests_of
from handrail.proof.change.mentions import texts
from handrail.proof.changed_code import is_parsed
from handrail.proof.languages.base import Tokens
from handrail.proof.languages.cases import cases
from handrail.proof.languages.literals import plain
from handrail.proof.trial import Refused, Trial
from handrail.proof.verdict import listed, passes
from handrail.records.proof import UpheldTests
from handrail.system.text import encode

_RULE = "the reviewer's test must pass as it was written"


def check(trial: Trial) -> None:
    """The file may be tidied, and may hold other tests, which may be edited."""
    lab = trial.lab
    for upheld in trial.upheld:
        if edited := _weakened(trial, upheld):
            raise Refused(f"{_RULE}, but what it asserts was changed in {listed(edited)}")
        tree = with_tests_of(
            lab, upheld.tree, onto=trial.tree, command=trial.command, only=upheld.files
        )
        missed = set(upheld.tests) - passes(trial.runs.candidate)
        if not missed and tree != trial.tree:  # an added line can disarm a test too
            missed = set(upheld.tests) - passes(lab.run(tree, upheld.tests).run)
        if missed:
            raise Refused(f"{_RULE}, and this does not: {listed(missed)}")


def _weakened(trial: Trial, upheld: UpheldTests) -> list[str]:
    trees = (upheld.work, upheld.tree, trial.tree)
    versions = [texts(trial.lab.trees, tree, upheld.files) for tree in trees]

    def lacks_some(path: str) -> bool:
        files = [version.get(path, "") for version in versions]
        old, theirs, now = (_assertions(path, text) for text in files)
        if theirs - old:
            return bool(theirs - old - now)
        before, written, kept = (set(map(str.strip, text.split("\n"))) for text in files)
        return bool(written - before - kept)  # data, or code whose assertions cannot be read

    return list(filter(lacks_some, upheld.files))


def _assertions(path: str, text: str) -> Counter[Tokens]:
    tests = cases(languages.read(path, encode(text))) if is_parsed(path, text) else []
    return Counter(plain(each) for case in tests for each in case.assertions().elements())
