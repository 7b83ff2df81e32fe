"""The kinds of work, and how a person claims one. Each has its own evidence in the proof."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

AUTO = "auto"  # the proof takes the kind from the change


class WorkKind(NamedTuple):
    words: str  # that claim it, as a label or a prefix
    evidence: str  # what its proof shows
    rule: str  # what an agent is asked for


WORK_KINDS = {
    "fix": WorkKind(
        "fix fixes bug bugs bugfix hotfix defect feat feature enhancement",
        "a test fails without the change and passes with it",
        "Some test must fail without the change and pass with it. Add one if none does.",
    ),
    "refactor": WorkKind(
        "refactor refactoring refactorings cleanup style perf",
        "the original tests pass unedited, and enter every changed function",
        "Keep the behaviour as it is. The existing tests must pass unedited, and must run every "
        "function that changes. No new test is needed.",
    ),
    "docs": WorkKind(
        "docs doc documentation",
        "only documents, comments and docstrings changed",
        "Change only documents, comments and docstrings. No new test is needed.",
    ),
    "tests": WorkKind(
        "tests test testing",
        "only tests changed, and each new one fails when the source is emptied",
        "Change only tests. Each new one must pass, call the source and assert its result.",
    ),
    "deps": WorkKind(
        "deps dep deps-dev dependencies dependency",
        "the original tests pass on the new dependencies",
        "Change the manifest, any lockfile, and only the code that the new versions require. The "
        "existing tests must pass unedited. No new test is needed.",
    ),
    "flaky": WorkKind(
        "flaky flake deflake flakiness flaky-test flaky-tests",
        "a test that failed now and then no longer does",
        "Remove what makes the test fail now and then, and keep its name and its assertions. It "
        "will be run many times. No new test is needed.",
    ),
}
_BY_WORD = {word: name for name, kind in WORK_KINDS.items() for word in kind.words.split()}
# `docs: ...`, `build(deps)!: ...` and `[docs] ...`, also after a ticket's number.
_PREFIX = re.compile(
    r"""(?x) \s* (?: \[? (?:\#|[a-z]+-)\d+ [\]:]* \s+ )?
    (?: (?P<type>[\w-]+) (?: \( (?P<scope>[^()\n]*) \) )? !? :(?!\S) | \[ (?P<tag>[\w-]+) \] )"""
)
_TRAILER = re.compile(r"(?m)^Handrail-Kind: (\w+)")
_NO_RULE = "Add a test only if the task calls for one."
_AUTO_RULE = (
    "If the source changes, some test must fail without the change and pass with it. A change "
    "only to documents, comments, tests or dependencies needs no new test."
)
_SAYS_LITTLE = ("chore", "build")
_WIDEST_FIRST = ("fix", "flaky", "refactor", "deps", "tests", "docs")


def claimed_kind(title: str = "", labels: Iterable[str] = ()) -> str | None:
    """By the labels, or else by the title's prefix. None if neither claims one."""
    words = (re.split("[:/]", label)[-1].strip().lower().replace(" ", "-") for label in labels)
    if kinds := {_BY_WORD[word] for word in words if word in _BY_WORD}:
        # A flaky test is often labelled as a bug too. Other claims that disagree ask for the most.
        return "flaky" if "flaky" in kinds else kinds.pop() if len(kinds) == 1 else "fix"
    if not (prefix := _PREFIX.match(title.lower())):
        return None
    word, scope = prefix["type"] or prefix["tag"], _BY_WORD.get(prefix["scope"])
    kind = _BY_WORD.get(word)
    narrows = word in _SAYS_LITTLE or (kind in ("fix", "tests") and scope != "refactor")
    return (narrows and scope) or kind


def work_kind(text: str) -> str:
    """Of a kind's own name, or of a task."""
    return text if text in (*WORK_KINDS, AUTO) else claimed_kind(text) or "fix"


def work_rule(text: str, allow: Collection[str] = ()) -> str:
    """What an agent is asked for. With `unproved` allowed, nobody wants evidence."""
    if "unproved" in allow:
        return _NO_RULE
    return _AUTO_RULE if text == AUTO else WORK_KINDS[work_kind(text)].rule


def split_prefix(title: str) -> tuple[str, str]:
    """The prefix that claims a kind, if it has one, and the rest."""
    prefix = claimed_kind(title) and _PREFIX.match(title.lower())
    end = prefix.end() if prefix else 0
    return title[:end].strip(), title[end:].strip()


def kind_of_commits(messages: Iterable[str]) -> str | None:
    """A commit that claims nothing may hold a fix, so then the others cannot claim less."""
    kinds = {
        work_kind(trailer[1]) if (trailer := _TRAILER.search(message)) else claimed_kind(message)
        for message in messages
    }
    if "fix" not in kinds and None in kinds:
        return None
    return next((kind for kind in _WIDEST_FIRST if kind in kinds), None)
