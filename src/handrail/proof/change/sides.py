"""Which changed files are on the test side of a change, and which are source.

A mistake one way costs a question, since a fix in a "test" file proves nothing. A mistake the
other way lets a weakened helper pass for a fix. The repository's `test_files` decides first, then
the path, and where that is unclear, who uses the file. Only the old tree, which the change's
author could not arrange, can make it source.
"""

import posixpath
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from handrail.proof.change import inline, manifests, paths
from handrail.proof.change.command import Command
from handrail.proof.change.mentions import AS_A_FOLDER, Mentions, Trees, Users, texts
from handrail.records import limits
from handrail.records.globs import selects
from handrail.system.manifests import is_installed_from

Side = Literal["test", "setting", "source"]

_HELPER_NAME = re.compile(r"(?i)helper|support|assert|matcher|check|verif|expect")
_ASSERTS = re.compile(r"(?m)^\s*assert[ .(]|\braise AssertionError\b")
_TABLE_NAME = re.compile(
    r"(?i)(?:^|[_-])(?:fixtures?|cases|expected|expectations|golden|reference|oracle)$"
)
_USES_A_RUNNER = re.compile(
    r"""(?x) \b\w+\.assert[A-Z]\w+\( | \*testing\.T\b | \bexpect\(.*\)\.to[A-Z]
    | \bpytest\.(?:fixture|raises|approx|fail)\b | \b(?:jest|vi)\.\w+\( | \b(?:before|after)Each\(
    | \bdef\ pytest_\w+\(
    """
)
_DECLARES_TESTS = re.compile(r"""(?m)^(?:describe|it|test)\(\s*["'`]""")
_HOLDS_TESTS = re.compile(r"\b(?:def test|func Test|assert|expect\(|(?:describe|it|test)\()")
_DOCTEST = re.compile(r"(?m)^\s*>>> ")
_RUST_TEST_MODULE = r"#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub\S* )?mod {};"
_IMPORT = r"""\b(?:import|from|require)\b[ (]*["']?[\w@./-]*\b{}\b"""
_GO_IMPORT = r'^\s*(?:import )?(?:\w+ )?"[\w./-]+/{}"'


