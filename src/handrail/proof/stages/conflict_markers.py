"""A merge that was left half done. In a file that no test reads, nothing else would show it."""

import re

from handrail.proof.trial import Refused, Trial
from handrail.records.words import a_few

# Our own merges label each side with a commit's id, which a file about conflicts would not.
_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7}) [0-9a-f]{40}\b")


def check(trial: Trial) -> None:
    trees = trial.lab.trees
    new = trees.read(trial.tree, trees.diff(trial.base, trial.tree)[0].paths)
    markers = {path: set(_MARKER.findall(new[path])) for path in new if _MARKER.search(new[path])}
    old = trees.read(trial.base, markers) if markers else {}
    if left := [p for p in markers if markers[p].difference(_MARKER.findall(old.get(p, b"")))]:
        raise Refused(f"conflict markers are left in {a_few(left)}")
