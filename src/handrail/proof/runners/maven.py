"""Maven, which `junit` reads. A failure in one module would make it skip those that follow."""

import re

from handrail.proof.runners.base import RunnerReport, Watch, extended
from handrail.proof.runners.printed import Printed

_FAILED_GOAL = re.compile(r"(?m)^\[ERROR\] Failed to execute goal (\S+)")
_FAILED_TESTS = re.compile(r"(?m)^\[ERROR\] There (?:are|were) test failures")
_CRASH = "The forked VM terminated without properly saying goodbye"


def prepare(watch: Watch) -> dict[str, str]:
    return extended(watch, "MAVEN_OPTS", "-Dmaven.test.failure.ignore=true")


def read(watch: Watch, printed: Printed) -> RunnerReport:
    report = RunnerReport(exit_code=1 if _FAILED_TESTS.search(printed.ends) else 0)
    if _CRASH in printed.ends:
        report.cut_short = "Maven's tests stopped before they had all run"
    if goal := _FAILED_GOAL.search(printed.ends):
        report.incomplete = f"Maven stopped at {goal[1]}"
    return report
