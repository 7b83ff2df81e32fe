"""One run of a test command: the variables that it needs, its progress, and its results."""

import re
import tempfile
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from handrail.proof.runners import (
    cargo,
    go,
    gradle,
    hooked,
    javascript,
    junit,
    maven,
    names,
    nextest,
    nx,
    prove,
    pytest,
    rspec,
    tap,
    tox,
    turbo,
    unittest,
    uv,
)
from handrail.proof.runners.base import Runner, RunnerReport, Watch
from handrail.proof.runners.printed import Printed, plain
from handrail.records import limits
from handrail.records.proof import TestRun

_RUNNERS: tuple[Runner, ...] = (
    *(pytest, unittest, javascript, go, cargo, nextest, rspec, prove, maven, gradle),
    *(tox, uv, turbo, nx),  # which only start the others
)
_MOST_OUTPUTS = 20
_OUTPUT_CHARS = 2_000
# How Go, Cargo, nextest and TAP print a result. It only counts progress.
_RESULT = re.compile(rb"\n *(?:--- [PFS]|test \S.{0,300} \.\.\. |(?:PASS|FAIL) \[|(?:not )?ok \d)")


class Watcher:
    """Start the command with `variables`, and let it `hear` all of stdout."""

    def __init__(
        self, watch: Watch, variables: dict[str, str], stdout: IO[bytes], reports: junit.Reports
    ) -> None:
        self.variables = variables
        self._watch, self._stdout, self._reports = watch, stdout, reports
        self._results_printed = 0

    def hear(self, chunk: bytes) -> None:
        self._stdout.write(chunk)
        self._results_printed += len(_RESULT.findall(b"\n" + chunk))

    @property
    def done(self) -> int:
        """About how many tests have ended so far. Any thread may ask."""
        return hooked.tests_done(self._watch) or self._results_printed

    def result(self, stdout: str, stderr: str) -> TestRun:
        """Given what was kept of each stream."""
        printed = Printed(self._stdout, plain(f"{stdout}\n{stderr}"), plain(stderr))
        found = [runner.read(self._watch, printed) for runner in _RUNNERS]
        if self._watch.has_report:
            found = [RunnerReport(incomplete=each.incomplete) for each in found]
        found.append(self._reports.read())
        # Many runners can print TAP too, and so can the code that they test.
        if not self._watch.has_report and not any(each.cases for each in found):
            found.append(tap.read(printed))
        return _combined(found, str(self._watch.checkout))


@contextmanager
def watching(
    checkout: Path,
    env: Mapping[str, str],
    command: str,
    *,
    only: Sequence[str] = (),
    report: tuple[str, ...] = (),
) -> Iterator[Watcher]:
    """`only` holds tests and whole units. `report` holds globs of the only results to read."""
    # Below .git it is no part of the tree, and a sandboxed command may still write there.
    folder = checkout / ".git/handrail-tests"
    folder.mkdir()
    variables: dict[str, str] = {}
    wanted = () if report else names.as_runners_know_them(only)
    watch = Watch(checkout, folder, ChainMap(variables, dict(env)), wanted, bool(report))
    variables |= hooked.instruct(watch)
    for runner in _RUNNERS:
        variables |= runner.prepare(watch)
    with tempfile.TemporaryFile(dir=folder) as stdout:
        yield Watcher(watch, variables, stdout, junit.Reports(watch, command, report))


def _combined(reports: list[RunnerReport], checkout: str) -> TestRun:
    used = [each for each in reports if each.cases or each.cut_short or each.exit_code]
    outputs: dict[str, dict[str, str]] = {"passed": {}, "skipped": {}, "failed": {}, "unloaded": {}}
    for name, case in names.named([c for each in used for c in each.cases], checkout).items():
        output = ""
        if case.status in ("failed", "unloaded") and len(outputs[case.status]) < _MOST_OUTPUTS:
            output = plain(case.output).replace(f"{checkout}/", "").strip("\n")
        outputs[case.status][name] = limits.trim(output, _OUTPUT_CHARS)
    incomplete = next((each.incomplete for each in reports if each.incomplete), None)
    return TestRun(
        exit_code=max((each.exit_code for each in used), default=0),
        passed=tuple(outputs["passed"]),
        skipped=tuple(outputs["skipped"]),
        failed=outputs["failed"],
        unloaded=outputs["unloaded"],
        cut_short=next((each.cut_short for each in used if each.cut_short), None),
        incomplete=incomplete if outputs["failed"] or outputs["unloaded"] else None,
        can_narrow=bool(used) and all(each.can_narrow for each in used),
    )
