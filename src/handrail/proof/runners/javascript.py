"""Jest, Vitest and node:test, through one script that every Node process loads first."""

import json
import shutil

from handrail.proof.runners import hooked
from handrail.proof.runners.base import Printed, RunnerReport, Watch, extended


def prepare(watch: Watch) -> dict[str, str]:
    # Coverage tools pass over a folder of this name. They would count our code as untested.
    folder = watch.folder / "node_modules"
    folder.mkdir()
    for hook in hooked.HOOKS.glob("*.cjs"):
        shutil.copyfile(hook, folder / hook.name)
    preload = json.dumps(str(folder / "preload.cjs"), ensure_ascii=False)
    return hooked.instruct(watch) | extended(watch, "NODE_OPTIONS", f"--require {preload}")


def read(watch: Watch, printed: Printed) -> RunnerReport:
    return hooked.sessions(watch, "jest", "vitest", "node:test")
