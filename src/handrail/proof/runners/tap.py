"""The Test Anything Protocol, as node-tap, bats and many others print it.

A point at the top is a test, and so is a subtest. Any other point is an assertion of its subtest.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from handrail.proof.runners.base import CaseResult, RunnerReport
from handrail.proof.runners.printed import Printed, Quote

_POINT = re.compile(r"((?:    )*)(not )?ok(?: (\d+))?(?: -)?(?: (.*))?$")
_DIRECTIVE = re.compile(r"(?i)(?:^|\s)#\s*(?:(skip|todo)|time=|timeout\b).*| in \d+ms\b")
_SUBTEST = re.compile(r"( *)# Subtest\b")
_PLAN = re.compile(r"1\.\.(\d+)(?:$|\s+#)")


def read(printed: Printed) -> RunnerReport:
    stream = Stream(printed.lines(rb"TAP version 1|1\.\.\d"))
    if not stream.is_tap:
        return RunnerReport()
    report = RunnerReport(list(stream.cases("")))
    if not stream.is_whole and report.has_failure:
        report.incomplete = "the tests stopped at a failure, before the end of their plan"
    elif not stream.is_whole:
        report.cut_short = "the tests stopped before the end of their plan"
    return report


@dataclass
class _Point:
    title: str
    ok: bool
    skipped: bool
    is_subtest: bool
    inner: list["_Point"]
    said: Quote = field(default_factory=Quote)


class Stream:
    def __init__(self, lines: Iterable[str]) -> None:
        self.is_tap = self.bailed_out = False
        self._planned: int | None = None
        self._points: dict[int, list[_Point]] = defaultdict(list)  # by depth, with no parent yet
        self._announced: set[int] = set()
        self._last: _Point | None = None
        yaml_end = None
        for line in lines:
            if yaml_end or (self._last and re.fullmatch(r" +---", line)):
                yaml_end = None if line == yaml_end else yaml_end or line.replace("-", ".")
                self._quote(line)
            else:
                self._add(line)

    @property
    def is_whole(self) -> bool:
        return not self.bailed_out and self._planned == len(self._points[0])

    def cases(self, unit: str) -> Iterator[CaseResult]:
        """With no `unit`, a subtest at the top that is named like a file is one."""
        for point in self._points[0]:
            is_file = not unit and point.is_subtest and re.fullmatch(r"\S+\.\w+", point.title)
            name = point.title if is_file else f"{unit or 'tap'}::{point.title}"
            yield from _cases(point, name, "::" if is_file else " > ")

    def _add(self, line: str) -> None:
        if point := _POINT.match(line):
            self._add_point(len(point[1]) // 4, not point[2], point[3], point[4] or "")
        elif subtest := _SUBTEST.match(line):
            self._announced.add(len(subtest[1]) // 4)
        elif plan := _PLAN.match(line):
            self.is_tap, self._planned = True, (self._planned or 0) + int(plan[1])
        elif line.startswith("TAP version 1"):
            self.is_tap = True
        elif line.lstrip().startswith("Bail out!"):
            self.bailed_out = True
        elif line.lstrip().startswith("#"):
            self._quote(line)

    def _add_point(self, depth: int, ok: bool, number: str | None, text: str) -> None:
        skipped = any(found[1] for found in _DIRECTIVE.finditer(text))
        title = _DIRECTIVE.sub("", text).replace("\\#", "#").strip() or number or "test"
        inner = self._points.pop(depth + 1, [])
        is_subtest = bool(inner) or depth in self._announced
        self._announced = {each for each in self._announced if each < depth}
        self._last = _Point(title, ok or skipped, skipped, is_subtest, inner)
        self._points[depth].append(self._last)

    def _quote(self, line: str) -> None:
        if self._last and not self._last.ok:
            self._last.said.add(line)


def _cases(point: _Point, name: str, separator: str) -> Iterator[CaseResult]:
    """One that holds other tests counts only for its own assertions, or a known failure is two."""
    tests = [each for each in point.inner if each.is_subtest or each.skipped]
    assertions = [each for each in point.inner if not (each.is_subtest or each.skipped)]
    if point.skipped:
        yield CaseResult(name, "skipped")
        return
    for test in tests:
        yield from _cases(test, f"{name}{separator}{test.title}", " > ")
    wrong = [each for each in assertions if not each.ok]
    if wrong or (not point.ok and all(test.ok for test in tests)):
        said = "\n".join(f"{each.title}\n{each.said}" for each in wrong or [point])
        is_file = separator == "::"
        yield CaseResult(name, "unloaded" if is_file and not wrong else "failed", said)
    elif assertions or not tests:
        yield CaseResult(name, "passed")
