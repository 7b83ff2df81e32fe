"""Putting one tree's tests on another tree's source."""

from collections.abc import Collection

from handrail.proof.change.reading import read_change
from handrail.proof.lab import Lab
from handrail.records.proof_effects import ReadChange


def with_tests_of(
    lab: Lab, donor: str, *, onto: str, command: str, only: Collection[str] | None = None
) -> str:
    """`onto` with the tests that `donor` adds or edits, also those inside a source file.

    The runner's settings stay and no file is deleted, since either could fail any test.
    """
    asked = ReadChange(base=onto, tree=donor, command=command)
    change = read_change(lab.trees, asked, installs=True)
    diff = lab.trees.diff(onto, change.new_tests)[0]
    files = {*diff.added, *diff.modified}.difference(change.settings)
    files = files if only is None else files.intersection(only)
    return lab.trees.graft(onto, change.new_tests, dict.fromkeys(files)) if files else onto
