"""What a change does to the code of a file, with comments, docstrings and layout left out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ast_grep_py import SgNode

from handrail.proof import languages
from handrail.proof.languages.outline import Function, Outline, TopStatement


class ChangedFunction(NamedTuple):
    old: Function | None
    new: Function

    def statements(self) -> list[SgNode]:
        """Those that are new or edited."""
        had = Counter(self.old.statements.values() if self.old else ())
        found = []
        for statement, tokens in self.new.statements.items():
            had[tokens] -= 1
            if had[tokens] < 0:
                found.append(statement)
        return found

    def gains_parameters(self) -> bool:
        return self.old is not None and len(self.new.parameters) > len(self.old.parameters)

    def changes_head(self) -> bool:
        """Otherwise than by new parameters. A decorator or a default acts before any call."""
        if not self.old or self.old.head == self.new.head:
            return False
        rest = iter(self.new.head)
        return not (self.gains_parameters() and all(token in rest for token in self.old.head))


class ChangedFile:
    """A file that is absent is empty."""

    def __init__(self, path: str, old: bytes, new: bytes) -> None:
        self.path = path
        self.old, self.new = (Outline(languages.read(path, data)) for data in (old, new))

        before, after = self.old.by_title(), self.new.by_title()
        texts = {(old.title, old.text) for old in before.values()}
        self.functions = [
            ChangedFunction(before.get(key), new)
            for key, new in after.items()
            if (new.title, new.text) not in texts  # which is far quicker to see
            and not any(old.tokens == new.tokens for old in before.values() if old.title == key[0])
        ]
        self.lost_functions = [before[key] for key in before if key not in after]
        self.added = _only_in(self.new.top_level, self.old.top_level)
        self.removed = _only_in(self.old.top_level, self.new.top_level)

    def changes_code(self) -> bool:
        old, new = self.old.code, self.new.code
        return bool(self.functions) or old.tokens(old.root) != new.tokens(new.root)

    def changed_constants(self) -> list[tuple[TopStatement, TopStatement]]:
        """Each as it was, and as it is."""
        had = {(each.scope, each.name): each for each in self.removed if each.role == "constant"}
        has = [each for each in self.added if each.role == "constant"]
        return [(had[new.scope, new.name], new) for new in has if (new.scope, new.name) in had]


def acts_outside_bodies(files: Sequence[ChangedFile]) -> bool:
    """Whether the change could make a test pass that enters none of its functions.

    What merely comes with those functions could not: the imports and constants that they need, the
    class that holds them, and their exports.
    """
    functions = [each for file in files for each in file.functions]
    needed = _words(word for _, new in functions for word in (*new.scope, *new.tokens))
    needed |= _words(file.path for file in files if file.functions and not file.old.code.text)
    return any(each.changes_head() for each in functions) or any(
        _changes_top_level(file, needed) for file in files
    )


def _changes_top_level(file: ChangedFile, needed: set[str]) -> bool:
    old = file.old.code
    had = _words(old.tokens(old.root) if file.added else ())

    def comes_with_functions(added: TopStatement) -> bool:
        if added.role == "other" or (added.role == "constant" and added.scope):
            return False
        if added.role == "link" and not old.text:
            return bool(file.functions)
        brings = _words(added.tokens if added.role == "link" else [added.name]) - had
        return bool(brings & needed)

    linked = _words(word for each in file.added if each.role == "link" for word in each.tokens)
    only_grew = all(each.role == "link" and _words(each.tokens) <= linked for each in file.removed)
    only_reorders = not (file.functions or file.added or file.removed) and file.changes_code()
    return (
        bool(file.lost_functions)
        or only_reorders
        or not (only_grew and all(map(comes_with_functions, file.added)))
    )


def _only_in(these: list[TopStatement], those: list[TopStatement]) -> list[TopStatement]:
    known = {(each.scope, each.tokens) for each in those}
    return [each for each in these if (each.scope, each.tokens) not in known]


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text)}
