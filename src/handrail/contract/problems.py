"""Problems in a user's file, each with its line, gathered so that all are reported at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from handrail.records import limits
from handrail.records.failures import HandrailError

Where = tuple[str | int, ...]  # keys and indexes, from the top of the file


@dataclass(frozen=True)
class Problem:
    file: str
    line: int
    message: str
    hint: str | None = None
    warning: bool = False

    def __str__(self) -> str:
        level = "warning" if self.warning else "error"
        hint = f"; {self.hint}" if self.hint else ""
        return f"{self.file}:{self.line}: {level}: {self.message}{hint}"


class ContractError(HandrailError):
    """A contract, or a file that goes with it, cannot be used."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


@dataclass
class Source:
    """Where the values of one file stood, and what is wrong with them."""

    file: str
    lines: dict[Where, int] = field(default_factory=dict)
    spellings: dict[Where, str] = field(default_factory=dict)  # of numbers and booleans: 1.10
    problems: list[Problem] = field(default_factory=list)
    comments: dict[Where, str] = field(default_factory=dict)  # right after an unquoted value
    blanks: list[Where] = field(default_factory=list)  # keys with nothing after them
    used: "dict[Where, Source]" = field(default_factory=dict)  # the files that its steps use

    def line(self, where: Where) -> int:
        while where and where not in self.lines:
            where = where[:-1]
        return self.lines.get(where, 1)

    def keep_versions(self, values: list[Any], where: Where) -> None:
        """[3.9, 3.10] are versions, and become text. In place, so that they are stored so."""
        spelt = [self.spellings.get((*where, i), v) for i, v in enumerate(values)]
        pairs = zip(values, spelt, strict=True)
        if any(isinstance(v, float) and str(v) != str(s) for v, s in pairs):
            values[:] = spelt

    def error(self, where: Where, message: str, hint: str | None = None) -> None:
        self.problems.append(Problem(self.file, self.line(where), message, hint))
        if len(self.problems) >= limits.PROBLEMS:
            self.problems = self.sorted_problems()  # a shared part repeats its problems
        if len(self.problems) >= limits.PROBLEMS:
            last = Problem(self.file, self.line(where), f"stopped at {limits.PROBLEMS} problems")
            raise ContractError([*self.problems, last])

    def warn(self, where: Where, message: str, hint: str | None = None) -> None:
        self.problems.append(Problem(self.file, self.line(where), message, hint, warning=True))

    def sorted_problems(self) -> list[Problem]:
        """This file's by line, and then those of each file that it uses."""
        own = sorted(self.problems, key=lambda problem: problem.line)
        theirs = (problem for used in self.used.values() for problem in used.sorted_problems())
        return list(dict.fromkeys((*own, *theirs)))

    def raise_errors(self) -> None:
        if any(not problem.warning for problem in self.sorted_problems()):
            raise ContractError(self.sorted_problems())


def closest(word: object, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(str(word)[:100], list(choices), n=1, cutoff=0.65)), None)


def suggest(word: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    if match := closest(word, choices):
        return f'did you mean "{match}"?'
    return f"expected one of: {', '.join(choices)}" if choices else "none is declared"
