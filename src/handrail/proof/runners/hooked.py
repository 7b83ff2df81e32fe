"""What the runners share that report through a hook of ours, inside their own process.

A hook finds its folder in $HANDRAIL_TESTS, and takes that variable away from the tests: a runner
that a test starts is that test's business. Each session of a runner writes a file of its own,
RUNNER.TIME.jsonl, with a line for each test and a last line that is the runner's exit code.
"""

import json
import os
import re
from pathlib import Path

import msgspec

from handrail.proof.runners.base import CaseResult, RunnerReport, Watch
from handrail.system.python_hook import unmeasured
from handrail.system.text import decode

HOOKS = Path(__file__).with_name("hooks")


def install_python(watch: Watch, hook: str, module: str) -> dict[str, str]:
    source = (HOOKS / hook).read_text("utf-8")
    (watch.folder / f"{module}.py").write_bytes(unmeasured(source, hook))
    paths = [str(watch.folder), watch.env.get("PYTHONPATH", "")]
    return instruct(watch) | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def instruct(watch: Watch) -> dict[str, str]:
    """Tells the hooks where to write, and which tests to run."""
    names = [re.sub(r" #\d+$", "", name) for name in watch.only]
    (watch.folder / "only.json").write_text(json.dumps(names))
    return {"HANDRAIL_TESTS": str(watch.folder)}


def sessions(watch: Watch, *runners: str) -> RunnerReport:
    report = RunnerReport(can_narrow=True)
    for runner in runners:
        for path in sorted(watch.folder.glob(f"{runner}.*.jsonl")):
            lines = decode(path.read_bytes()).split("\n")[:-1]
            if lines and lines[-1].isdecimal():
                report.exit_code = max(report.exit_code, int(lines.pop()))
            else:
                report.cut_short = f"{runner} stopped before it had run every test"
            try:
                # Not msgspec's own parser, which refuses the lone surrogates of a test's name.
                cases = [json.loads(line) for line in lines]
                report.cases += msgspec.convert(cases, list[CaseResult])
            except ValueError:
                report.cut_short = f"the results of {runner} cannot be read"
    return report
