"""Jest, Vitest, Mocha, tape and node:test, through a script that every Node process loads first."""

import json
import shutil

from handrail.proof.runners import hooked, shims
from handrail.proof.runners.base import RunnerReport, Watch, extended
from handrail.proof.runners.printed import Printed


def prepare(watch: Watch) -> dict[str, str]:
    # Coverage tools pass over a folder of this name. They would count our code as untested.
    folder = watch.folder / "node_modules"
    folder.mkdir()
    for hook in hooked.HOOKS.glob("*.cjs"):
        shutil.copyfile(hook, folder / hook.name)
    if watch.has_report:  # a reporter of ours would replace the one that writes it
        (folder / "no-reporter").touch()
    option = f"--require {json.dumps(str(folder / 'preload.cjs'), ensure_ascii=False)}"
    shims.tell(watch, "node.options", [option])
    return extended(watch, "NODE_OPTIONS", option) | shims.install(watch, "node.sh", "node")


def read(watch: Watch, printed: Printed) -> RunnerReport:
    return hooked.sessions(watch, "jest", "vitest", "mocha", "tape", "node:test")
