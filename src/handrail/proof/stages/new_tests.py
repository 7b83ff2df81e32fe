"""The evidence of `tests`: only tests changed, and each new one needs the source to work."""

from collections.abc import Iterator

from handrail.proof import verdict
from handrail.proof.emptying import without_source
from handrail.proof.languages.cases import cases
from handrail.proof.trial import Trial, gap
from handrail.proof.verdict import listed
from handrail.records.proof import Doubt


def check(trial: Trial) -> None:
    trial.weigh(_gaps(trial))


def written_tests(trial: Trial) -> tuple[set[str], set[str]]:
    """Those that pass, and are new; and those that pass, and were edited."""
    before, after = trial.runs.checkpoint, trial.runs.candidate
    come = set(after.passed) - before.names
    new = come - verdict.namesakes(before.names - after.names, come).keys()
    had = {code.tokens(case.node) for code in trial.code.old_test_files for case in cases(code)}
    has = (case for code in trial.code.new_test_files for case in cases(code))
    others = [case for case in has if case.code.tokens(case.node) not in had]
    edited = {test for test in after.passed if any(case.is_named_in(test) for case in others)}
    return new, edited - new


def _gaps(trial: Trial) -> Iterator[Doubt]:
    if others := [*trial.parts.source, *trial.parts.manifests]:
        yield from (gap("more than tests changed", path) for path in others)
        return
    new, edited = written_tests(trial)
    if not (new or edited):
        yield gap("the command names no test that is new or edited, and passes")
        return
    ends = without_source(trial, trial.tree, new or edited)
    # An edit may be a tidying of many tests, so one that counts is enough.
    if new or not ends.failed:
        if ends.passed:
            yield gap(
                f"this still passes with the source's functions emptied: {listed(ends.passed)}"
            )
        if ends.unknown:
            yield gap(
                f"this cannot run with the source's functions emptied: {listed(ends.unknown)}"
            )
