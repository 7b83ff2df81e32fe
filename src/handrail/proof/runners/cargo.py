"""cargo test, from what it prints. No variable makes it go on after a failure, so it has a shim."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from handrail.proof.runners import shims
from handrail.proof.runners.base import CaseResult, RunnerReport, Status, Watch
from handrail.proof.runners.printed import Printed, Quote

_STATUS: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_TARGET = re.compile(r" +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-\w+\)|Doc-tests (\S+))$")
_START = re.compile(r"running \d+ tests?$")
_TEST = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b")
_OUTPUT = re.compile(r"---- (.+) stdout ----$|failures:$")
_END = re.compile(r"test result: (ok|FAILED)\. (\d+) passed; (\d+) failed;")
_GARBLED = "all"  # the one test of a target whose names cannot be read


def prepare(watch: Watch) -> dict[str, str]:
    wanted = [re.fullmatch(r"\S+ \((\S+)\)(?:::(\S+).*)?", name) for name in watch.only]
    ours = [found for found in wanted if found]
    if all(found[2] not in (None, _GARBLED) for found in ours):
        shims.tell(watch, "cargo.test", sorted({found[2] for found in ours}))
    files = sorted({found[1] for found in ours})
    targets = [re.fullmatch(r"src/lib\.rs|tests/([\w-]+)\.rs", file) for file in files]
    if all(targets):
        flags = [f"--test={each[1]}" if each[1] else "--lib" for each in targets if each]
        shims.tell(watch, "cargo.targets", flags)
        shims.tell(watch, "cargo.files", files)
    return shims.install(watch, "cargo.sh", "cargo")


class _Section:
    """From "running 3 tests" to their result. The doctests of one crate may have several."""

    def __init__(self, target: str) -> None:
        self.target = target
        self.end: re.Match[str] | None = None
        self._tests: list[tuple[str, Status]] = []
        self._said: dict[str | None, Quote] = defaultdict(Quote)
        self._speaker: str | None = None

    def add(self, line: str) -> None:
        if output := _OUTPUT.match(line):
            self._speaker = output[1]
        elif not self._speaker and (test := _TEST.match(line)):
            self._tests.append((test[1], _STATUS[test[2]]))
        else:
            self._said[self._speaker].add(line)
            self.end = None if self._speaker else _END.match(line)

    def cases(self) -> Iterator[tuple[int, CaseResult]]:
        """With each doctest's line, which any edit above it moves, and so is not in its name."""
        assert self.end
        counted = Counter(status for _, status in self._tests)
        if (counted["passed"], counted["failed"]) != (int(self.end[2]), int(self.end[3])):
            said = str(self._said[None])  # as under --nocapture
            yield 0, CaseResult(f"{self.target}::{_GARBLED}", _STATUS[self.end[1]], said)
            return
        for name, status in self._tests:
            line = re.search(r" ?\(line (\d+)\).*", name)
            stable = f"{self.target}::{name[: line.start()] if line else name}"
            only_compiled = name.endswith(" - compile") and status == "passed"  # marked no_run
            said = str(self._said.get(name.partition(" - compile")[0], ""))
            case = CaseResult(stable, "skipped" if only_compiled else status, said)
            yield int(line[1]) if line else 0, case


def read(watch: Watch, printed: Printed) -> RunnerReport:
    sections = _sections(printed)
    cases = [case for section in sections if section.end for case in section.cases()]
    report = RunnerReport([case for _, case in sorted(cases, key=lambda c: c[0])], can_narrow=True)
    if not all(section.end for section in sections):
        report.cut_short = "cargo test stopped before it had run every test"
    explained = [section for section in sections if section.end and section.end[1] != "ok"]
    failed = set(re.findall(r"(?m)^error: (?:doc)?test failed, to rerun pass (.*)", printed.ends))
    if failed and not re.search(r"(?m)^error: \d+ targets? failed:", printed.ends):
        report.incomplete = "cargo test stopped at the first target that failed"
    elif len(failed) > len(explained):
        report.incomplete = "a target of cargo test also fails, and names no test"
    return report


def _sections(printed: Printed) -> list[_Section]:
    # Where the shim was passed over, the targets are named on stderr, in the same order.
    on_stderr = filter(None, map(_target, printed.stderr.split("\n")))
    sections: list[_Section] = []
    target, current = "cargo", None
    for line in printed.lines(rb"running \d+ test"):
        if named := _target(line):
            target, current = named, None
        elif current and not current.end:
            current.add(line)
        elif _START.match(line):
            target = next(on_stderr, target)
            sections.append(current := _Section(target))
    return sections


def _target(line: str) -> str | None:
    found = _TARGET.match(line)
    return found and (f"{found[3]} (doc)" if found[3] else f"{found[2]} ({found[1]})")
