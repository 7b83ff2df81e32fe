"""A change as the controls see it: its source files sorted by what can be read of them."""

import re
from collections.abc import Collection
from functools import cached_property

from handrail.proof import languages
from handrail.proof.change import documents, paths
from handrail.proof.change.reading import GraftingTrees
from handrail.proof.languages.base import Code
from handrail.proof.languages.cases import Case, cases
from handrail.proof.languages.comparison import ChangedFile, ChangedFunction, acts_outside_bodies
from handrail.records.globs import matches
from handrail.records.proof import ChangeReading

_MOST_FILES, _MOST_BYTES = 200, 500_000  # more than that was written by a program
_LITTER = ("*.bak", "*.orig", "*.rej", "*.tmp", "*.swp", "*.log", "*~", "nohup.out", ".DS_Store")
_SCRATCH = """
    /debug[._-]* /tmp[._-]* /temp[._-]* /scratch* /repro[._-]* /reproduce* /tmp/ /verify[_-]fix*
    /*SUMMARY*.md /*_NOTES.md /*_PLAN.md /*_REPORT.md /*FIX*.md *[._-]backup.* *[._-]old.*
"""


class ChangedCode:
    def __init__(self, trees: GraftingTrees, change: ChangeReading, *, base: str, tree: str):
        self._trees, self._change, self._base, self._tree = trees, change, base, tree
        # Both of these trees have the new tests, so only source differs, even within one file.
        changed = trees.diff(change.new_tests, tree)[0].paths
        old, new = trees.read(change.new_tests, changed), trees.read(tree, changed)

        added = [path for path in new if path not in old]
        self.scratch = [path for path in added if matches((*_LITTER, *_SCRATCH.split()), path)]
        self.files: list[ChangedFile] = []
        self.unread: list[str] = []  # code in another language, or too large, or that cannot parse
        self.data: list[str] = []
        for path in changed:
            if file := self._read(path, old.get(path, b""), new.get(path, b"")):
                self.files.append(file)
            elif paths.is_code(path):
                self.unread.append(path)
            elif path not in old and matches(_LITTER, path):
                continue
            elif not (documents.is_upkeep(path) or documents.is_a_document(path, trees, tree)):
                self.data.append(path)

    @property
    def functions(self) -> list[ChangedFunction]:
        return [function for file in self.files for function in file.functions]

    @property
    def only_comments(self) -> bool:
        """No code or data changed, apart from comments and docstrings."""
        return not (self.data or self.unread or any(file.changes_code() for file in self.files))

    @cached_property
    def only_bodies(self) -> bool:
        """A test can feel the change only by entering one of its functions."""
        return not (self.data or self.unread or acts_outside_bodies(self.files))

    @cached_property
    def old_test_files(self) -> list[Code]:
        """The files whose tests changed, as they were."""
        return self.parsed(self._base, self._change.test_files)

    @cached_property
    def new_test_files(self) -> list[Code]:
        return self.parsed(self._tree, self._change.test_files)

    def cases_of(self, tests: Collection[str], tree: str | None = None) -> list[Case]:
        """Where these tests, named as a run names them, are declared."""
        tree = tree or self._tree
        files = self._trees.mentioning(tree, sorted(set(map(_own_name, tests)) - {""}))
        found = (case for code in self.parsed(tree, files) for case in cases(code))
        return [case for case in found if any(map(case.is_named_in, tests))]

    def cases_naming(self, words: Collection[str]) -> list[Case]:
        files = self._trees.mentioning(self._tree, words)
        found = (case for code in self.parsed(self._tree, files) for case in cases(code))
        return [case for case in found if case.uses(words)]

    def source_naming(self, word: str, tree: str) -> list[str]:
        """The files that hold it, apart from those that are for the tests."""
        files = self._trees.mentioning(tree, [word])
        return [path for path in files if not paths.looks_like_a_test(path)]

    def _read(self, path: str, old: bytes, new: bytes) -> ChangedFile | None:
        if len(self.files) == _MOST_FILES or not is_parsed(path, max(old, new, key=len)):
            return None
        file = ChangedFile(path, old, new)
        return file if file.old.code.is_readable() and file.new.code.is_readable() else None

    def parsed(self, tree: str, wanted: Collection[str]) -> list[Code]:
        files = self._trees.read(tree, list(filter(languages.is_known, wanted))[:_MOST_FILES])
        return [languages.read(p, data) for p, data in files.items() if is_parsed(p, data)]


def is_parsed(path: str, data: bytes | str) -> bool:
    return languages.is_known(path) and len(data) <= _MOST_BYTES


def _own_name(test: str) -> str:
    """Words that its declaration holds: without its unit, its class or group, and its row."""
    last = re.split(r"::| > ", test.partition("[")[0])[-1]
    return re.split(r"/| #", last)[0].rpartition(".")[2]
