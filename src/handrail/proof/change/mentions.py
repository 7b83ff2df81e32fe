"""Finding the code that names a file, a folder or a module."""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple, Protocol

from handrail.proof.change import inline, paths
from handrail.system.text import decode

AS_A_FOLDER = r"""["'`/]{0}["'`/]|go:embed.*{0}"""
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(?:#+:? |//(?!go:embed)|/?\*[* ]).*")
_RUST_DOCUMENTATION = re.compile(r"\bdoc\s*=\s*include_str!.*")  # whose examples are tests


class Trees(Protocol):
    """The part of a workspace that reading a change needs."""

    def files(self, tree: str) -> list[str]: ...
    def read(self, tree: str, paths: Collection[str]) -> dict[str, bytes]: ...
    def mentioning(self, tree: str, words: Collection[str]) -> list[str]: ...


def texts(trees: Trees, tree: str, wanted: Collection[str]) -> dict[str, str]:
    """With no byte lost, since some are edited and written back."""
    return {path: decode(data) for path, data in trees.read(tree, wanted).items()}


class Users(NamedTuple):
    """The files of code that give a name outside a comment."""

    tests: set[str]
    source: set[str]


class Mentions:
    """Of these words in one tree, which is searched once for them all."""

    def __init__(
        self, trees: Trees, tree: str, words: Collection[str], serves_tests: Callable[[str], bool]
    ) -> None:
        self._trees, self._tree, self._words, self._serves_tests = trees, tree, words, serves_tests

    @cached_property
    def _code(self) -> dict[str, str]:
        found = filter(paths.is_code, self._trees.mentioning(self._tree, self._words))
        return texts(self._trees, self._tree, list(found))

    def users(self, word: str, form: str = r"(?<![\w-]){}") -> Users:
        """`form` is the expression that the word must stand in."""
        pattern = re.compile(form.format(re.escape(word)), re.MULTILINE)
        users = Users(set(), set())
        for path, text in self._code.items():
            if word in text and pattern.search(_COMMENT_LINE.sub("", text)):
                source = "" if self._serves_tests(path) else inline.without_tests(path, text)
                source = _RUST_DOCUMENTATION.sub("", _COMMENT_LINE.sub("", source))
                (users.source if pattern.search(source) else users.tests).add(path)
        return users
