"""Mark a function or a constant whose change can be undone with no test of the change noticing."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from handrail.proof.languages.rewrites import with_old_function, with_old_statement
from handrail.proof.trial import Trial
from handrail.proof.verdict import passes
from handrail.system.syntax import line

_MOST_RUNS = 3


class _Undoing(NamedTuple):
    title: str
    path: str
    line: int
    content: bytes


def check(trial: Trial) -> None:
    code, runs = trial.code, trial.runs
    if not trial.proved or (code.functions and not trial.reach):
        return
    parts = len(code.functions) + sum(len(file.changed_constants()) for file in code.files)
    if parts < 2 or any(doubt.kind == "hollow" for doubt in trial.doubts):
        return  # the proof itself shows that a change of one part is needed
    tests = trial.fixed | (set(runs.candidate.passed) - runs.checkpoint.names - runs.flaky)
    if trial.reach:
        tests &= trial.reach.tests  # these are known to pass without the rest of the suite
    if not trial.lab.can_pick(tests) or len(tests) > trial.spare_tests:
        trial.notes.append("`unneeded` did not run: it would have to run too many tests")
        return
    for undoing in islice(_undoings(trial), min(_MOST_RUNS, trial.spare_tests // len(tests))):
        edits = {undoing.path: undoing.content}
        if passes(trial.lab.run(trial.tree, tests, edits=edits, may_hang=True).run) >= tests:
            detail = f"the tests of this change also pass with {undoing.title} as it was"
            trial.mark("unneeded", undoing.path, undoing.line, detail)


def _undoings(trial: Trial) -> Iterator[_Undoing]:
    """Constants first, since no probe speaks of them. What no test enters is marked already."""
    for file in trial.code.files:
        for old, new in file.changed_constants():
            yield _Undoing(new.name, file.path, line(new.node), with_old_statement(file, old, new))
    for change in trial.code.functions:
        function = change.new
        if change.old and trial.reach and function in trial.reach.entered:
            content = with_old_function(change)
            yield _Undoing(function.title, function.code.path, function.line, content)
