"""Whether tests need the source, seen by emptying its functions in a scratch copy.

A test feels only the functions that it enters, so all are emptied at once. If the tests then cannot
load, those functions are spared that run even when the tests' own bodies are empty.
"""

import posixpath
import re
from collections.abc import Collection, Iterable
from itertools import groupby, pairwise
from typing import NamedTuple

from handrail.proof import languages
from handrail.proof.change import paths
from handrail.proof.languages.cases import Case, cases
from handrail.proof.languages.outline import Function, Outline
from handrail.proof.languages.rewrites import emptied, with_probes
from handrail.proof.trial import Trial
from handrail.system.syntax import span

_MOST_RUNS = 12  # a panic ends a run, and the tests that it kept from running get another
_NAMES_NOTHING = re.compile(
    r"""(?xs) \W+ | \d.* | [rb]*["'].* | assert\w* | expect | to[A-Z]\w* | \w*[eE]qual | ok | self
    | [Tt]rue | [Ff]alse | None | null | is | not | in | and | or | const | let
    | len | sum | min | max | abs | sorted | range | isinstance | int | str | list | dict | set"""
)


class Ends(NamedTuple):
    """A table's rows count as one test, which fails if any row does."""

    failed: set[str]
    passed: set[str]
    unknown: set[str]


def without_source(trial: Trial, tree: str, tests: Collection[str]) -> Ends:
    own = trial.code.cases_of(tests, tree)
    functions, is_spared = _source_functions(trial, tree, own), False
    # One that asserts nothing, or nothing of the source, may yet fail through a fixture.
    must_spare = any(not case.assertions() or _stands_alone(case) for case in own)
    failed, passed, left = set[str](), set[str](), set(tests)
    for _ in range(_MOST_RUNS):
        if not left or (must_spare and is_spared):
            break
        if must_spare:
            functions, is_spared = _only_tests_enter(functions, own, trial, tree, left), True
        edits = {path: emptied(each[0].code, each) for path, each in _by_file(functions).items()}
        run = trial.lab.run(tree, left, edits=edits, may_hang=True).run
        tables = set(map(_table_of, run.failed))
        failed |= {test for test in tests if _table_of(test) in tables}
        passed |= left.intersection(run.passed)
        must_spare = left.isdisjoint(failed | passed)
        left -= failed | passed
    return Ends(failed, passed - failed, left)


def _stands_alone(case: Case) -> bool:
    """It names only its own variables, so no fixture hands it a result of the source."""
    code = case.code
    bodies = (node.field("body") for node in code.find(*code.FUNCTIONS, within=case.node))
    tokens = code.tokens(next(bodies, None) or case.node)
    own = {name for name, after in pairwise(tokens) if after in ("=", ":=")}
    if re.search(r"\bself\.(?!assert)", case.text):
        return False
    return all(token in own or _NAMES_NOTHING.fullmatch(token) for token in tokens)


def _source_functions(trial: Trial, tree: str, own: list[Case]) -> list[Function]:
    """Of a large project, only in the files that the tests are most likely to be about."""
    texts = {case.code.path: case.code.text for case in own}
    words = set(re.findall(r"[\w-]+", "\n".join(texts.values())))
    folders = set(map(posixpath.dirname, texts))

    def distance(path: str) -> tuple[bool, int]:
        names = posixpath.splitext(path)[0].split("/")[-2:]
        return posixpath.dirname(path) not in folders, -sum(name in words for name in names)

    known = filter(languages.is_known, trial.lab.trees.files(tree))
    source = (
        path for path in known if not (paths.looks_like_a_test(path) or paths.is_setting(path))
    )
    found = []
    for code in trial.code.parsed(tree, sorted(source, key=distance)):
        tests = [span(case.node) for case in cases(code)]
        for each in Outline(code).functions if code.is_readable() else ():
            start, end = span(each.node)
            if code.can_probe(each.node) and not any(a < end and start < b for a, b in tests):
                found.append(each)
    return found


def _only_tests_enter(
    functions: list[Function], own: list[Case], trial: Trial, tree: str, tests: set[str]
) -> list[Function]:
    """Without those that imports and fixtures enter."""
    names = {each: str(number) for number, each in enumerate(functions)}
    edits = {
        path: with_probes(inside[0].code, "loaded", {names[each]: each for each in inside}, {})
        for path, inside in _by_file(functions).items()
    }
    for code, inside in groupby(own, lambda case: case.code):
        nodes = (
            node for case in inside for node in code.find(*code.FUNCTIONS, within=case.node)[:1]
        )
        bodies = [Function(code, (), "", n, body, n) for n in nodes if (body := n.field("body"))]
        edits.setdefault(code.path, emptied(code, bodies))
    entered = trial.lab.run(tree, tests, edits=edits, may_hang=True).probes
    return [each for each in functions if names[each] not in entered]


def _by_file(functions: Iterable[Function]) -> dict[str, list[Function]]:
    return {path: list(each) for path, each in groupby(functions, lambda each: each.code.path)}


def _table_of(test: str) -> str:
    """Without a row's parameters, or the name of a subtest in Go."""
    found = re.match(r".*?::Test\w*(?=/)|.*?::.*?\w(?=\[)", test)
    return found[0] if found else test
