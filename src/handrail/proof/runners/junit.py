"""JUnit XML: the files that a gate's `report` names, or those that Maven and Gradle write unasked.

Only a file that this run wrote counts. Any other is left over, or came with the change.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from handrail.proof.runners.base import CaseResult, RunnerReport, Watch, files_in
from handrail.records.globs import matches
from handrail.system.text import readable

_UNASKED = (
    *("**/*-reports/TEST-*.xml", "**/test-results/**/TEST-*.xml"),
    *("!**/test-classes/**", "!**/build/resources/**"),  # where a build copies the tests' data
)
_BLOCK_BYTES = 256 * 1024
_BUILD_FILES = ("pom.xml", ".gradle", ".gradle.kts")
# What tells a runner that we cannot reach to stop early. Its report does not show that it did.
_STOPS_EARLY = re.compile(
    r"--fail-fast|--stop-on-(?:failure|error|defect)|--max-failures|--abort-on-first"
    r"|\bfailFast\s*(?:=\s*|\()true|skipAfterFailureCount\W*[1-9]"
)
# XML forbids control characters, but runners copy them from a test's message, colours and all.
_FORBIDDEN = re.compile(
    rb"(?:\x1b|&#27;|&#x1[bB];)\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f]"
    rb"|&#0*(?:[0-8]|1[124-9]|2\d|3[01]);|&#x0*(?:[0-8bBcCeEfF]|1[\da-fA-F]);"
)
_FAILED = ("failed", "fail", "failure", "error", "errored")
_SKIPPED = ("skipped", "skip", "notrun", "disabled", "ignored", "pending")


class Reports:
    """Made before the command starts, and read after it ends."""

    def __init__(self, watch: Watch, command: str, globs: tuple[str, ...]) -> None:
        self._watch, self._command, self._globs = watch, command, globs
        self._stale = self._stamps(watch.files)

    def read(self) -> RunnerReport:
        stamps = self._stamps(files_in(self._watch.checkout))
        fresh = [path for path, stamp in stamps.items() if self._stale.get(path) != stamp]
        if self._globs and not fresh:
            return RunnerReport(cut_short=f"it wrote no report at {', '.join(self._globs)}")
        report = read_files(sorted(fresh))
        if report.has_failure and (setting := self._stops_early()):
            report.incomplete = f"{setting} makes the runner stop at a failure"
        return report

    def _stamps(self, files: Iterable[str]) -> dict[Path, tuple[int, int]]:
        stamps = {}
        for name in files if self._globs else (name for name in files if "TEST-" in name):
            path = self._watch.checkout / name
            if matches(self._globs or _UNASKED, name) and path.is_file():
                stamps[path] = (path.stat().st_ino, path.stat().st_mtime_ns)
        return stamps

    def _stops_early(self) -> str | None:
        builds = [self._watch.checkout / n for n in self._watch.files if n.endswith(_BUILD_FILES)]
        texts = [self._command, *(readable(path.read_bytes()) for path in builds if path.is_file())]
        found = _STOPS_EARLY.search("\n".join(texts))
        return found and found[0]


def read_files(paths: Iterable[Path]) -> RunnerReport:
    report = RunnerReport()
    for path in paths:
        try:
            root = _parsed(path)
        except (ParseError, LookupError, ValueError) as error:
            report.cut_short = f"the report {path.name} cannot be read: {error}"
            continue
        if root.tag not in ("testsuite", "testsuites"):
            report.cut_short = f"the report {path.name} is not JUnit XML"
        for suite in root.iter():
            if suite.tag != "testcase":
                report.cases += _cases(suite)
    return report


class _WithoutOutput(TreeBuilder):
    """A report may hold all that the tests printed."""

    _is_output = False

    def start(self, tag: Any, attributes: Any, /) -> Element:
        self._is_output = tag.endswith(("system-out", "system-err"))
        return super().start(tag, attributes)

    def data(self, text: str, /) -> None:
        if not self._is_output:
            super().data(text)


def _parsed(path: Path) -> Element:
    parser = XMLParser(target=_WithoutOutput())
    with path.open("rb") as file:
        block = b"".join(file.readlines(_BLOCK_BYTES)).lstrip()
        is_wide = block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        while block:
            parser.feed(block if is_wide else _FORBIDDEN.sub(b"", block))
            block = b"".join(file.readlines(_BLOCK_BYTES))
    root: Element = parser.close()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # without its namespace
    return root


def _cases(suite: Element) -> Iterator[CaseResult]:
    yield from (_case(suite, case) for case in suite.findall("testcase"))
    inner = list(suite.iter())[1:]
    explained = (_has_failed(e) or _counts_failures(e) or e.tag.startswith("flaky") for e in inner)
    if _problems(suite) or (_counts_failures(suite) and not any(explained)):
        yield CaseResult(suite.get("name") or "the suite", "unloaded", _quote(_problems(suite)))


def _case(suite: Element, case: Element) -> CaseResult:
    unit = case.get("classname") or case.get("file") or suite.get("name", "")
    name, problems = f"{unit}::{case.get('name', '')}", _problems(case)
    if any(each.get("message") == "collection failure" for each in problems):  # pytest's words
        return CaseResult(case.get("name", ""), "unloaded", _quote(problems))
    # Node gives a failing `todo` a failure too.
    if _has_failed(case) and case.find("skipped[@type='todo']") is None:
        return CaseResult(name, "failed", _quote(problems))
    skipped = case.find("skipped") is not None or case.get("status", "").lower() in _SKIPPED
    return CaseResult(name, "skipped" if skipped else "passed")


def _counts_failures(suite: Element) -> bool:
    return any(suite.get(key, "0").strip("0") for key in ("errors", "failures"))


def _problems(element: Element) -> list[Element]:
    return [child for child in element if child.tag in ("failure", "error")]


def _has_failed(element: Element) -> bool:
    says_so = element.tag == "testcase" and element.get("status", "").lower() in _FAILED
    return says_so or bool(_problems(element))


def _quote(problems: list[Element]) -> str:
    return "\n".join(f"{each.get('message', '')}\n{each.text or ''}" for each in problems)