class Sides:
    """`old` and `new` have the texts of the changed files that each tree holds."""

    def __init__(
        self,
        trees: Trees,
        command: Command,
        named: tuple[str, ...],
        *,
        base: str,
        tree: str,
        old: Mapping[str, str],
        new: Mapping[str, str],
    ) -> None:
        self._trees, self._command, self._named = trees, command, named
        self._base, self._tree, self._old, self._new = base, tree, old, new
        self._clear = {path: self._by_itself(path) for path in {**old, **new}}
        unclear = [path for path, side in self._clear.items() if not side]
        self.are_guessed = len(unclear) > limits.UNCLEAR_FILES  # too many to look for their users
        words = {word for path in unclear if not self.are_guessed for word in _names_of(path)}
        self._in_old = Mentions(trees, base, words, self._serves_tests)
        self._in_new = Mentions(trees, tree, words, self._serves_tests)

    def of(self, path: str) -> Side:
        return self._clear.get(path, "source") or self._by_its_users(path)

    def is_named_a_test(self, path: str) -> bool:
        is_named = selects(self._named, path)
        return paths.looks_like_a_test(path) if is_named is None else is_named

    def _serves_tests(self, path: str) -> bool:
        return self.is_named_a_test(path) or paths.is_setting(path) or path in self._command.scripts

    def _by_itself(self, path: str) -> Side | None:
        old, new = self._old.get(path), self._new.get(path)
        text, is_code = old or new or "", paths.is_code(path)
        if paths.is_setting(path) or manifests.changes_settings(path, old, new):
            return "test" if paths.test_folder(path) and not is_code else "setting"
        if (is_named := selects(self._named, path)) is not None:
            return "test" if is_named else "source"
        if paths.is_test(path):  # `ab_test.py` or `api_spec.py` may be source all the same
            may_be_source = old and not paths.test_folder(path) and not _HOLDS_TESTS.search(old)
            return None if may_be_source and is_code else "test"
        if paths.test_folder(path):
            return None if is_code else "test"
        if self._is_started(path):
            return None
        if is_installed_from(path):
            return "source"
        if not is_code:
            return "test" if _DOCTEST.search(f"{old}\n{new}") else None
        if _DECLARES_TESTS.search(text) and path.endswith(("js", "jsx", "ts", "tsx")):
            return "test"
        if path.endswith(".rs") and self._is_a_rust_test_module(path):
            return "test"
        return None if _may_be_a_helper(path, text) or self._holds_only_tests(path) else "source"

    def _by_its_users(self, path: str) -> Side:
        # A new file that only a new test reads would otherwise be the "fix" that the test proves.
        users = (self._in_old if path in self._old else self._in_new).users(_name(path))
        if paths.looks_like_a_test(path):
            return "source" if self._is_imported(path) else "test"
        if self._is_started(path):  # a plug-in may be what the tests are about
            is_subject = path not in self._command.scripts and _has_own_tests(path, users)
            return "source" if is_subject or self._is_imported(path) else "setting"
        if not paths.is_code(path):
            return "test" if self._is_test_data(path, users) else "source"
        if self._holds_only_tests(path):
            return "source" if self._is_imported(path) else "test"
        # The rest of a Go package names that package too.
        is_go_helper = "*testing.T" in self._old.get(path, self._new.get(path, ""))
        own = posixpath.dirname(path) if is_go_helper else None
        is_shared = any(user != path and posixpath.dirname(user) != own for user in users.source)
        is_source = is_shared or not users.tests or _has_own_tests(path, users)
        return "source" if is_source else "test"

    def _is_started(self, path: str) -> bool:
        command = self._command
        return path in command.scripts or posixpath.splitext(path)[0] in command.preloaded

    def _holds_only_tests(self, path: str) -> bool:
        versions = (each[path] for each in (self._old, self._new) if path in each)
        return all(inline.holds_only_tests(path, text) for text in versions)

    def _is_a_rust_test_module(self, path: str) -> bool:
        folder = posixpath.dirname(path.removesuffix("/mod.rs"))
        parents = [
            f"{folder}.rs",
            *(posixpath.join(folder, f"{n}.rs") for n in ("lib", "main", "mod")),
        ]
        found = texts(self._trees, self._base if path in self._old else self._tree, parents)
        declared = re.compile(_RUST_TEST_MODULE.format(re.escape(_name(path))))
        return any(map(declared.search, found.values()))

    def _is_imported(self, path: str) -> bool:
        """By the source, and under the name of its test folder if it has one."""
        top = posixpath.dirname(paths.test_folder(path) or path)
        module = re.sub(r"(?:/(?:index|__init__))?\.\w+$", "", path[len(top) :].lstrip("/"))
        names = [module, module.replace("/", "."), " import ".join(module.rsplit("/", 1))]
        form = _IMPORT if self._old.get(path) else None
        if path.endswith(".go") and "/" in module:  # Go and Rust build all of a package
            names, form = [posixpath.dirname(module)], _GO_IMPORT
        elif path.endswith(".rs") and not module.startswith("test"):
            names, form = [module.partition("/")[0]], r"\bmod {};"
        return any(self._in_old.users(name, form).source - {path} for name in names if form)

    def _is_test_data(self, path: str, users: Users) -> bool:
        """Only tests give its name, or else that of its folder."""
        if not self._source_code:  # then data is all that the tests can be about
            return False
        folder = posixpath.dirname(path)
        while folder and not any(users):
            users = self._in_old.users(posixpath.basename(folder), AS_A_FOLDER)
            folder = posixpath.dirname(folder)
            if any(code.startswith(f"{folder}/") for code in self._source_code):
                break  # tests name such a folder to import from it
        # A script that writes the expected output anew does not make it source.
        return bool(users.tests) and all(paths.is_a_tool(user) for user in users.source)

    @cached_property
    def _source_code(self) -> list[str]:
        code = filter(paths.is_code, self._trees.files(self._base))
        return [path for path in code if not self._serves_tests(path)]


def _may_be_a_helper(path: str, text: str) -> bool:
    """It asserts or holds values, as the tests' own helper would."""
    asserts = _HELPER_NAME.search(_stem(path)) and _ASSERTS.search(text)
    return bool(asserts or _USES_A_RUNNER.search(text) or _TABLE_NAME.search(_stem(path)))


def _has_own_tests(path: str, users: Users) -> bool:
    name = _stem(path) if path.endswith(".go") else _name(path)
    return any(name in _stem(user) for user in users.tests if user != path)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _name(path: str) -> str:
    """The name that others import it or open it by."""
    if not paths.is_code(path):
        return posixpath.basename(path)
    goes_by_folder = path.endswith(".go") or _stem(path) in ("__init__", "index", "mod")
    return (goes_by_folder and posixpath.basename(posixpath.dirname(path))) or _stem(path)


def _names_of(path: str) -> list[str]:
    """All that a search for its users may look for."""
    goes_by_folders = path.endswith(".rs") or not paths.is_code(path)
    return [_name(path), *(path.split("/")[:-1] if goes_by_folders else ())]
