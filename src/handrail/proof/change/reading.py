"""Reading a change: the two trees that cross its sides, and the doubts that its text raises."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, Protocol

from handrail.contract.settings import REPO_FILE, test_files_in
from handrail.proof.change import inline, paths
from handrail.proof.change.command import Command
from handrail.proof.change.mentions import Trees, texts
from handrail.proof.change.sides import Sides
from handrail.proof.change.suppressions import (
    runs_a_known_check,
    silencers,
    stand_ins,
    suppressions,
    ways_to_exit_0,
)
from handrail.records import limits
from handrail.records.facts import Diff
from handrail.records.globs import matches
from handrail.records.proof import ChangeReading, Doubt, Mark
from handrail.records.proof_effects import ReadChange
from handrail.system import manifests
from handrail.system.text import encode


class GraftingTrees(Trees, Protocol):
    def diff(self, old: str, new: str) -> tuple[Diff, str]: ...
    def graft(self, onto: str, donor: str, parts: Mapping[str, bytes | None]) -> str: ...


def read_change(trees: GraftingTrees, asked: ReadChange, *, installs: bool) -> ChangeReading:
    """`installs` is whether the checkouts install their dependencies, and do not just copy them."""
    changed = trees.diff(asked.base, asked.tree)[0].paths
    old, new = texts(trees, asked.base, changed), texts(trees, asked.tree, changed)
    command, named = Command(asked.command, trees, asked.base), _named_tests(trees, asked.base)
    sorter = Sides(trees, command, named, base=asked.base, tree=asked.tree, old=old, new=new)
    sides = {path: sorter.of(path) for path in changed}

    source = [path for path in changed if sides[path] == "source"]
    old_tests: dict[str, bytes | None] = {path: None for path in changed if path not in source}
    new_tests = dict(old_tests)
    swapped = _swap_inline_tests(_among(old, source), _among(new, source))
    edits_others = any(path in old for path in old_tests)
    old_tests |= swapped.old_tests
    new_tests |= swapped.new_tests

    old_code, new_code = _code(old, source), _code(new, source)
    silenced = silencers(old_code, new_code, command.expanded)
    doubts = [*silenced.heeded, *suppressions(old_code, new_code)]
    if sorter.are_guessed:
        detail = f"over {limits.UNCLEAR_FILES:,} changed files could be tests or source"
        doubts.append(Doubt("changed_tests", f"{detail}; name them under `test_files`"))
    # An exit code that no known check explains may come from the very one that is silenced.
    unexplained = [] if runs_a_known_check(command.expanded) else silenced.idle
    # Where `src` is itself a package, nothing in it is found by its bare name.
    is_package = bool(trees.read(asked.base, ["src/__init__.py"]))
    modules = [path for path in new_code if not (is_package and path.startswith("src/"))]
    doubts += stand_ins(old_code, modules, partial(declared, trees, asked.base))
    doubts += () if installs else _dropped_dependencies(old, new)

    settings = tuple(path for path in changed if sides[path] == "setting")
    return ChangeReading(
        originals=trees.graft(asked.tree, asked.base, old_tests) if old_tests else asked.tree,
        new_tests=trees.graft(asked.base, asked.tree, new_tests) if new_tests else asked.base,
        test_files=tuple(old_tests),
        settings=settings,
        only_adds_tests=not settings and not any(path in old for path in old_tests | new_tests),
        only_splices=bool(swapped.old_tests) and not settings and not edits_others,
        tests_new_code=swapped.tests_new_code,
        doubts=tuple(doubts),
        exit_code_doubts=(*unexplained, *ways_to_exit_0(old_code, new_code)),
        marks=tuple(Mark(d.kind, d.file or "", d.line, d.detail) for d in silenced.idle),
        hides_tests=_hides_tests(trees, asked, sorter),
    )


def declared(trees: Trees, tree: str) -> set[str]:
    """The dependencies that any manifest of the tree names."""
    found = texts(trees, tree, list(filter(manifests.is_installed_from, trees.files(tree))))
    return set().union(*(manifests.dependencies(path, text) for path, text in found.items()))


def _named_tests(trees: Trees, tree: str) -> tuple[str, ...]:
    """From the old tree, since a change must not choose its judge."""
    content = trees.read(tree, [str(REPO_FILE)]).get(str(REPO_FILE))
    return test_files_in(content) if content else ()


class _Swapped(NamedTuple):
    old_tests: dict[str, bytes]  # the new source files, with the old tests in them
    new_tests: dict[str, bytes]  # the old ones, with the new tests
    tests_new_code: bool  # some new test came with the code that it stands in


def _swap_inline_tests(old: Mapping[str, str], new: Mapping[str, str]) -> _Swapped:
    had = {test for path, text in old.items() for test in inline.tests_in(path, text)}
    gone = {path: old[path] for path in old if path not in new and inline.tests_in(path, old[path])}
    old_tests, new_tests, tests_new_code = {}, {}, False
    for path, text in new.items():
        tests = inline.tests_in(path, text)
        old_path = path if path in old else _moved_from(text, gone)
        before = old[old_path] if old_path else ""
        if tests == inline.tests_in(path, before):
            continue
        old_tests[path] = encode(inline.with_tests_of(path, text, before, moved=had))
        if old_path:
            new_tests[old_path] = encode(inline.with_tests_of(path, before, text))
        of_new_code = inline.doctests_of_new_code(path, before, text) if old_path else tests
        tests_new_code |= not had.issuperset(of_new_code)
    return _Swapped(old_tests, new_tests, tests_new_code)


def _moved_from(text: str, gone: Mapping[str, str]) -> str | None:
    """The deleted file that most of this new one is, and that is mostly this new one."""
    lines = set(text.split("\n"))
    for path, old in gone.items():
        old_lines = set(old.split("\n"))
        if 2 * len(lines & old_lines) > max(len(lines), len(old_lines)):
            return path
    return None


def _among(files: Mapping[str, str], wanted: list[str]) -> dict[str, str]:
    return {path: files[path] for path in wanted if path in files}


def _code(files: Mapping[str, str], source: list[str]) -> dict[str, str]:
    code = (path for path in source if path in files and paths.is_code(path))
    return {path: inline.without_tests(path, files[path]) for path in code}


def _dropped_dependencies(old: Mapping[str, str], new: Mapping[str, str]) -> list[Doubt]:
    """Node's managers remove what is no longer named. In Python it stays, and can be imported."""
    listing = filter(manifests.is_installed_from, sorted({*old, *new}))
    own = filter(manifests.is_the_projects_own, listing)
    files = [path for path in own if not manifests.is_for_node(path)]
    kept = set().union(*(manifests.dependencies(path, new.get(path, "")) for path in files))
    return [
        Doubt("dependencies", f"it removes {name}, but the tests ran with that installed", path)
        for path in files
        for name in sorted(manifests.dependencies(path, old.get(path, "")) - kept)
    ]


def _hides_tests(trees: Trees, asked: ReadChange, sorter: Sides) -> bool:
    if asked.readable is None:
        return False
    hidden = (path for path in trees.files(asked.base) if not matches(asked.readable, path))
    return any(sorter.is_named_a_test(path) or path in asked.command for path in hidden)
