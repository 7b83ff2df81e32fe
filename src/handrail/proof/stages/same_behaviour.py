"""The evidence of `refactor`: the original tests enter every changed function."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from handrail.proof.languages import literals
from handrail.proof.languages.outline import Function, Outline, TopStatement
from handrail.proof.reach import reach_of
from handrail.proof.trial import Trial, gap
from handrail.proof.verdict import COMMAND, passes
from handrail.records.proof import Doubt
from handrail.system.syntax import line


def check(trial: Trial) -> None:
    trial.weigh(_gaps(trial))


def _gaps(trial: Trial) -> Iterator[Doubt]:
    code, runs = trial.code, trial.runs
    if not trial.parts.source:
        yield gap("no source changed, apart from comments and layout")
    for path in sorted(set(trial.parts.source) - {file.path for file in code.files}):
        yield gap("nothing shows that the tests would notice a change to this file", path)
    had = _names(file.old for file in code.files)
    has = _names(file.new for file in code.files)
    for file in code.files:
        for old, new in file.changed_constants():
            before = _value(file.old, old, renamed=had - has)
            after = _value(file.new, new, renamed=has - had)
            if _calls(before) and _calls(after):  # a migration swaps one call for another
                before = sorted(map(str, literals.values(file.old.code, old.node)))
                after = sorted(map(str, literals.values(file.new.code, new.node)))
            if before != after:
                yield gap(f"{new.name} has another value", file.path, line(new.node))
        for lost in file.lost_functions:
            is_public = lost.code.is_public(lost.node) and "._" not in f".{'.'.join(lost.scope)}"
            if lost.name and is_public and lost.name not in has and not _lives_on(lost, trial):
                yield gap(f"{lost.title} is public, and is gone", file.path)

    tests = (passes(runs.checkpoint) & passes(runs.originals or runs.candidate)) - runs.flaky
    functions = [new for _, new in code.functions if new.code.can_probe(new.node)]
    if not tests:
        yield gap("no original test passes both before and after")
    elif functions:
        trial.reach = reach_of(
            tests - {COMMAND} or tests, code.files, trial.lab, trial.change.originals
        )
        if not trial.reach:
            yield gap("probes cannot see which functions the tests enter")
            return
        for each in functions:
            if each not in trial.reach.entered:
                yield gap(f"no original test enters {each.title}", each.code.path, each.line)


def _names(outlines: Iterable[Outline]) -> set[str]:
    names = set[str]()
    for outline in outlines:
        names |= {each.name for each in outline.functions}
        names |= {each.name for each in outline.top_level}
    return names


def _value(outline: Outline, constant: TopStatement, *, renamed: set[str]) -> list[str]:
    """Without its functions, which probes speak of."""
    code = outline.code
    node = code.find(*code.CONSTANTS, within=constant.node)[0]
    value = node.field("value") or node.field("right")
    while value and value.kind() == "parenthesized_expression":
        value = code.statements(value)[0]
    tokens = code.tokens(value, [each.whole for each in outline.functions]) if value else ()
    return ["" if token in renamed else token for token in literals.plain(tokens)]


def _calls(tokens: list[str]) -> bool:
    return any(name.isidentifier() and after == "(" for name, after in pairwise(tokens))


def _lives_on(lost: Function, trial: Trial) -> bool:
    """Under a new name, or else the source still defines or imports the old one."""
    code, body = trial.code, lost.code.tokens(lost.body)
    if any(not old and new.code.tokens(new.body) == body for old, new in code.functions):
        return True
    outlines = map(Outline, code.parsed(trial.tree, code.source_naming(lost.name, trial.tree)))
    return any(
        lost.name in _names([each]) or any(lost.name in top.tokens for top in each.top_level)
        for each in outlines
    )
