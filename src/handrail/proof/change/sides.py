"""Which changed files are on the test side of a change, and which are source.

A mistake one way costs a question, since a fix in a "test" file proves nothing. A mistake the
other way lets a weakened helper pass for a fix. So where a path is unclear, we look at who uses
the file. Only the old tree, which the change's author could not arrange, can make it source.
"""

import posixpath
import re
from functools import cached_property
from typing import Literal

from handrail.proof.change import inline, manifests, paths
from handrail.proof.change.mentions import Mentions, Trees, texts
from handrail.proof.change.scripts import configuring, preloaded
from handrail.records.globs import matches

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
_RUST_TEST_MODULE = re.compile(r"#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub\S* )?mod (\w+);")
_OPENS_A_FILE = re.compile(r"(?i)open|read|load|path|join|require|import|dir\b|\s[/+]\s")
_ONLY_FOR_TESTS = re.compile(r"(?:[Tt]ests?|e2e|cypress)$")
_TOOLS = ("/scripts/", "/tools/", "/hack/", "/bench*/", "/doc/", "/docs/", "/examples/")
_IMPORTS_A_PACKAGE = {
    ".py": r"(?m)^\s*(?:from|import) (?:[\w.]*\.|[\w.]+ import ){}\b",
    ".go": r'(?m)^\s*(?:import )?(?:\w+ )?"[\w./-]+/{}"$',
    ".rs": r"\bmod {};",
    **dict.fromkeys((".js", ".ts"), r"""(?:from |require\()["']\.[\w./-]*/{}["'/]"""),
}


