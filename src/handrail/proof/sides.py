"""Which changed files are on the test side of a change, and which are source.

A mistake one way costs a question, since a fix in a "test" file proves nothing. A mistake the
other way lets a weakened helper pass for a fix. So where a path is unclear, we look at who uses
the file. Only the old tree, which the change's author could not arrange, can make it source.
"""

import posixpath
import re
from collections.abc import Collection
from functools import cached_property, partial
from typing import Literal, Protocol

from handrail.proof import inline, manifests, paths
from handrail.proof.scripts import checking_scripts, configuring, preloaded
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
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(?:#+:? |//(?!go:embed)|/?\*[* ]).*")
_OPENS_A_FILE = re.compile(r"(?i)open|read|load|path|join|require|import|dir\b|\s[/+]\s")
_ONLY_FOR_TESTS = re.compile(r"(?:[Tt]ests?|e2e|cypress)$")
_TOOLS = ("/scripts/", "/tools/", "/hack/", "/bench*/", "/doc/", "/docs/", "/examples/")
_IMPORTS_A_PACKAGE = {
    ".py": r"(?m)^\s*(?:from|import) (?:[\w.]*\.|[\w.]+ import ){}\b",
    ".go": r'(?m)^\s*(?:import )?(?:\w+ )?"[\w./-]+/{}"$',
    ".rs": r"\bmod {};",
    **dict.fromkeys((".js", ".ts"), r"""(?:from |require\()["']\.[\w./-]*/{}["'/]"""),
}
_MOST_SEARCHES = 50


class Trees(Protocol):
    """The part of a workspace that reading a change needs."""

    def files(self, tree: str) -> list[str]: ...
    def read(self, tree: str, paths: Collection[str]) -> dict[str, bytes]: ...
    def mentioning(self, tree: str, words: Collection[str]) -> list[str]: ...


def texts(trees: Trees, tree: str, wanted: Collection[str]) -> dict[str, str]:
    return {path: data.decode(errors="replace") for path, data in trees.read(tree, wanted).items()}


class Sides:
    def __init__(self, trees: Trees, *, base: str, tree: str, command: str) -> None:
        self._trees, self._command = trees, command
        self._base, self._tree = base, tree
        self._found: dict[str, list[str]] = {}  # by the word, in the old tree
        self._searches = 0

    def of(self, path: str, old: str | None, new: str | None) -> Side:
        """`old` and `new` are its text, or None where the file is absent."""
        if paths.is_setting(path) or manifests.changes_settings(path, old, new):
            return "test" if paths.test_folder(path) and not paths.is_code(path) else "setting"
        if paths.is_test(path):  # by its name, as `ab_test.py` or `api_spec.py` would be too
            may_be_source = old and not paths.test_folder(path) and not _HOLDS_TESTS.search(old)
            return "source" if may_be_source and self._source_imports(path, path) else "test"
        if folder := paths.test_folder(path):
            is_imported = old and self._source_imports(path, folder)
            return "source" if is_imported or self._is_in_a_package(path, folder) else "test"
        if path in self._scripts or self._is_preloaded(path):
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
        return holds and not (old and self._source_imports(path, path))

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
        users = self._users(_module(path), but=path, tree=self._base if old else self._tree)
        if not path.endswith(".go"):
            stem = _module(path)
        elif _USES_A_RUNNER.search(text):  # the rest of its package names that package too
            folder = posixpath.dirname(path)
            users = [u for u in users if posixpath.dirname(u) != folder or paths.is_test(u)]
        has_own_tests = any(stem in _stem(user) for user in users)
        return bool(users) and not has_own_tests and all(map(self._serves_tests, users))

    def _is_preloaded(self, path: str) -> bool:
        """The runner is told to load it before the tests, and it is not what they are about."""
        if posixpath.splitext(path)[0] not in self._preloaded:
            return False
        has_own_tests = any(_stem(path) in _stem(u) for u in self._users(_stem(path), but=path))
        return not has_own_tests and not self._source_imports(path, path)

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
        users = [u for u in self._users(name) if u.endswith(language) and not self._serves_tests(u)]
        code = texts(self._trees, self._base, users)
        if not any(imports.search(inline.without_tests(user, code[user])) for user in code):
            return False
        # Go and Rust build all of a package. Elsewhere, tests may keep a file of their own in it.
        tests = [] if language in (".go", ".rs") else self._users(_module(path))
        tests = list(filter(paths.is_test, tests))
        return not tests or any(_module(path) in _stem(test) for test in tests)

    def _is_test_data(self, path: str, old: str | None, new: str | None) -> bool:
        """A document with doctests, or a file of which only tests give the name or folder."""
        if _DOCTEST.search(f"{old}\n{new}") or self._is_rust_documentation(path):
            return True
        if not self._source_code:  # then data is all that the tests can be about
            return False
        folder, name = posixpath.split(path)
        # A new file that only a new test reads would otherwise be the "fix" that the test proves.
        users = self._naming(name, tree=self._tree if old is None else self._base)
        if folder and users and not any(map(_OPENS_A_FILE.search, users.values())):
            # They may only ask the source for it by name, as for a template.
            readers = self._naming_a_folder(folder)
            if readers and not any(map(self._serves_tests, readers)):
                return False
        while folder and not users:
            users = self._naming_a_folder(folder)
            folder = posixpath.dirname(folder)
            if any(code.startswith(f"{folder}/") for code in self._source_code):
                break  # tests name such a folder to import from it
        # A script that writes the expected output anew does not make it source.
        rest = [user for user in users if not self._serves_tests(user)]
        return len(rest) < len(users) and all(matches(_TOOLS, user) for user in rest)

    def _is_rust_documentation(self, path: str) -> bool:
        if not path.endswith(".md"):
            return False
        name = posixpath.basename(path)
        includes = re.compile(rf'\bdoc\s*=\s*include_str!\(.*{re.escape(name)}"')
        return any(map(includes.search, texts(self._trees, self._base, self._users(name)).values()))

    def _naming(self, name: str, *, tree: str) -> dict[str, str]:
        """The code that gives this name outside a comment, with the lines where it does."""
        lines = re.compile(rf"(?m)^.*(?<![\w-]){re.escape(name)}.*")
        code = texts(self._trees, tree, self._users(name, tree=tree))
        found = {user: lines.findall(_COMMENT_LINE.sub("", text)) for user, text in code.items()}
        return {user: "\n".join(each) for user, each in found.items() if each}

    def _naming_a_folder(self, folder: str) -> dict[str, str]:
        name = posixpath.basename(folder)
        as_a_path = re.compile(rf"""["'`/]{re.escape(name)}["'`/]|go:embed""")
        users = self._naming(name, tree=self._base)
        return {user: lines for user, lines in users.items() if as_a_path.search(lines)}

    @cached_property
    def _source_code(self) -> list[str]:
        code = filter(paths.is_code, self._trees.files(self._base))
        return [path for path in code if not self._serves_tests(path)]

    def _source_imports(self, path: str, start: str) -> bool:
        """Under a name that begins with the last part of `start`, a folder above it or itself."""
        if not paths.is_code(path):
            return False
        inside = posixpath.splitext(path[len(posixpath.dirname(start)) :].lstrip("/"))[0]
        module = re.sub(r"/(?:index|__init__)$", "", inside)
        names = {module, module.replace("/", ".")}
        users = [user for name in names for user in self._users(name)]
        users = [user for user in users if not self._serves_tests(user)]
        either = "|".join(map(re.escape, names))
        imports = re.compile(rf"\b(?:import|from|require)\b[ (]*[\"']?[\w@./-]*\b(?:{either})\b")
        return any(map(imports.search, texts(self._trees, self._base, users).values()))

    def _users(self, word: str, *, but: str | None = None, tree: str | None = None) -> list[str]:
        """The code that mentions it. Past a limit, paths alone decide."""
        known = self._found if tree in (None, self._base) else {}
        if word not in known:
            self._searches += 1
            if self._searches > _MOST_SEARCHES:
                return []
            known[word] = self._trees.mentioning(tree or self._base, [word])
        return [path for path in known[word] if paths.is_code(path) and path != but]

    def _serves_tests(self, path: str) -> bool:
        return paths.looks_like_a_test(path) or paths.is_setting(path) or path in self._scripts

    @cached_property
    def _scripts(self) -> set[str]:
        return checking_scripts(self._command, partial(texts, self._trees, self._base))


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _module(path: str) -> str:
    """The name that others import it by."""
    goes_by_folder = path.endswith(".go") or _stem(path) in ("__init__", "index", "mod")
    return (goes_by_folder and posixpath.basename(posixpath.dirname(path))) or _stem(path)


def _rust_folder(path: str) -> str:
    """Where the modules that this file declares are."""
    return posixpath.dirname(path) if _stem(path) in ("lib", "main", "mod") else path[: -len(".rs")]
