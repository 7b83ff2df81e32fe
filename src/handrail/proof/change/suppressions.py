"""Lines by which source code could silence a check, or act otherwise under test."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from handrail.proof.change import manifests
from handrail.records.proof import Doubt
from handrail.system.text import storable

_MOST = 10
_LINE_CHARS = 400  # a longer line is generated
_COMMENT = re.compile(r"\s*(?:#(?!!?\[)|//|/?\*)")
# Each way to silence a check, with the words by which a command runs that check.
_SILENCERS = {
    r"#\s*(?i:noqa)\b|#\s*(?:ruff|flake8):\s*noqa": r"ruff|flake|pylama|prospector",
    r"\b(?:type|pyright|ty|pyrefly):\s*ignore|#\s*mypy:\s*(?:ignore|disable|allow)"
    r"|\bno_type_check\b": r"mypy|pyright|\bty\b|pyre|pytype",
    r"\bpylint:\s*(?:disable|skip)": r"pylint|prospector",
    r"#\s*nosec\b": r"bandit|gosec|golangci",
    r"@ts-(?:ignore|nocheck|expect-error)": r"\bts[cd]\b|ts-(?:jest|node)|tsgo|typecheck|deno",
    r"\b(?:eslint|oxlint|stylelint)-disable|\b(?:biome|deno-lint)-ignore": r"lint|biome|\bxo\b",
    r"//\s*nolint\b|//lint:(?:file-)?ignore": r"lint|staticcheck",
    r"#!?\[(?:allow|expect)\(": r"clippy|cargo (?:check|build)|-D ?warnings|\[deny\(",
    r"\brubocop:\s*disable": r"rubocop|standardrb|rake",
    r"\bNOLINT|\bNOSONAR\b": r"tidy|lint|sonar",
    r"\bshellcheck disable": r"shellcheck",
    r"\bpragma:?\s*no\s*(?:cover|branch)|\b(?:istanbul|[cv]8) ignore"
    r"|\bnode:coverage (?:ignore|disable)": r"fail.under|threshold|check.coverage|--100\b"
    r"|coverage-(?:lines|branches|functions)",
}
# The compiler, or the tests themselves, are the check that these silence.
_ALWAYS_SILENCES = r"""(?x: //go:build\ ignore | @Suppress(?:Warnings)?\(
    | \#pragma\ warning\ disable
    | \b(?:simplefilter|filterwarnings|catch_warnings)\((?:action=)?["']ignore\b )"""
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


class Silencers(NamedTuple):
    """The lines that the source gains to silence a check."""

    heeded: list[Doubt]  # the command runs that check
    idle: list[Doubt]  # it does not, as far as can be seen


def silencers(old: Mapping[str, str], new: Mapping[str, str], command: str) -> Silencers:
    """`command` is the test command with all that it is known to run."""
    found = Silencers([], [])
    for line, check in {_ALWAYS_SILENCES: "", **_SILENCERS}.items():
        gained = _gained(re.compile(line), "silences a check", old=old, new=new, in_comments=True)
        (found.heeded if re.search(check, command, re.IGNORECASE) else found.idle).extend(gained)
    return Silencers(found.heeded[:_MOST], found.idle[:_MOST])


def runs_a_known_check(command: str) -> bool:
    return bool(re.search("|".join(_SILENCERS.values()), command, re.IGNORECASE))


def suppressions(old: Mapping[str, str], new: Mapping[str, str]) -> list[Doubt]:
    """What the changed source files gain. A line that was moved or edited gains nothing."""
    # A plug-in or a runner has to speak of the runner, and did so before.
    others = {path for path in new if not _matching(_OF_THE_RUNNER, old.get(path, ""))}
    doubts = [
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
    pattern: re.Pattern[str],
    meaning: str,
    *,
    old: Mapping[str, str],
    new: Mapping[str, str],
    in_comments: bool = False,
) -> Iterator[Doubt]:
    had = {
        path: Counter(line for _, line in _matching(pattern, old[path], in_comments))
        for path in old
    }
    has = {path: _matching(pattern, text, in_comments) for path, text in new.items()}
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


def _matching(
    pattern: re.Pattern[str], text: str, in_comments: bool = False
) -> list[tuple[int, str]]:
    return [
        (number, line.strip())
        for number, line in enumerate(text.split("\n"), start=1)
        if pattern.search(line[:_LINE_CHARS]) and (in_comments or not _COMMENT.match(line))
    ]


def _doubt(path: str, number: int, meaning: str, line: str) -> Doubt:
    return Doubt(
        "suppression", f"the source {meaning}: {storable(line[:_LINE_CHARS])}", path, number
    )
