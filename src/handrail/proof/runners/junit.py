"""JUnit XML: the files that a gate's `report` names, or those that Maven and Gradle write unasked.

Only a file that this run wrote counts. Any other is left over, or came with the change.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from handrail.proof.runners.base import CaseResult, RunnerReport
from handrail.records.globs import matches

_UNASKED = ("**/*-reports/TEST-*.xml", "**/test-results/**/TEST-*.xml")
_NEVER_INSIDE = {".git", "node_modules", "site-packages"}


class Reports:
    """Made before the command starts, and read after it ends."""

    def __init__(self, checkout: Path, globs: tuple[str, ...]) -> None:
        self._checkout, self._globs = checkout, globs
        self._stale = self._stamps()

    def read(self) -> RunnerReport:
        fresh = [path for path, stamp in self._stamps().items() if self._stale.get(path) != stamp]
        if self._globs and not fresh:
            return RunnerReport(cut_short=f"it wrote no report at {', '.join(self._globs)}")
        return read_files(sorted(fresh))

    def _stamps(self) -> dict[Path, tuple[int, int]]:
        stamps = {}
        for top, folders, files in os.walk(self._checkout):
            folders[:] = [name for name in folders if name not in _NEVER_INSIDE]
            for name in files if self._globs else (f for f in files if f.startswith("TEST-")):
                path = Path(top, name)
                relative = str(path.relative_to(self._checkout))
                if matches(self._globs or _UNASKED, relative) and path.is_file():
                    stamps[path] = (path.stat().st_ino, path.stat().st_mtime_ns)
        return stamps


def read_files(paths: Iterable[Path]) -> RunnerReport:
    report = RunnerReport()
    for path in paths:
        try:
            root = ElementTree.parse(path).getroot()
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            report.cut_short = f"the report {path.name} cannot be read: {error}"
            continue
        if root.tag not in ("testsuite", "testsuites"):
            report.cut_short = f"the report {path.name} is not JUnit XML"
        for parent in root.iter():
            report.cases += [_case(parent, case) for case in parent.findall("testcase")]
    return report


def _case(suite: ElementTree.Element, case: ElementTree.Element) -> CaseResult:
    name = case.get("name", "")
    unit = case.get("classname") or case.get("file") or suite.get("name", "")
    for problem in (*case.findall("failure"), *case.findall("error")):
        output = f"{problem.get('message', '')}\n{problem.text or ''}"
        if problem.get("message") == "collection failure":  # as pytest words it
            return CaseResult(name, "unloaded", output)
        return CaseResult(f"{unit}::{name}", "failed", output)
    skipped = case.find("skipped") is not None or case.get("status") in ("notrun", "disabled")
    return CaseResult(f"{unit}::{name}", "skipped" if skipped else "passed")
