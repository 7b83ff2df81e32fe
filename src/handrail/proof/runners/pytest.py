"""pytest, through a plug-in that it finds on PYTHONPATH.

The plug-in is an entry point and not a `-p`, which would crash a command that sets its own
PYTHONPATH. Such a command writes JUnit XML for us instead.
"""

import shlex

from handrail.proof.runners import hooked, junit
from handrail.proof.runners.base import Printed, RunnerReport, Watch, extended

_XML = "pytest.xml"


def prepare(watch: Watch) -> dict[str, str]:
    package = watch.folder / "handrail_results-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: handrail-results\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[pytest11]\nhandrail_results = handrail_pytest\n")
    options = f"--continue-on-collection-errors --junitxml={shlex.quote(str(watch.folder / _XML))}"
    return {
        **hooked.install_python(watch, "handrail_pytest.py", "handrail_pytest"),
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
    return report
