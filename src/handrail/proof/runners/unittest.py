"""unittest, and what builds on its text runner, through a `sitecustomize`."""

from handrail.proof.runners import hooked
from handrail.proof.runners.base import RunnerReport, Watch
from handrail.proof.runners.printed import Printed


def prepare(watch: Watch) -> dict[str, str]:
    return hooked.install_python(watch, "handrail_unittest.py", "sitecustomize")


def read(watch: Watch, printed: Printed) -> RunnerReport:
    return hooked.sessions(watch, "unittest")
