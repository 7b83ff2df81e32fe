"""The evidence of a fix: a test that steadily fails without the change and passes with it."""

from dataclasses import replace

from handrail.proof import verdict
from handrail.proof.trial import Trial
from handrail.proof.verdict import listed, passes
from handrail.records.proof import Doubt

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
        seen = trial.lab.run(tree, may_hang=True)
    elif trial.change.tests_new_code:
        seen = trial.checkpoint
    else:
        return
    trial.runs = replace(trial.runs, new_tests=seen.run)
    _repeat(trial, verdict.shown_by_new_tests(trial.runs), old=tree, new=trial.tree)


def _repeat(trial: Trial, proof: set[str], *, old: str, new: str) -> None:
    """A proof must pass again on the new source. If a run is spare, it must fail again too."""
    if not (proof := proof - trial.runs.flaky):
        return
    lab, failing = trial.lab, trial.still_failing
    only = proof | failing if lab.can_pick(proof | failing) else set()
    spare = min(_USUAL_RUNS - lab.times_run, 3 if only else 2)
    for _ in range(max(spare - 1, 1)):
        again = passes(lab.run(new, only).run)
        if new == trial.tree:
            trial.note_flaky(failing & again)
        if missed := proof - again - trial.runs.flaky:
            trial.note_flaky(missed - _need_the_others(trial, missed, new) if only else missed)
            if not proof - trial.runs.flaky:
                return
    if spare > 1:
        again = passes(lab.run(old, only).run)
        if only and proof & again:  # the bug may show only beside other tests
            again = passes(lab.run(old).run)
        trial.note_flaky(proof & again)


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
