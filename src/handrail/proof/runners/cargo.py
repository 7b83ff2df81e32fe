"""cargo test, from what it prints."""

import os
import re
import shutil
from collections import Counter

from handrail.proof.runners import hooked
from handrail.proof.runners.base import CaseResult, Printed, RunnerReport, Status, Watch

_STATUS: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_START = re.compile(r"(?m)^running \d+ tests?$")
_END = re.compile(r"(?m)^test result: (ok|FAILED)\. (\d+) passed; (\d+) failed;")
_TEST = re.compile(r"(?m)^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b")
_OUTPUT = re.compile(r"(?ms)^---- ([^\n]+) stdout ----\n(.*?)(?=^---- |^failures:$)")
_TARGET = re.compile(
    r"(?m)^ +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-\w+\)|Doc-tests (\S+))$"
)


def prepare(watch: Watch) -> dict[str, str]:
    """No variable makes cargo go on after a target fails, so a script of ours stands before it."""
    if not shutil.which("cargo", path=watch.env.get("PATH", "")):
        return {}
    (watch.folder / "bin").mkdir()
    shutil.copyfile(hooked.HOOKS / "cargo.sh", watch.folder / "bin/cargo")
    (watch.folder / "bin/cargo").chmod(0o755)
    return {"PATH": f"{watch.folder / 'bin'}{os.pathsep}{watch.env['PATH']}"}


def read(watch: Watch, printed: Printed) -> RunnerReport:
    report = RunnerReport()
    sections = _START.split(printed.stdout)[1:]
    for target, section in zip(_targets(printed, len(sections)), sections, strict=True):
        if not (end := _END.search(section)):
            report.cut_short = "cargo test stopped before it had run every test"
            continue
        cases = _cases(target, section[: end.start()])
        counted = Counter(case.status for case in cases)
        if (counted["passed"], counted["failed"]) == (int(end[2]), int(end[3])):
            report.cases += cases
        else:  # --nocapture garbles the names, so the target is one test
            report.cases.append(CaseResult(f"{target}::all", _STATUS[end[1]], section))
    return report


def _targets(printed: Printed, count: int) -> list[str]:
    """Cargo names each on stderr. One with a harness of its own spoils the pairing."""
    found = _TARGET.findall(f"{printed.stdout}\n{printed.stderr}")
    names = [f"{docs} (doc)" if docs else f"{crate} ({file})" for file, crate, docs in found]
    return names if len(names) == count else ["cargo"] * count


def _cases(target: str, section: str) -> list[CaseResult]:
    outputs = dict(_OUTPUT.findall(section))
    cases = []
    # A doctest is named by its line, which any edit above it moves. Its order stays.
    for name, word in sorted(_TEST.findall(section), key=lambda test: _line_of(test[0])):
        status = _STATUS[word]
        if name.endswith(" - compile") and status == "passed":  # marked no_run
            status = "skipped"
        stable = re.sub(r" ?\(line \d+\).*", "", name)
        cases.append(CaseResult(f"{target}::{stable}", status, outputs.get(name, "")))
    return cases


def _line_of(name: str) -> int:
    found = re.search(r"\(line (\d+)\)", name)
    return int(found[1]) if found else 0
