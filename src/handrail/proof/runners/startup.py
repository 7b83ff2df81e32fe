"""Telling tests that cannot start from tests that fail."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection

from handrail.proof.change import manifests
from handrail.proof.verdict import COMMAND
from handrail.records import limits
from handrail.records.failures import Failure, failure
from handrail.records.proof import TestRun

_NO_RUNNER = re.compile(
    r"""(?mx) ^\S*python[\d.]*:\ No\ module\ named\ (?:pytest|nose2?|tox|nox|mypy|ruff|coverage)$
    | ^(?:make(?:\[\d+\])?:|[\w/]*sh:(?:\ line)?(?:\ \d+:)?)\ [\w.+-]+:\ (?:command\ )?not\ found$
    | ^make(?:\[\d+\])?:\ [\w.+-]+:\ No\ such\ file\ or\ directory\nmake.*Error\ 127$
    | \bpytest.*error:\ unrecognized\ arguments:.*
    """
)
_NO_PACKAGE = re.compile(
    r"(?:No module named|Cannot find (?:module|package)) '(@?\w[\w-]*(?:/[\w-]+)?)"
)
_NO_WHOLE_PACKAGE = re.compile(rf"{_NO_PACKAGE.pattern}'")
_INSTALLED_CODE_LACKS = re.compile(
    r"-packages/.* in <module>\n +(?:import|from) .*\n(?:[ ^~]+\n)?.*No module named '(\w+)'"
)
_INSTALL_IT = "install it where Handrail runs, or give the checkouts it with --copy or --setup"
_NO_MODULE = re.compile(r"No module named '([\w.]+)'|Cannot find module '([./][^']*)'")
_NO_SCRIPT = re.compile(
    r"""(?mx) Missing\ script:.* | No\ rule\ to\ make\ target\ [`'][\w-]+'\.  | no\ makefile\ found
    | Could\ not\ read\ package\.json | could\ not\ find\ `Cargo\.toml`
    | does\ not\ contain\ main\ module
    | ^[\w/]*sh:\ (?:\d+:\ )?(?:cannot\ open|Can't\ open)\ .*
    | ^[\w/]*sh:\ (?:(?:line\ )?\d+:\ )?\S+:\ (?:not\ found|No\ such\ file.*|Permission\ denied)$
    """
)
_NONE_CHOSEN = re.compile(
    r"""(?mx) ^\W*(?:no\ tests\ ran|\d+\ deselected)(?:,\ \d+\ warnings?)?\ in\ \d
    | ^No\ test(?:s|\ files)\ found | ^error:\ no\ test\ target\ named | ^NO\ TESTS\ RAN
    """
)


def unwritten(run: TestRun, output: str, command: str) -> tuple[str, ...]:
    """The failures which only say that the command asks for a test that is not there."""
    if run.passed or run.failed or run.unloaded:  # unittest makes up a test of the missing name
        says_so = r"(?:has no attribute '|No module named '(?:[\w.]+\.)?){}'"
        unloaded = run.unloaded.items()
        return tuple(n for n, said in unloaded if re.search(says_so.format(re.escape(n)), said))
    # With one of several tests missing, pytest does not run the others either.
    names_several = sum("::" in word for word in command.split()) > 1
    return (COMMAND,) if _NONE_CHOSEN.search(output) and not names_several else ()


def missing_on_machine(output: str, declared: Callable[[], set[str]]) -> Failure | None:
    """Of a run in which no test ran. `declared` gives the names of the project's dependencies.

    A module that no manifest names may be the very one that the task is to write.
    """
    if found := _NO_RUNNER.search(output):
        return _cannot_start(found[0].partition("\n")[0], _INSTALL_IT, output)
    if found := _INSTALLED_CODE_LACKS.search(output):
        return _cannot_start(f"{found[1]} is not installed", _INSTALL_IT, output)
    missing = list(_NO_PACKAGE.finditer(output))
    names = declared() if missing else set()
    for found in missing:
        if manifests.provide(names, found[1]):
            return _cannot_start(f"{found[1]} is not installed", _INSTALL_IT, output)
    return None


def both_lack(before: str, after: str) -> Failure | None:
    """Of two runs in which no test ran: a whole package that neither could import."""
    packages = [set(_NO_WHOLE_PACKAGE.findall(output)) for output in (before, after)]
    if lacking := packages[0] & packages[1]:
        return _cannot_start(f"{min(lacking)} is not installed", _INSTALL_IT, after)
    return None


def missing_in_checkout(output: str, left_out: Collection[str]) -> Failure | None:
    """Of a run in which no test ran: a module that the user has, but that git ignores."""
    for dotted, required in _NO_MODULE.findall(output):
        for path in left_out:
            stem = f"/{posixpath.splitext(path.rstrip('/'))[0]}"
            is_imported = dotted and stem.endswith(f"/{dotted.replace('.', '/')}")
            if is_imported or f"{stem}/" in f"{posixpath.splitext(required)[0]}/":
                hint = f"start a new run with --copy {shlex.quote(path)}, or with --setup"
                return _cannot_start(f"the checkout lacks the ignored {path}", hint, output)
    return None


def missing_in_project(output: str) -> Failure | None:
    if found := _NO_SCRIPT.search(output):
        return _cannot_start(found[0], "check the test command, and start a new run", output)
    return None


def _cannot_start(cause: str, hint: str, output: str) -> Failure:
    detail = limits.trim(output, limits.FEEDBACK_CHARS)
    return failure("environment_error", "tests_cannot_start", hint=hint, detail=detail, cause=cause)