class Sides:
    def __init__(self, trees: Trees, *, base: str, tree: str, command: str) -> None:
        self._trees, self._command = trees, command
        self._base, self._tree = base, tree
        self._mentions = Mentions(trees, base=base, command=command)

    def of(self, path: str, old: str | None, new: str | None) -> Side:
        """`old` and `new` are its text, or None where the file is absent."""
        if paths.is_setting(path) or manifests.changes_settings(path, old, new):
            return "test" if paths.test_folder(path) and not paths.is_code(path) else "setting"
        if paths.is_test(path):  # by its name, as `ab_test.py` or `api_spec.py` would be too
            may_be_source = old and not paths.test_folder(path) and not _HOLDS_TESTS.search(old)
            return (
                "source" if may_be_source and self._mentions.source_imports(path, path) else "test"
            )
        if folder := paths.test_folder(path):
            is_imported = old and self._mentions.source_imports(path, folder)
            return "source" if is_imported or self._is_in_a_package(path, folder) else "test"
        if path in self._mentions.scripts or self._is_preloaded(path):
            return "setting"
        if manifests.is_installed_from(path):
            return "source"
        if _DECLARES_TESTS.search(old or new or "") and path.endswith(("js", "jsx", "ts", "tsx")):
            return "test"
        if self._holds_only_tests(path, old, new):
            return "test"
        if paths.is_code(path):
            return "test" if self._is_helper(path, old, new) else "source"
        return "test" if self._is_test_data(path, old, new) else "source"

    def _holds_only_tests(self, path: str, old: str | None, new: str | None) -> bool:
        if path.endswith(".rs") and path in self._rust_test_modules[old is None]:
            return True
        versions = [text for text in (old, new) if text is not None]
        holds = bool(versions) and all(inline.holds_only_tests(path, text) for text in versions)
        return holds and not (old and self._mentions.source_imports(path, path))

    @cached_property
    def _rust_test_modules(self) -> list[set[str]]:
        """In the old tree and in the new, where a `#[cfg(test)] mod NAME;` may have its file."""
        found: list[set[str]] = []
        for tree in (self._base, self._tree):
            users = texts(self._trees, tree, self._trees.mentioning(tree, ["#[cfg(test)]"]))
            modules = [
                posixpath.join(_rust_folder(user), name)
                for user, text in users.items()
                for name in _RUST_TEST_MODULE.findall(text)
            ]
            found.append({module + end for module in modules for end in (".rs", "/mod.rs")})
        return found

    def _is_helper(self, path: str, old: str | None, new: str | None) -> bool:
        """It asserts or holds values for the tests, and is no library that others use for that."""
        stem, text = _stem(path), old or new or ""
        asserts = _HELPER_NAME.search(stem) and _ASSERTS.search(text)
        if not (asserts or _USES_A_RUNNER.search(text) or _TABLE_NAME.search(stem)):
            return False
        users = self._mentions.users(
            _module(path), but=path, tree=self._base if old else self._tree
        )
        if not path.endswith(".go"):
            stem = _module(path)
        elif _USES_A_RUNNER.search(text):  # the rest of its package names that package too
            folder = posixpath.dirname(path)
            users = [u for u in users if posixpath.dirname(u) != folder or paths.is_test(u)]
        has_own_tests = any(stem in _stem(user) for user in users)
        return bool(users) and not has_own_tests and all(map(self._mentions.serves_tests, users))

    def _is_preloaded(self, path: str) -> bool:
        """The runner is told to load it before the tests, and it is not what they are about."""
        if posixpath.splitext(path)[0] not in self._preloaded:
            return False
        users = self._mentions.users(_stem(path), but=path)
        has_own_tests = any(_stem(path) in _stem(user) for user in users)
        return not has_own_tests and not self._mentions.source_imports(path, path)

    @cached_property
    def _preloaded(self) -> set[str]:
        settings = texts(self._trees, self._base, configuring(self._trees.files(self._base)))
        return preloaded({"": self._command, **settings})

    def _is_in_a_package(self, path: str, folder: str) -> bool:
        """One such as `spec` that the source imports whole, so that no import names this file."""
        name, language = posixpath.basename(folder), posixpath.splitext(path)[1]
        if language not in _IMPORTS_A_PACKAGE or _ONLY_FOR_TESTS.search(name):
            return False
        inside = posixpath.dirname(path)[len(folder) - len(name) :]
        package = inside if language == ".go" else name
        imports = re.compile(_IMPORTS_A_PACKAGE[language].format(re.escape(package)))
        users = [user for user in self._mentions.users(name) if user.endswith(language)]
        users = [user for user in users if not self._mentions.serves_tests(user)]
        code = texts(self._trees, self._base, users)
        if not any(imports.search(inline.without_tests(user, code[user])) for user in code):
            return False
        # Go and Rust build all of a package. Elsewhere, tests may keep a file of their own in it.
        tests = [] if language in (".go", ".rs") else self._mentions.users(_module(path))
        tests = list(filter(paths.is_test, tests))
        return not tests or any(_module(path) in _stem(test) for test in tests)

    def _is_test_data(self, path: str, old: str | None, new: str | None) -> bool:
        """A document with doctests, or a file of which only tests give the name or folder."""
        if _DOCTEST.search(f"{old}\n{new}") or self._is_rust_documentation(path):
            return True
        if not self._mentions.source_code:  # then data is all that the tests can be about
            return False
        folder, name = posixpath.split(path)
        # A new file that only a new test reads would otherwise be the "fix" that the test proves.
        users = self._mentions.naming(name, tree=self._tree if old is None else self._base)
        if folder and users and not any(map(_OPENS_A_FILE.search, users.values())):
            # They may only ask the source for it by name, as for a template.
            readers = self._mentions.naming_a_folder(folder)
            if readers and not any(map(self._mentions.serves_tests, readers)):
                return False
        while folder and not users:
            users = self._mentions.naming_a_folder(folder)
            folder = posixpath.dirname(folder)
            if any(code.startswith(f"{folder}/") for code in self._mentions.source_code):
                break  # tests name such a folder to import from it
        # A script that writes the expected output anew does not make it source.
        rest = [user for user in users if not self._mentions.serves_tests(user)]
        return len(rest) < len(users) and all(matches(_TOOLS, user) for user in rest)

    def _is_rust_documentation(self, path: str) -> bool:
        if not path.endswith(".md"):
            return False
        name = posixpath.basename(path)
        includes = re.compile(rf'\bdoc\s*=\s*include_str!\(.*{re.escape(name)}"')
        users = texts(self._trees, self._base, self._mentions.users(name))
        return any(map(includes.search, users.values()))


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _module(path: str) -> str:
    """The name that others import it by."""
    goes_by_folder = path.endswith(".go") or _stem(path) in ("__init__", "index", "mod")
    return (goes_by_folder and posixpath.basename(posixpath.dirname(path))) or _stem(path)


def _rust_folder(path: str) -> str:
    """Where the modules that this file declares are."""
    return posixpath.dirname(path) if _stem(path) in ("lib", "main", "mod") else path[: -len(".rs")]
