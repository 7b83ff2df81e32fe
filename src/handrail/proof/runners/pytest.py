"""pytest, through a plug-in that it finds on PYTHONPATH.

Where the plug-in is lost, as under `python -I`, pytest writes JUnit XML for us instead.
"""

import re
import shlex

from handrail.proof.runners import hooked, junit, shims
from handrail.proof.runners.base import RunnerReport, Watch, extended
from handrail.proof.runners.printed import Printed

_XML = "pytest.xml"


def prepare(watch: Watch) -> dict[str, str]:
    options = "--continue-on-collection-errors"
    if not watch.has_report:
        options += f" --junitxml={shlex.quote(str(watch.folder / _XML))}"
    return {
        **hooked.install_plugin(watch, "handrail_pytest", "pytest11"),
        **shims.install(watch, "python.sh", "pytest", "python", "python3"),
        **extended(watch, "PYTEST_ADDOPTS", options),
        "HANDRAIL_PYTEST_ADDOPTS": options,
    }


def read(watch: Watch, printed: Printed) -> RunnerReport:
    report = hooked.sessions(watch, "pytest")
    if (watch.folder / _XML).exists():
        without_plugin = junit.read_files([watch.folder / _XML])
        report.cases += without_plugin.cases
        report.cut_short = report.cut_short or without_plugin.cut_short
        report.can_narrow = False
    if re.search(r"(?m)^!+ (?:\S+ )?stopping after \d+ failures !+$", printed.ends):
        report.incomplete = "pytest stopped at a failure"
    return report
