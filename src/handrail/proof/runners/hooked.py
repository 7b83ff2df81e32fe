"""What the runners share that report through a hook of ours, inside their own process.

A hook finds its folder in $HANDRAIL_TESTS, and takes that variable and our shims away from the
tests: a runner that a test starts is that test's business. Each session of a runner starts an empty
file, RUNNER.TIME.json, and fills it with a `RunnerReport` when it ends. Meanwhile it adds a byte to
the file `progress` for each test.
"""

import json
import os
from pathlib import Path

import msgspec

from handrail.proof.runners.base import RunnerReport, Watch
from handrail.system.python_hook import unmeasured

HOOKS = Path(__file__).with_name("hooks")


def instruct(watch: Watch) -> dict[str, str]:
    """Tells the hooks where to write, and which tests to run."""
    (watch.folder / "only.json").write_text(json.dumps(watch.only))
    (watch.folder / "progress").touch()
    return {"HANDRAIL_TESTS": str(watch.folder)}


def tests_done(watch: Watch) -> int:
    try:
        return (watch.folder / "progress").stat().st_size
    except OSError:  # the command, or the end of its checkout, has taken the folder away
        return 0


def install_python(watch: Watch, hook: str, module: str) -> dict[str, str]:
    source = (HOOKS / hook).read_text("utf-8")
    (watch.folder / f"{module}.py").write_bytes(unmeasured(source, hook))
    paths = [str(watch.folder), *watch.env.get("PYTHONPATH", "").split(os.pathsep)]
    return {"PYTHONPATH": os.pathsep.join(dict.fromkeys(filter(None, paths)))}


def install_plugin(watch: Watch, module: str, group: str) -> dict[str, str]:
    """As a package with an entry point, which does no harm where PYTHONPATH is lost."""
    package = watch.folder / f"{module}-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[{group}]\n{module} = {module}\n")
    return install_python(watch, f"{module}.py", module)


def sessions(watch: Watch, *runners: str) -> RunnerReport:
    report = RunnerReport(can_narrow=True)
    for runner in runners:
        for path in sorted(watch.folder.glob(f"{runner}.*.json")):
            session = _session(runner, path.read_bytes())
            report.cases += session.cases
            report.exit_code = max(report.exit_code, session.exit_code)
            report.cut_short = report.cut_short or session.cut_short
            report.incomplete = report.incomplete or session.incomplete
    return report


def _session(runner: str, written: bytes) -> RunnerReport:
    if not written:
        return RunnerReport(cut_short=f"{runner} stopped before it had run every test")
    try:
        # Not msgspec's own parser, which refuses the lone surrogates of a test's name.
        return msgspec.convert(json.loads(written), RunnerReport)
    except ValueError:
        return RunnerReport(cut_short=f"the results of {runner} cannot be read")
