"""Gradle, which `junit` reads. It must run every test task, and take none from a cache."""

import re

from handrail.proof.runners.base import RunnerReport, Watch, extended
from handrail.proof.runners.printed import Printed

# A daemon of the user's would run the tests outside our sandbox, and past our timeout.
_OPTIONS = "-Dorg.gradle.continue=true -Dorg.gradle.caching=false -Dorg.gradle.daemon=false"
_RESULTS = re.compile(r"(?!.*\bsrc/)(?:.*/)?build/test-results/.*/TEST-[^/]*\.xml")
_OTHER_TASK = re.compile(r"(?m)^Execution failed for task '(.+?)'.*\n(?!> There were failing)")


def prepare(watch: Watch) -> dict[str, str]:
    if any(path.startswith(("settings.gradle", "build.gradle")) for path in watch.files):
        for path in filter(_RESULTS.fullmatch, watch.files):  # or the task is "up to date"
            (watch.checkout / path).unlink()
    return extended(watch, "GRADLE_OPTS", _OPTIONS)


def read(watch: Watch, printed: Printed) -> RunnerReport:
    other = _OTHER_TASK.search(printed.ends)
    return RunnerReport(incomplete=other and f"Gradle's task {other[1]} fails too")
