"""Jest, Vitest and node:test, through one script that every Node process loads first."""

import json

from handrail.proof.runners import hooked
from handrail.proof.runners.base import Printed, RunnerReport, Watch, extended


def prepare(watch: Watch) -> dict[str, str]:
    for hook in ("session.cjs", "jest.cjs", "vitest.cjs", "node_events.cjs"):
        hooked.install(watch, hook)
    preload = json.dumps(str(watch.folder / "preload.cjs"), ensure_ascii=False)
    options = extended(watch, "NODE_OPTIONS", f"--require {preload}")
    return hooked.install(watch, "preload.cjs") | options


def read(watch: Watch, printed: Printed) -> RunnerReport:
    return hooked.sessions(watch, "jest", "vitest", "node:test")
