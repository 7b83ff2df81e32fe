"""turbo must pass on our variables, and use no cache. hooks/preload.cjs adds its --continue."""

import re

from handrail.proof.runners.base import RunnerReport, Watch
from handrail.proof.runners.printed import Printed

_SUMMARY = re.compile(r"(?m)^ *Tasks: +(\d+) successful, (\d+) total\n(?:.*\n){1,4} *Failed: +(.*)")


def prepare(watch: Watch) -> dict[str, str]:
    return {"TURBO_ENV_MODE": "loose", "TURBO_FORCE": "true"}


def read(watch: Watch, printed: Printed) -> RunnerReport:
    report = RunnerReport()
    for passed, total, listed in _SUMMARY.findall(printed.ends):
        failed = listed.split(", ")
        if int(passed) + len(failed) < int(total):
            report.incomplete = "turbo stopped at a failure"
        elif len({task.rpartition("#")[2] for task in failed}) > 1:
            report.incomplete = f"turbo's tasks fail in more than one way: {listed}"
    return report
