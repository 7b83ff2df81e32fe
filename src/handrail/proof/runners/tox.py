"""tox, through a plug-in that passes on the variables of our hooks."""

import re

from handrail.proof.runners import hooked
from handrail.proof.runners.base import RunnerReport, Watch
from handrail.proof.runners.printed import Printed


def prepare(watch: Watch) -> dict[str, str]:
    return hooked.install_plugin(watch, "handrail_tox", "tox")


def read(watch: Watch, printed: Printed) -> RunnerReport:
    report = hooked.sessions(watch, "tox")
    if failed := set(re.findall(r"(?m)^  (\S+): FAIL code ", printed.ends)):
        cases = hooked.sessions(watch, "pytest", "unittest").cases
        failed -= {case.variant for case in cases if case.status in ("failed", "unloaded")}
    if failed:
        report.incomplete = f"tox's environment {min(failed)} fails too, and names no test"
    return report
