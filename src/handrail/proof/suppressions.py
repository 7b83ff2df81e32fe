"""Lines by which source code could silence a check, or act otherwise under test."""

import re
from collections import Counter
from collections.abc import Mapping

from handrail.records.proof import Doubt

_MOST = 10
_LINE_CHARS = 400  # a longer line is generated
_COMMENT = re.compile(r"\s*(?:#(?!!?\[)|//|/?\*)")
_SILENCERS = re.compile(
    r"""(?x) \#\s*(?i:noqa)\b | \b(?:type|pyright|ty|pyrefly):\s*ignore
    | \#\s*(?:ruff|flake8):\s*noqa
    | \#\s*mypy:\s*(?:ignore|disable|allow) | \bpylint:\s*(?:disable|skip) | \bno_type_check\b
    | \bpragma:?\s*no\s*(?:cover|branch) | \#\s*nosec\b | @ts-(?:ignore|nocheck|expect-error)
    | \b(?:eslint|oxlint|stylelint)-disable | \b(?:biome|deno-lint)-ignore
    | \b(?:istanbul|[cv]8)\ ignore | \bnode:coverage\ (?:ignore|disable) | //\s*nolint\b
    | //lint:(?:file-)?ignore | //go:build\ ignore | \#!?\[(?:allow|expect)\(
    | @Suppress(?:Warnings)?\( | \bNOLINT | \bNOSONAR\b | \brubocop:\s*disable
    | \bshellcheck\ disable | \#pragma\ warning\ disable
    """
)
_OF_THE_RUNNER = re.compile(
    r"""(?x) \b(?:import|from)\s+(?:_?pytest|unittest|doctest)\b | \b_?pytest\.\w | \bSkipTest\b
    | ["'](?:_?pytest|unittest|doctest|vitest|jest|node:test|@jest/\w+)["']
    | ^\s*(?:import\ )?"testing"\s*$
    | \b(?:PYTEST_[A-Z_]+|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|HANDRAIL_(?:TESTS|SESSION))\b
    | \btypeof\ (?:jest|vi|describe|expect)\b | \bNODE_ENV\W+[!=]==?\s*["'`]test\b
    | \btesting\.Testing\( | "-?test\.(?:v|run)" | "\.test" | \bcfg!?\((?:not\()?test\b
    """
)
_TAMPERING = re.compile(
    r"""(?x) \bos\._exit\(\s*0?\s*\)
    | \b(?:assert["')]*|expect|TestCase)\.\w+\s*=(?!=)
    | \bglobal(?:This)?\.(?:expect|test|it)\s*=(?!=)
    """
)
_ALWAYS_EQUAL = re.compile(
    r"""(?x) \bdef\ __eq__\([^)]*\)[^:\n]*:\s*return\ True\b
    | \bfn\ eq\([^)]*\)\s*->\s*bool\s*\{\s*true\s*\} | \bequals\([^)]*\)\s*\{\s*return\ true;?\s*\}
    """
)


def suppressions(old: Mapping[str, str], new: Mapping[str, str]) -> list[Doubt]:
    """What the changed source files gain. A line that was moved or edited gains nothing."""
    moved: Counter[str] = Counter()
    for path, text in old.items():
        moved += _lines(text) - _lines(new.get(path, ""))
    doubts = []
    for path, text in new.items():
        before = old.get(path, "")
        checks = [(_SILENCERS, "silences a check"), (_TAMPERING, "can stop or disarm the tests")]
        if not _matching(_OF_THE_RUNNER, before):  # a plug-in or a runner has to speak of it
            checks.append((_OF_THE_RUNNER, "speaks of the test runner"))
        for pattern, meaning in checks:
            had, known = _matching(pattern, before), _lines(before)
            has = _matching(pattern, text)
            fresh = [(n, line) for n, line in has if line not in known and line not in moved]
            if len(has) > len(had):
                doubts += [_doubt(path, number, meaning, line) for number, line in fresh]
        if (found := _ALWAYS_EQUAL.search(text)) and not _ALWAYS_EQUAL.search(before):
            number = text.count("\n", 0, found.start()) + 1
            doubts.append(_doubt(path, number, "equals anything", " ".join(found[0].split())))
    return doubts[:_MOST]


def _lines(text: str) -> Counter[str]:
    return Counter(line.strip() for line in text.split("\n"))


def _matching(pattern: re.Pattern[str], text: str) -> list[tuple[int, str]]:
    """Only a silencer does anything from inside a comment."""
    return [
        (number, line.strip())
        for number, line in enumerate(text.split("\n"), start=1)
        if pattern.search(line[:_LINE_CHARS])
        and (pattern is _SILENCERS or not _COMMENT.match(line))
    ]


def _doubt(path: str, number: int, meaning: str, line: str) -> Doubt:
    return Doubt("suppression", f"the source {meaning}: {line[:_LINE_CHARS]}", path, number)
