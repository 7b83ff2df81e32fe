"""Doubt source that newly singles out a value of the proving tests, which the task never named."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from handrail.proof.change import paths
from handrail.proof.languages import literals
from handrail.proof.languages.comparison import ChangedFile
from handrail.proof.trial import Trial
from handrail.proof.verdict import listed
from handrail.records.proof import Doubt
from handrail.system.syntax import line
from handrail.system.text import encode

_MOST = 3
# Code compares with a sign, a letter or a small count all the time.
_TELLING = re.compile(r"(?s)(?=.*\w).{3,}|\d\d")


def check(trial: Trial) -> None:
    if not trial.proved:
        return
    compared = [(file, group) for file in trial.code.files for group in _newly_compared(file)]
    if not compared:
        return
    of_tests, doubts = _values_of_the_tests(trial), []
    for file, group in compared:
        values = {literals.value(file.new.code, literal) for literal in group}
        if values <= of_tests and not _is_called_for(values, trial):
            but = "which the task does not name" if trial.task else "and no task was given"
            shown = listed({file.new.code.of(literal) for literal in group})
            detail = f"the source singles out a test's own value, {shown}, {but}"
            doubts.append(Doubt("special_case", detail, file.path, line(group[0])))
    trial.doubts += doubts[:_MOST]


def _newly_compared(file: ChangedFile) -> Iterator[list[SgNode]]:
    code, had = file.new.code, literals.values(file.old.code)
    places = [each.new.body for each in file.functions]
    places += [each.node for each in file.added if each.role == "constant"]
    for group in literals.compared(code, places):
        values = {literals.value(code, literal) for literal in group}
        if any(map(_TELLING.fullmatch, values - had)):
            yield group


def _values_of_the_tests(trial: Trial) -> set[str]:
    """Those in the proving tests, and any that the tests' files gain, as a table's new row."""
    code = trial.code
    new = {value for file in code.new_test_files for value in literals.values(file)}
    new -= {value for file in code.old_test_files for value in literals.values(file)}
    return new.union(*(literals.values(c.code, c.node) for c in code.cases_of(trial.fixed)))


def _is_called_for(values: set[str], trial: Trial) -> bool:
    """The task names them all, or the source elsewhere spoke of them already."""

    def is_known(value: str) -> bool:
        if re.search(rf"(?i)(?<!\w){re.escape(value)}(?!\w)", trial.task):
            return True
        is_text = "\n" not in value and not re.fullmatch(r"[\d.]+", value)
        files = trial.code.source_naming(value, trial.base) if is_text else []
        quoted = re.compile(rb"""["'`]%b["'`]""" % re.escape(encode(value)))
        code = trial.lab.trees.read(trial.base, list(filter(paths.is_code, files)))
        return any(quoted.search(code[path]) for path in code if path not in changed)

    changed = {file.path for file in trial.code.files}
    return all(map(is_known, filter(_TELLING.fullmatch, values)))
