"""Mark the changed statements that no test runs. Only the tests nearest the change are tried."""

from collections.abc import Iterator

from ast_grep_py import SgNode

from handrail.proof.lab import MOST_NARROWED_TO
from handrail.proof.languages.comparison import ChangedFunction
from handrail.proof.reach import Reach, reach_of
from handrail.proof.trial import Trial
from handrail.proof.verdict import unit_of
from handrail.system.syntax import line


def check(trial: Trial) -> None:
    if not (reach := trial.reach):
        return
    missed = [each for each in trial.code.functions if any(_not_run(each, reach))]
    if not missed:
        return
    lab, nearest = trial.lab, _nearest_tests(trial, reach, missed)
    if lab.can_pick(nearest) and (more := reach_of(nearest, trial.code.files, lab, trial.tree)):
        reach = trial.reach = reach | more
    tried = reach.tests.intersection(trial.runs.candidate.passed)
    all_ran = len(tried) == len(trial.runs.candidate.passed)
    no_test = "no test" if all_ran else f"none of the {len(tried)} tests nearest the change"
    for change in missed:
        for number, what in _not_run(change, reach):
            trial.mark("untested", change.new.code.path, number, f"{no_test} {what}")


def _not_run(change: ChangedFunction, reach: Reach) -> Iterator[tuple[int, str]]:
    """The first of each stretch."""
    function = change.new
    if not function.code.can_probe(function.node):
        return
    if function not in reach.entered:
        yield function.line, f"enters {function.title}"
        return
    marked: set[SgNode | None] = set()  # blocks
    for statement in change.statements():
        if statement not in reach.ran and marked.isdisjoint(statement.ancestors()):
            marked.add(statement.parent())
            yield line(statement), "runs this statement"


def _nearest_tests(trial: Trial, reach: Reach, missed: list[ChangedFunction]) -> list[str]:
    """New ones, those that name a missed function or its class, and the proof's neighbours."""
    words = {word for each in missed for word in (*each.new.scope, each.new.name) if word}
    naming = trial.code.cases_naming(words)
    units, old = set(map(unit_of, trial.fixed)), trial.runs.checkpoint.names

    def distance(test: str) -> tuple[bool, ...]:
        names_it = any(case.is_named_in(test) for case in naming)
        return test in old, not names_it, unit_of(test) not in units

    others = [test for test in trial.runs.candidate.passed if test not in reach.tests]
    others = [test for test in others if test not in trial.runs.flaky]
    return sorted(others, key=distance)[: min(trial.spare_tests, MOST_NARROWED_TO)]
