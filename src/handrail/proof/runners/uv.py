"""uv builds a folder again only if its manifest has changed, and all trees share one folder."""

import os

from handrail.proof.runners.base import RunnerReport, Watch
from handrail.proof.runners.printed import Printed

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")


def prepare(watch: Watch) -> dict[str, str]:
    for name in watch.files:
        if name.endswith(_MANIFESTS):
            # This moves the ctime, which uv goes by. A new mtime would also set off make's rules.
            old = os.lstat(path := watch.checkout / name)
            os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns), follow_symlinks=False)
    return {}


def read(watch: Watch, printed: Printed) -> RunnerReport:
    return RunnerReport()
