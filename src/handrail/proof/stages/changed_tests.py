"""Doubt a change that passes only because its tests were edited, or that takes tests away."""

from collections.abc import Iterable
from itertools import pairwise

from handrail.proof import verdict
from handrail.proof.languages.base import Code
from handrail.proof.languages.cases import OPERAND, Case, cases
from handrail.proof.trial import Trial
from handrail.proof.verdict import listed, own_name, unit_of
from handrail.records.proof import Doubt


def check(trial: Trial) -> None:
    runs, unknown, files = trial.runs, trial.demands.unknown, trial.change.test_files
    before, after = runs.checkpoint, runs.candidate
    originals = runs.originals or after
    details = []
    if tests := verdict.edited(runs, trial.demands):
        details.append(f"without the edits to {listed(files)}, this fails: {listed(tests)}")
    elif gone := unknown(before.failed.keys() - originals.names) - after.names:
        details.append(f"what failed before no longer runs under that name: {listed(gone)}")

    if skipped := unknown({*before.passed, *originals.passed} & set(after.skipped)) - runs.flaky:
        details.append(f"what passed before is now skipped: {listed(skipped)}")
    elif not details and (deleted := unknown(_deleted(trial))):
        details.append(f"what passed before is gone: {listed(deleted)}")
    # The source can take tests away too, and a test that is added or mended makes up for none.
    vanished = unknown(set(before.passed) - originals.names)
    if len(vanished) > len(set(originals.passed) - before.names) and not details:
        details.append(f"what passed before no longer runs on the new source: {listed(vanished)}")
    if idle := unknown(_new_and_skipped(trial)):
        details.append(f"this is new, and is skipped or expected to fail: {listed(idle)}")
    file = files[0] if len(files) == 1 else None
    trial.doubts += [Doubt("changed_tests", detail, file) for detail in details]


def _deleted(trial: Trial) -> set[str]:
    """Tests that pass unedited, and that the candidate has under no name."""
    after = trial.runs.candidate
    originals = trial.runs.originals or after
    gone, come = set(originals.passed) - after.names, set(after.passed) - originals.names
    if not (gone and come):
        return gone
    old = [case for code in trial.code.old_test_files for case in cases(code)]
    new = [case for code in trial.code.new_test_files for case in cases(code)]
    for now, then in verdict.namesakes(gone, come).items():
        if now.partition("[")[0] == then.partition("[")[0] or _moved(then, old, new):
            gone, come = gone - {then}, come - {now}
    heirs = [(case, rows) for case in new if (rows := sum(map(case.is_named_in, come)))]
    for case in old:
        names = set(filter(case.is_named_in, gone))
        if names and any(rows >= len(names) and _lives_on(case, heir) for heir, rows in heirs):
            gone -= names
    return gone - _only_retitled(trial, gone, come)


def _only_retitled(trial: Trial, gone: set[str], come: set[str]) -> set[str]:
    """Rewording the title of a table's test renames every row, though its file lost nothing."""
    new_files, found = {code.path: code for code in trial.code.new_test_files}, set[str]()
    for old in trial.code.old_test_files:
        lost, gained = ({t for t in each if unit_of(t) == old.path} for each in (gone, come))
        if (new := new_files.get(old.path)) and 0 < len(lost) <= len(gained):
            then, now = old.titles(), new.titles()
            rest = iter(new.tokens(new.root, without=now))
            keeps_all = all(token in rest for token in old.tokens(old.root, without=then))
            if keeps_all and len(then) == len(now) and {*map(old.of, then)} != {*map(new.of, now)}:
                found |= lost
    return found


def _moved(test: str, old: list[Case], new: list[Case]) -> bool:
    """A name such as `test_empty` may come again elsewhere, for a test of something else."""
    had, has = ([_subject(c) for c in each if c.is_named_in(test)] for each in (old, new))
    return not has or all(any(then <= now for now in has) for then in had)


def _subject(case: Case) -> set[str]:
    """The names and values in its assertions, however those are spelt or imported."""
    pairs = (pair for tokens in case.assertions() for pair in pairwise((*tokens, "")))
    return {word for word, after in pairs if after not in (".", "::") and OPERAND.match(word)}


def _lives_on(case: Case, heir: Case) -> bool:
    """Whether the heir makes all of its assertions or, where it has none, only its name differs."""
    if own := case.assertions():
        return own <= heir.assertions()
    return case.text.replace(case.name, heir.name, 1) == heir.text


def _new_and_skipped(trial: Trial) -> set[str]:
    """A test that was skipped already may move, or gain a row."""
    runs = trial.runs
    earlier = (runs.checkpoint, runs.originals or runs.candidate)
    skipped_before = {own_name(test) for run in earlier for test in run.skipped}
    new = set(runs.candidate.skipped).difference(*(run.names for run in earlier))
    new = {test for test in new if own_name(test) not in skipped_before}
    if not (new and trial.lab.is_real) or any(run.passed or run.failed for run in earlier):
        return new
    # No old test got to run, as when the command names a new file, so only the files can tell.
    return _named(new, trial.code.new_test_files) - _named(new, trial.code.old_test_files)


def _named(tests: set[str], files: Iterable[Code]) -> set[str]:
    written = [case for code in files for case in cases(code)]
    return {test for test in tests if any(case.is_named_in(test) for case in written)}
