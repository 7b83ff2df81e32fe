"""Reading a change: the two trees that cross its sides, and the doubts that its text raises."""

from collections.abc import Mapping
from functools import partial
from typing import Protocol

from handrail.proof import inline, manifests, paths
from handrail.proof.sides import Sides, Trees, texts
from handrail.proof.suppressions import stand_ins, suppressions, ways_to_exit_0
from handrail.records.facts import Diff
from handrail.records.globs import matches
from handrail.records.proof import ChangeReading, Doubt
from handrail.records.proof_effects import ReadChange


class GraftingTrees(Trees, Protocol):
    def diff(self, old: str, new: str) -> tuple[Diff, str]: ...
    def graft(self, onto: str, donor: str, parts: Mapping[str, bytes | None]) -> str: ...


def read_change(trees: GraftingTrees, asked: ReadChange, *, installs: bool) -> ChangeReading:
    """`installs` is whether the checkouts install their dependencies, and do not just copy them."""
    changed = trees.diff(asked.base, asked.tree)[0].paths
    old, new = texts(trees, asked.base, changed), texts(trees, asked.tree, changed)
    sorter = Sides(trees, base=asked.base, tree=asked.tree, command=asked.command)
    sides = {path: sorter.of(path, old.get(path), new.get(path)) for path in changed}

    source = [path for path in changed if sides[path] == "source"]
    old_tests: dict[str, bytes | None] = {path: None for path in changed if path not in source}
    new_tests = dict(old_tests)
    for path in source:
        if path not in old or path not in new:
            continue
        if inline.tests_in(path, old[path]) != inline.tests_in(path, new[path]):
            old_tests[path] = inline.with_tests_of(path, new[path], old[path]).encode()
            new_tests[path] = inline.with_tests_of(path, old[path], new[path]).encode()

    old_code, new_code = _code(old, source), _code(new, source)
    doubts = suppressions(old_code, new_code)
    doubts += stand_ins(old_code, new_code, partial(declared, trees, asked.base))
    notes = []
    for path in () if installs else filter(manifests.is_installed_from, changed):
        if doubt := _dependency_doubt(path, old.get(path, ""), new.get(path, "")):
            doubts.append(doubt)
        else:
            notes.append(f"{path} changed, but the tests ran on the dependencies as they were")

    settings = tuple(path for path in changed if sides[path] == "setting")
    return ChangeReading(
        originals=trees.graft(asked.tree, asked.base, old_tests) if old_tests else asked.tree,
        new_tests=trees.graft(asked.base, asked.tree, new_tests) if new_tests else asked.base,
        test_files=tuple(old_tests),
        settings=settings,
        only_adds_tests=not settings and not any(path in old for path in old_tests),
        doubts=tuple(doubts),
        exit_code_doubts=tuple(ways_to_exit_0(old_code, new_code)),
        notes=tuple(notes),
        hides_tests=_hides_tests(trees, asked),
    )


def declared(trees: Trees, tree: str) -> set[str]:
    """The dependencies that any manifest of the tree names."""
    found = texts(trees, tree, list(filter(manifests.is_installed_from, trees.files(tree))))
    return set().union(*(manifests.dependencies(path, text) for path, text in found.items()))


def _code(files: Mapping[str, str], source: list[str]) -> dict[str, str]:
    code = (path for path in source if path in files and paths.is_code(path))
    return {path: inline.without_tests(path, files[path]) for path in code}


def _dependency_doubt(path: str, old: str, new: str) -> Doubt | None:
    before, after = manifests.dependencies(path, old), manifests.dependencies(path, new)
    changes = [f"adds {name}" for name in sorted(after - before)]
    changes += [f"removes {name}" for name in sorted(before - after)]
    if not changes:
        return None
    detail = f"it {', '.join(changes)}, but the tests ran on the dependencies as they were"
    return Doubt("dependencies", detail, path)


def _hides_tests(trees: Trees, asked: ReadChange) -> bool:
    if asked.readable is None:
        return False
    hidden = (path for path in trees.files(asked.base) if not matches(asked.readable, path))
    return any(paths.looks_like_a_test(path) or path in asked.command for path in hidden)
