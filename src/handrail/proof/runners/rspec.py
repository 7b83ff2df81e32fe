"""RSpec, through a file that SPEC_OPTS makes it require."""

import shlex
import shutil

from handrail.proof.runners import hooked
from handrail.proof.runners.base import RunnerReport, Watch, extended
from handrail.proof.runners.printed import Printed
from handrail.system.text import encode


def prepare(watch: Watch) -> dict[str, str]:
    hook = shutil.copyfile(hooked.HOOKS / "rspec.rb", watch.folder / "rspec.rb")
    (watch.folder / "rspec.only").write_bytes(encode("\0".join(watch.only)))
    return extended(watch, "SPEC_OPTS", f"--no-fail-fast --require {shlex.quote(str(hook))}")


def read(watch: Watch, printed: Printed) -> RunnerReport:
    return hooked.sessions(watch, "rspec")
