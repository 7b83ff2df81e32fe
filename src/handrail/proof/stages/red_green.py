"""The evidence of a fix: a test that steadily fails without the change and passes with it."""

from dataclasses import replace

from handrail.proof import verdict
from handrail.proof.trial import Trial
from handrail.proof.verdict import listed, passes
from handrail.records.proof import Doubt, TestRun

_USUAL_RUNS = 5  # reruns use up what the four trees leave of these


def check(trial: Trial) -> None:
    originals = trial.change.originals
    _repeat(trial, verdict.shown_by_originals(trial.runs), old=trial.base, new=originals)
    if not trial.fixed and (trial.demands.prove or trial.still_failing):
        _try_new_tests(trial)
    trial.proved = bool(trial.fixed)
    if trial.demands.prove and not trial.proved and "unproved" not in trial.demands.allow:
        trial.doubts.append(_no_proof(verdict.shown(trial.runs)))


def _try_new_tests(trial: Trial) -> None:
    tree = trial.change.new_tests
    if tree not in (trial.base, trial.tree):
        if _is_shown_alone(trial, tree):
            return
        seen = trial.lab.run(tree, may_hang=True)
    elif trial.change.tests_new_code:
        seen = trial.checkpoint
    else:
        return
    trial.runs = replace(trial.runs, new_tests=seen.run)
    _repeat(trial, verdict.shown_by_new_tests(trial.runs), old=tree, new=trial.tree)


def _is_shown_alone(trial: Trial, tree: str) -> bool:
    """Whether the new and edited tests are proof by themselves, so that no whole run is needed."""
    before, after = trial.runs.checkpoint, trial.runs.candidate
    if not verdict.are_comparable(before, after):
        return False
    added, edited = after.names - before.names, trial.affected.edited if trial.affected else set()
    if added and len(edited) > trial.spare_tests:  # as when their file only gained a helper
        edited = set()
    tests = (added | edited | verdict.differing(before, after)) & after.names
    if not trial.lab.can_pick(tests):
        return False
    part = trial.lab.run(tree, tests, may_hang=True).run
    if part.missing_on_machine or not (part.failed or part.unloaded or part.cut_short):
        return False
    ended = tests | verdict.differing(before, after)
    trial.runs = replace(trial.runs, new_tests=verdict.overlaid(before, part, ended))
    proof = verdict.shown_by_new_tests(trial.runs)
    passes_alone = _repeat(trial, proof, old=tree, new=trial.tree)
    return bool(proof) and (passes_alone or not trial.fixed)  # the latter if it is flaky


def _repeat(trial: Trial, proof: set[str], *, old: str, new: str) -> bool:
    """A proof must pass again on the new source, and fail again on the old if that is cheap.

    False if some of it passes only beside other tests.
    """
    if not (proof := proof - trial.runs.flaky):
        return True
    lab, failing, passes_alone = trial.lab, trial.still_failing, True
    only = proof | failing if lab.can_pick(proof | failing) else set()
    spare = _USUAL_RUNS - lab.times_run
    for _ in range(2 if only and spare > 2 else 1):
        again = passes(lab.run(new, only).run)
        if new == trial.tree:
            trial.note_flaky(failing & again)
        if missed := proof - again - trial.runs.flaky:
            passes_alone = False
            trial.note_flaky(missed - _need_the_others(trial, missed, new) if only else missed)
            if not proof - trial.runs.flaky:
                return False
    # What hung or could not load there would only do so again.
    if (only or spare > 1) and not (
        trial.runs.new_tests and _never_ran(trial.runs.new_tests, proof)
    ):
        again = passes(lab.run(old, only, may_hang=True).run)
        if only and proof & again:  # the bug may show only beside other tests
            again = passes(lab.run(old).run)
        trial.note_flaky(proof & again)
    return passes_alone


def _never_ran(run: TestRun, tests: set[str]) -> bool:
    return bool(run.cut_short or run.unloaded) and tests.isdisjoint(run.names)


def _need_the_others(trial: Trial, missed: set[str], tree: str) -> set[str]:
    """Those that always fail alone and always pass in the suite, and so are not flaky."""
    steady = set(missed)
    for only in (set(), set(), missed):
        if steady:
            passed = passes(trial.lab.run(tree, only).run)
            steady = steady - passed if only else steady & passed
    return steady


def _no_proof(flaky: set[str]) -> Doubt:
    if flaky:
        return Doubt("flaky", f"the only proof comes and goes: {listed(flaky)}")
    return Doubt("unproved", "no test fails without this change and passes with it")
