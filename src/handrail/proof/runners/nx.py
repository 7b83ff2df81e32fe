"""Nx, and Lerna through it. A task that comes from its cache would report no test."""

import re

from handrail.proof.runners.base import RunnerReport, Watch
from handrail.proof.runners.printed import Printed

_FAILED = re.compile(r"(?m)^ *Failed tasks:\n\n((?: *- \S+\n?)+)")


def prepare(watch: Watch) -> dict[str, str]:
    return {"NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"}


def read(watch: Watch, printed: Printed) -> RunnerReport:
    failed = re.findall(r"- (\S+)", "".join(_FAILED.findall(printed.ends)))
    if "Tasks not run because their dependencies failed" in printed.ends:
        return RunnerReport(incomplete="Nx stopped at a failure")
    if len({task.partition(":")[2] for task in failed}) > 1:
        return RunnerReport(incomplete=f"Nx's tasks fail in more than one way: {', '.join(failed)}")
    return RunnerReport()
