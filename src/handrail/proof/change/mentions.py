"""Finding the code that names a file, a folder or a module, and whether it serves the tests."""

import posixpath
import re
from collections.abc import Collection
from functools import cached_property, partial
from typing import Protocol

from handrail.proof.change import paths
from handrail.proof.change.scripts import checking_scripts
from handrail.system.text import readable

_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(?:#+:? |//(?!go:embed)|/?\*[* ]).*")
_MOST_SEARCHES = 50


class Trees(Protocol):
    """The part of a workspace that reading a change needs."""

    def files(self, tree: str) -> list[str]: ...
    def read(self, tree: str, paths: Collection[str]) -> dict[str, bytes]: ...
    def mentioning(self, tree: str, words: Collection[str]) -> list[str]: ...


def texts(trees: Trees, tree: str, wanted: Collection[str]) -> dict[str, str]:
    return {path: readable(data) for path, data in trees.read(tree, wanted).items()}


class Mentions:
    """In the old tree, unless a method is given another."""

    def __init__(self, trees: Trees, *, base: str, command: str) -> None:
        self._trees, self._base, self._command = trees, base, command
        self._found: dict[str, list[str]] = {}  # by the word, in the old tree
        self._searches = 0

    def naming(self, name: str, *, tree: str) -> dict[str, str]:
        """The code that gives this name outside a comment, with the lines where it does."""
        lines = re.compile(rf"(?m)^.*(?<![\w-]){re.escape(name)}.*")
        code = texts(self._trees, tree, self.users(name, tree=tree))
        found = {user: lines.findall(_COMMENT_LINE.sub("", text)) for user, text in code.items()}
        return {user: "\n".join(each) for user, each in found.items() if each}

    def naming_a_folder(self, folder: str) -> dict[str, str]:
        name = posixpath.basename(folder)
        as_a_path = re.compile(rf"""["'`/]{re.escape(name)}["'`/]|go:embed""")
        users = self.naming(name, tree=self._base)
        return {user: lines for user, lines in users.items() if as_a_path.search(lines)}

    @cached_property
    def source_code(self) -> list[str]:
        code = filter(paths.is_code, self._trees.files(self._base))
        return [path for path in code if not self.serves_tests(path)]

    def source_imports(self, path: str, start: str) -> bool:
        """Under a name that begins with the last part of `start`, a folder above it or itself."""
        if not paths.is_code(path):
            return False
        inside = posixpath.splitext(path[len(posixpath.dirname(start)) :].lstrip("/"))[0]
        module = re.sub(r"/(?:index|__init__)$", "", inside)
        names = {module, module.replace("/", ".")}
        users = [user for name in names for user in self.users(name)]
        users = [user for user in users if not self.serves_tests(user)]
        either = "|".join(map(re.escape, names))
        imports = re.compile(rf"\b(?:import|from|require)\b[ (]*[\"']?[\w@./-]*\b(?:{either})\b")
        return any(map(imports.search, texts(self._trees, self._base, users).values()))

    def users(self, word: str, *, but: str | None = None, tree: str | None = None) -> list[str]:
        """The code that mentions it. Past a limit, paths alone decide."""
        known = self._found if tree in (None, self._base) else {}
        if word not in known:
            self._searches += 1
            if self._searches > _MOST_SEARCHES:
                return []
            known[word] = self._trees.mentioning(tree or self._base, [word])
        return [path for path in known[word] if paths.is_code(path) and path != but]

    def serves_tests(self, path: str) -> bool:
        return paths.looks_like_a_test(path) or paths.is_setting(path) or path in self.scripts

    @cached_property
    def scripts(self) -> set[str]:
        return checking_scripts(self._command, partial(texts, self._trees, self._base))
