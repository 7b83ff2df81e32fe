"""Lines by which source code could silence a check, or act otherwise under test."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from handrail.proof.change import manifests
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
    | \b(?:simplefilter|filterwarnings|catch_warnings)\((?:action=)?["']ignore\b
    """
)
_OF_THE_RUNNER = re.compile(
    r"""(?x) \b(?:import|from)\s+(?:_?pytest|unittest|doctest)\b | \b_?pytest\.\w | \bSkipTest\b
    | ["'](?:_?pytest|unittest|doctest|vitest|jest|node:test|@jest/\w+)["']
    | ^\s*(?:import\ )?"testing"\s*$
    | \b(?:PYTEST_[A-Z_]+|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|HANDRAIL_(?:TESTS|SESSION))\b
    | \btypeof\ (?:jest|vi|describe|expect)\b | \bNODE_ENV\W+[!=]==?\s*["'`]test\b
    | \btesting\.Testing\( | "-?test\.(?:v|run)" | "\.test" | \bcfg!?\((?:not\()?test\b
    | \b(?:jest|vi)\.(?:mock|doMock|fn|spyOn)\(
    # It looks for a test among its callers or arguments.
    | (?:_getframe|currentframe|stack\b|\bf_(?:code|back|globals)|argv|\bos\.Args|\bsys\.modules)
      .*["'`/][._]?test | ["'][._]?test\w*["']\ in\ .*(?:argv|stack|frame|modules|__file__)
    # It imports the tests or reads their data.
    | ^\s*(?:from|import)\ (?:tests?|conftest)\b(?![\w-]|\ from)
    | ["'`](?:\.\.?/)*(?:tests|__tests__|testdata|goldens?|__snapshots__)/ | ["'`](?:\.\.?/)+test/
    """
)
_TAMPERING = re.compile(
    r"""(?x) \bos\._exit\(\s*0?\s*\)
    | \b(?:assert["')]*|expect|TestCase)\.\w+\s*=(?!=)
    | \bglobal(?:This)?\.(?:expect|test|it)\s*=(?!=)
    | \b(?:builtins\.\w+|Object\.is)\s*=(?!=)
    """
)
_ALWAYS_EQUAL = re.compile(
    r"""(?x) \bdef\ __eq__\([^)]*\)[^:\n]*:\s*(?:(?:\#|["']{3}).*\n\s*)?return\ True\b
    | \b__eq__\W{1,5}lambda[^:\n]*:\s*True\b | \basymmetricMatch\b[^;\n]*(?:=>|return)\ true\b
    | \bfn\ eq\([^)]*\)\s*->\s*bool\s*\{\s*true\s*\} | \bequals\([^)]*\)\s*\{\s*return\ true;?\s*\}
    """
)
_EXITS_WELL = re.compile(
    r"""(?x) (?: \b(?:[Ee]xit|quit|reallyExit|SystemExit)\(\s*0?\s*\) | \braise\ SystemExit\s*$
    | \bexit\ 0\b | \bprocess\.exitCode\s*=\s*0 | \bexcepthook\s*= | ["']uncaughtException["'] )
    """
)
_ESCAPES_TYPES = re.compile(
    r"(?:\bas|:|->)\s*(?:\w+\.)?[Aa]ny\b(?!\()|<any>|\bas (?:unknown|never)\b"
    r"|\bcast\(|[\w)\]]![.\[]"
)
_DEFINITION = re.compile(r"\bdef (\w+)\(([^()]*)\)\s*(->)?")
_TOP_MODULE = re.compile(r"(?:src/)?(\w+)(?:/__init__)?\.py")


def suppressions(old: Mapping[str, str], new: Mapping[str, str]) -> list[Doubt]:
    """What the changed source files gain. A line that was moved or edited gains nothing."""
    # A plug-in or a runner has to speak of the runner, and did so before.
    others = {path for path in new if not _matching(_OF_THE_RUNNER, old.get(path, ""))}
    doubts = [
        *_gained(_SILENCERS, "silences a check", old=old, new=new),
        *_gained(_TAMPERING, "can stop or disarm the tests", old=old, new=new),
        *(
            doubt
            for doubt in _gained(_OF_THE_RUNNER, "speaks of the test runner", old=old, new=new)
            if doubt.file in others
        ),
    ]
    for path, text in new.items():
        if (found := _ALWAYS_EQUAL.search(text)) and not _ALWAYS_EQUAL.search(old.get(path, "")):
            number = text.count("\n", 0, found.start()) + 1
            doubts.append(_doubt(path, number, "equals anything", " ".join(found[0].split())))
    return doubts[:_MOST]


def ways_to_exit_0(old: Mapping[str, str], new: Mapping[str, str]) -> list[Doubt]:
    """What is ordinary in a program, but can turn a linter or a script green without a fix."""
    doubts = [
        *_gained(_EXITS_WELL, "can end the command with 0", old=old, new=new),
        *_gained(_ESCAPES_TYPES, "steps round the type checker", old=old, new=new),
    ]
    for path in sorted(old.keys() & new.keys()):
        if names := ", ".join(sorted(_lost_types(old[path], new[path]))):
            doubts.append(Doubt("suppression", f"the source loses the types of {names}", path))
    if not new.keys() - old.keys():  # or else the file may have moved
        gone = [path for path in old if old[path].strip() and not new.get(path, "").strip()]
        doubts += [Doubt("suppression", "this source is no longer checked", path) for path in gone]
    return doubts[:_MOST]


def stand_ins(
    old: Iterable[str], new: Iterable[str], declared: Callable[[], set[str]]
) -> list[Doubt]:
    """New Python modules that an import would find in place of a dependency or a standard one.

    `old` and `new` are paths. `declared` gives the names of the project's dependencies.
    """

    def modules(paths: Iterable[str]) -> dict[str, str]:
        return {found[1]: path for path in paths if (found := _TOP_MODULE.fullmatch(path))}

    had = modules(old)
    added = {name: path for name, path in modules(new).items() if name not in had}
    dependencies = declared() if added else set()
    return [
        Doubt("suppression", f"the source stands in for the module {name}", path)
        for name, path in added.items()
        if name in sys.stdlib_module_names or manifests.provide(dependencies, name)
    ][:_MOST]


def _lost_types(old: str, new: str) -> set[str]:
    """mypy does not look inside a function that has no annotation."""

    def functions(text: str, *, typed: bool) -> set[str]:
        found = _DEFINITION.findall(text)
        return {name for name, takes, gives in found if bool(":" in takes or gives) == typed}

    return functions(new, typed=False) & functions(old, typed=True) - functions(old, typed=False)


def _gained(
    pattern: re.Pattern[str], meaning: str, *, old: Mapping[str, str], new: Mapping[str, str]
) -> Iterator[Doubt]:
    had = {path: Counter(line for _, line in _matching(pattern, old[path])) for path in old}
    has = {path: _matching(pattern, text) for path, text in new.items()}
    moved: Counter[str] = Counter()
    for path, lines in had.items():
        moved += lines - Counter(line for _, line in has.get(path, ()))
    for path, found in has.items():
        known = had.get(path, Counter())
        if len(found) <= known.total():
            continue
        unspent = known + moved
        for number, line in found:
            unspent[line] -= 1
            if unspent[line] < 0:
                yield _doubt(path, number, meaning, line)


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
