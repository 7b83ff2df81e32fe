"""Which tests the test side of a change can affect. Only those need to run on a crossed tree.

An edit inside a test affects that test. Any other edit to its file affects the file's whole unit.
An edit to a helper, to data or to a setting may affect any test.
"""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ast_grep_py import SgNode

from handrail.proof import languages
from handrail.proof.change import paths
from handrail.proof.change.mentions import Trees
from handrail.proof.languages.base import Code
from handrail.proof.languages.cases import Case, cases
from handrail.proof.verdict import Runs, unit_of
from handrail.system.syntax import Edit, span

_MOST_FILES = 50
_LINKING_WORDS = {"import", "from", "as", "use", "const", "let", "var", "require", "type"}


@dataclass
class Affected:
    edited: set[str] = field(default_factory=set)  # the original tests have these too
    added: set[str] = field(default_factory=set)


def affected_tests(trees: Trees, runs: Runs, tree: str) -> Affected | None:
    """None if that may be any of them."""
    change, before = runs.change, runs.checkpoint.names
    files, names = change.test_files, before | runs.candidate.names
    if change.settings or len(files) > _MOST_FILES:
        return None
    # Both trees have the new source, so only tests differ, even within one file.
    old_files, new_files = trees.read(change.originals, files), trees.read(tree, files)
    found = Affected()
    for path in files:
        is_shared = path in old_files and _is_named_elsewhere(trees, tree, path)
        its_own = set() if is_shared else {name for name in names if unit_of(name) == path}
        if not languages.is_known(path):
            if not its_own:
                return None
            found.edited |= its_own if path in old_files else set()
            found.added |= its_own - before
            continue
        old, new = (languages.read(path, each.get(path, b"")) for each in (old_files, new_files))
        own = its_own or names
        tests = _by_edits_within_tests(old, new, own)
        if tests is None and paths.looks_like_a_test(path) and not is_shared:
            tests = _by_unit([*cases(old), *cases(new)], own)
        if tests is None:
            return None
        # A failure may have kept an old test from running on the checkpoint.
        edited = (tests & before) | _named(cases(old), tests)
        found.edited |= edited
        found.added |= tests - edited
    return found


def _is_named_elsewhere(trees: Trees, tree: str, path: str) -> bool:
    stem = posixpath.splitext(posixpath.basename(path))[0]
    return any(paths.is_code(other) and other != path for other in trees.mentioning(tree, [stem]))


def _by_edits_within_tests(old: Code, new: Code, names: set[str]) -> set[str] | None:
    """None if anything else changed, apart from imports of new names."""
    old_cases, new_cases = cases(old), cases(new)
    had = {case.name for case in old_cases}
    kept = [case.node for case in new_cases if case.name in had]
    added = (node for case in new_cases if case.name not in had for node in _with_own(case, kept))
    frame = _lines_outside(old, (case.node for case in old_cases))
    if frame != _lines_outside(new, [*kept, *added]) or not _only_imports_new_names(old, new):
        return None
    old_texts, new_texts = (Counter(c.text for c in each) for each in (old_cases, new_cases))
    differing = (old_texts - new_texts) + (new_texts - old_texts)
    found = [_named([case], names) for case in (*old_cases, *new_cases) if case.text in differing]
    return set().union(*found) if found and all(found) else None


def _by_unit(declared: list[Case], names: set[str]) -> set[str] | None:
    units = set(map(unit_of, _named(declared, names)))
    return {name for name in names if unit_of(name) in units} or None


def _named(declared: list[Case], names: set[str]) -> set[str]:
    return {name for case in declared for name in names if case.is_named_in(name)}


def _with_own(case: Case, old_tests: list[SgNode]) -> Iterator[SgNode]:
    """A new test, with any class or group that holds no old one, and the notes just above it."""
    node = case.node
    for outer in node.ancestors()[:-1]:
        start, end = span(outer)
        if any(start <= span(test)[0] < end for test in old_tests):
            break
        node = outer
    yield node
    while (above := node.prev()) and above.kind() in (*case.code.COMMENTS, "attribute_item"):
        yield (node := above)


def _lines_outside(code: Code, nodes: Iterable[SgNode]) -> list[bytes]:
    """Without its imports and its blank lines either. Comments count: one may be a doctest."""
    cuts, done = [], 0
    for start, end in sorted(map(span, [*nodes, *_imports(code)])):
        if end > done:
            cuts.append(Edit(max(start, done), end, ""))
            done = end
    return [line for line in code.edited(cuts).splitlines() if line.strip()]


def _only_imports_new_names(old: Code, new: Code) -> bool:
    """No old test can then come to mean something else."""
    had, has = (
        Counter(token for node in _imports(code) for token in code.tokens(node))
        for code in (old, new)
    )
    gained = {word for word in has - had if word.isidentifier() or word == "*"} - _LINKING_WORDS
    used = {"*", *old.tokens(old.root, without=_imports(old))} if gained else set()
    return not had - has and gained.isdisjoint(used)


def _imports(code: Code) -> list[SgNode]:
    return [node for node in code.root.named_children() if code.LINK.match(node.text())]
