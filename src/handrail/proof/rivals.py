"""Rival changes for one task, each tried against the tests of all."""

from handrail.proof.borrowed_tests import with_tests_of
from handrail.proof.change.reading import read_change
from handrail.proof.lab import Lab
from handrail.proof.verdict import COMMAND, failures, passes
from handrail.records.proof import Standing
from handrail.records.proof_effects import CompareRivals, ReadChange


def compare(lab: Lab, asked: CompareRivals) -> dict[str, Standing]:
    command, old = asked.suite.command.line, passes(lab.checkpoint(asked.base).run)
    passed, total, lines = dict.fromkeys(asked.trees, 0), 0, {}
    for key, donor in asked.trees.items():
        both = ReadChange(base=asked.base, tree=donor, command=command)
        change = read_change(lab.trees, both, installs=True)
        lines[key] = lab.trees.diff(asked.base, change.originals)[0].lines
        own = passes(lab.checkpoint(donor).run)
        own = own - {COMMAND} or own
        counted, passed_by = own - old, {}
        for rival, onto in asked.trees.items():
            tree = with_tests_of(lab, donor, onto=onto, command=command, only=change.test_files)
            run = (lab.checkpoint(onto) if tree == onto else lab.run(tree, may_hang=True)).run
            passed_by[rival] = passes(run)
            if failed := own & failures(run):  # luck must not choose the winner
                passed_by[rival] |= failed & passes(lab.run(tree, failed, may_hang=True).run)
            counted |= failed - passed_by[rival]  # an old test that the donor made stricter
        total += len(counted)
        for rival, tests in passed_by.items():
            passed[rival] += len(counted & tests)
    return {key: Standing(passed[key], total, lines[key]) for key in asked.trees}
