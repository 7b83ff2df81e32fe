"""Which changed files are on the test side of a change, and which are source.

A mistake one way costs a question, since a fix in a "test" file proves nothing. A mistake the
other way lets a weakened helper pass for a fix. So where a path is unclear, we look at who uses
the file, and always in the old tree, which the change's author could not arrange.
"""

import posixpath
import re
from collections.abc import Collection
from functools import cached_property
from typing import Literal, Protocol

from handrail.proof import manifests, paths

Side = Literal["test", "setting", "source"]

_SCRIPT = re.compile(
    r"""(?mx) (?: (?:^|[;&|("@])\s*(?:\w+=\S*\s+)* (?=\.{0,2}[\w.-]*/)
    | (?<![\w.-])(?:(?:ba|z|da)?sh|source|python[\d.]*|node|tsx|ruby|perl|php)\s+
      (?:-[a-ln-z-]\S*\s+)* )
    ["']?([\w./-]+)"""
)
_PYTHON_MODULE = re.compile(r"\bpython[\d.]*\s+-m\s+([\w.]+)")
_CHECKING_SCRIPT = re.compile(r"\.(?:ba)?sh$|test|check|verify|lint|(?:^|[/_-])ci\b")
_HELPER_NAME = re.compile(r"(?i)helper|support|assert|matcher|check|verif|expect")
_ASSERTS = re.compile(r"(?m)^\s*assert[ .(]|\braise AssertionError\b")
_USES_A_RUNNER = re.compile(r"\b\w+\.assert[A-Z]\w+\(|\*testing\.T\b|\bexpect\(.*\)\.to[A-Z]")
_DECLARES_TESTS = re.compile(r"""(?m)^(?:describe|it|test)\(\s*["'`]""")
_DOCTEST = re.compile(r"(?m)^\s*>>> ")
_MOST_SEARCHES = 50


class Trees(Protocol):
    """The part of a workspace that reading a change needs."""

    def files(self, tree: str) -> list[str]: ...
    def read(self, tree: str, paths: Collection[str]) -> dict[str, bytes]: ...
    def mentioning(self, tree: str, words: Collection[str]) -> list[str]: ...


def texts(trees: Trees, tree: str, wanted: Collection[str]) -> dict[str, str]:
    return {path: data.decode(errors="replace") for path, data in trees.read(tree, wanted).items()}


class Sides:
    def __init__(self, trees: Trees, base: str, command: str) -> None:
        self._trees, self._base, self._command = trees, base, command
        self._searches = 0

    def of(self, path: str, old: str | None, new: str | None) -> Side:
        """`old` and `new` are its text, or None where the file is absent."""
        if paths.is_setting(path) or manifests.changes_settings(path, old, new):
            return "test" if paths.test_folder(path) and not paths.is_code(path) else "setting"
        if paths.is_test(path):
            return "test"
        if folder := paths.test_folder(path):
            return "source" if old and self._source_imports(path, folder) else "test"
        if path in self._scripts:
            return "setting"
        if manifests.is_installed_from(path):
            return "source"
        if _DECLARES_TESTS.search(old or new or "") and path.endswith(("js", "jsx", "ts", "tsx")):
            return "test"
        if paths.is_code(path):
            return "test" if old and self._is_helper(path, old) else "source"
        return "test" if self._is_test_data(path, old) else "source"

    def _is_helper(self, path: str, old: str) -> bool:
        """It makes assertions for the tests, and is no library that others use for that."""
        stem = _stem(path)
        asserts = _USES_A_RUNNER.search(old) or (_HELPER_NAME.search(stem) and _ASSERTS.search(old))
        if not asserts or not (users := self._users(stem, but=path)):
            return False
        has_own_tests = any(stem in _stem(user) for user in users)
        return not has_own_tests and all(map(_serves_tests, users))

    def _is_test_data(self, path: str, old: str | None) -> bool:
        """A document with doctests, or a file of which only tests give the name or folder."""
        if old and _DOCTEST.search(old):
            return True
        if not self._has_source_code:  # then data is all that the tests can be about
            return False
        folder, name = posixpath.split(path)
        users = self._users(name) if old is not None else []
        if folder and not users:
            users = self._naming_in_a_string(posixpath.basename(folder))
        return bool(users) and all(map(_serves_tests, users))

    def _naming_in_a_string(self, folder: str) -> list[str]:
        as_a_path = re.compile(rf"""["'`/]{re.escape(folder)}["'`/]""")
        users = texts(self._trees, self._base, self._users(folder))
        return [user for user, text in users.items() if as_a_path.search(text)]

    @cached_property
    def _has_source_code(self) -> bool:
        code = filter(paths.is_code, self._trees.files(self._base))
        return not all(map(_serves_tests, code))

    def _source_imports(self, path: str, folder: str) -> bool:
        if not paths.is_code(path):
            return False
        inside = posixpath.splitext(path[len(posixpath.dirname(folder)) :].lstrip("/"))[0]
        module = re.sub(r"/(?:index|__init__)$", "", inside)
        names = {module, module.replace("/", ".")}
        users = [user for name in names for user in self._users(name) if not _serves_tests(user)]
        either = "|".join(map(re.escape, names))
        imports = re.compile(rf"\b(?:import|from|require)\b[ (]*[\"']?[\w@./-]*\b(?:{either})\b")
        return any(map(imports.search, texts(self._trees, self._base, users).values()))

    def _users(self, word: str, but: str | None = None) -> list[str]:
        """The code that mentions it. Past a limit, paths alone decide."""
        self._searches += 1
        if self._searches > _MOST_SEARCHES:
            return []
        found = self._trees.mentioning(self._base, [word])
        return [path for path in found if paths.is_code(path) and path != but]

    @cached_property
    def _scripts(self) -> set[str]:
        """What the command runs, and the checking scripts that those or its build file run."""
        scripts = _scripts_in(self._command)
        waiting = scripts | {"Makefile", "package.json", "justfile", "tox.ini"}
        while waiting:
            lines = "\n".join(texts(self._trees, self._base, waiting).values())
            waiting = set(filter(_CHECKING_SCRIPT.search, _scripts_in(lines))) - scripts
            scripts |= waiting
        return scripts


def _scripts_in(text: str) -> set[str]:
    modules = (f"{name.replace('.', '/')}.py" for name in _PYTHON_MODULE.findall(text))
    folders = ["", *re.findall(r"\bcd\s+([\w./-]+)", text)]
    names = (*_SCRIPT.findall(text), *modules)
    return {posixpath.normpath(posixpath.join(top, name)) for name in names for top in folders}


def _serves_tests(path: str) -> bool:
    return paths.looks_like_a_test(path) or paths.is_setting(path)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
