"""Doubt a change by which a test that passed checks less than it did."""

from collections import Counter, defaultdict

from handrail.proof.languages.base import Code, Tokens
from handrail.proof.languages.cases import OPERAND, Case, cases
from handrail.proof.languages.literals import plain
from handrail.proof.trial import Trial
from handrail.proof.verdict import COMMAND, passes
from handrail.records.proof import Doubt
from handrail.system.syntax import line

_MOST = 5


def check(trial: Trial) -> None:
    if any(doubt.kind == "changed_tests" for doubt in trial.doubts):
        return  # a person will look at the edited tests anyway
    old, new = _by_name(trial.code.old_test_files), _by_name(trial.code.new_test_files)
    for name in [name for name in old if _as_written(old[name]) == _as_written(new.get(name, []))]:
        del old[name], new[name]
    had = {name: _assertions(old[name]) for name in old}
    has = {name: _assertions(new[name]) for name in new}
    dropped = sum(had.values(), Counter()) - sum(has.values(), Counter())  # and not just moved
    doubts = []
    for name in old:
        if len(new.get(name, ())) < len(old[name]):
            continue  # it was deleted, which the runs show
        lost, gained = (had[name] - has[name]) & dropped, has[name] - had[name]
        if gained and (gained.total() >= lost.total() or _are_merged(lost, new[name])):
            continue  # it was rewritten
        if lost and _passed(trial, old[name][0]):
            case, total = new[name][0], had[name].total()
            detail = f"{name} passed, and loses {lost.total()} of its {total} assertions"
            doubts.append(Doubt("changed_tests", detail, case.code.path, line(case.node)))
    trial.doubts += doubts[:_MOST]


def _are_merged(lost: Counter[Tokens], heirs: list[Case]) -> bool:
    """Into a table, or one comparison: the test still holds all of their names and values."""
    kept = {token for case in heirs for token in plain(case.code.tokens(case.node))}
    return kept.issuperset(word for each in lost for word in plain(each) if OPERAND.match(word))


def _by_name(files: list[Code]) -> dict[str, list[Case]]:
    """Across the files, since a test may move."""
    found = defaultdict(list)
    for case in (case for code in files for case in cases(code)):
        found[case.name].append(case)
    return dict(found)


def _as_written(namesakes: list[Case]) -> list[tuple[str, list[str]]]:
    """All that their assertions follow from, and far quicker to read."""
    return [
        (case.text, sorted(filter(case.text.__contains__, case.code.checking_helpers)))
        for case in namesakes
    ]


def _assertions(namesakes: list[Case]) -> Counter[Tokens]:
    return sum((case.assertions() for case in namesakes), Counter())


def _passed(trial: Trial, case: Case) -> bool:
    passed = passes(trial.runs.checkpoint)
    return passed == {COMMAND} or any(map(case.is_named_in, passed))
