"""Each test's result, from whichever runners a command turns out to use."""

import re
from collections import Counter
from collections.abc import Iterable

from handrail.proof.runners import cargo, go, javascript, junit, pytest, unittest
from handrail.proof.runners.base import Runner, RunnerReport
from handrail.records import limits
from handrail.records.proof import TestRun

RUNNERS: dict[str, Runner] = {
    "pytest": pytest,
    "unittest": unittest,
    "Jest, Vitest and node:test": javascript,
    "go test": go,
    "cargo test": cargo,
}
_MOST_OUTPUTS = 20
_OUTPUT_CHARS = 2_000
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")

__all__ = ["RUNNERS", "combined", "junit", "plain"]


def plain(text: str) -> str:
    return _COLOUR.sub("", text).replace("\r\n", "\n")


def combined(reports: Iterable[RunnerReport], checkout: str) -> TestRun:
    """As one run, in which every name is unique and the same in any checkout."""
    used = [each for each in reports if each.cases or each.cut_short or each.exit_code]
    outputs: dict[str, dict[str, str]] = {"passed": {}, "skipped": {}, "failed": {}, "unloaded": {}}
    seen: Counter[str] = Counter()
    for case in (case for report in used for case in report.cases):
        name = case.name.replace(f"{checkout}/", "")
        seen[name] += 1
        if seen[name] > 1:
            name += f" #{seen[name]}"
        output = ""
        if case.status in ("failed", "unloaded") and len(outputs[case.status]) < _MOST_OUTPUTS:
            output = plain(case.output).replace(f"{checkout}/", "").strip("\n")
        outputs[case.status][name] = limits.trim(output, _OUTPUT_CHARS)
    return TestRun(
        exit_code=max((report.exit_code for report in used), default=0),
        passed=tuple(outputs["passed"]),
        skipped=tuple(outputs["skipped"]),
        failed=outputs["failed"],
        unloaded=outputs["unloaded"],
        cut_short=next((report.cut_short for report in used if report.cut_short), None),
        can_narrow=bool(used) and all(report.can_narrow for report in used),
    )
