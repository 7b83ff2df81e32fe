"""go test, from what it prints under -v. A -json in GOFLAGS would also change `go list`."""

import json
import re
from collections import defaultdict
from contextlib import suppress

from handrail.proof.runners.base import CaseResult, Printed, RunnerReport, Status, Watch, extended

_STATUS: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_TURN = re.compile(r"=== (RUN|CONT|NAME) +(\S+)$")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_PACKAGE = re.compile(r"(ok  |FAIL)\t(\S+)(?:\t[\d.]+s|\t\(cached\)| \[(?:build|setup) failed\])")


def prepare(watch: Watch) -> dict[str, str]:
    flags = "-v -count=1"
    tops = {re.search(r"::((?:Test|Example|Fuzz)\w*)(?:/|$)", name) for name in watch.only}
    if names := sorted({top[1] for top in tops if top}):
        flags += f" -run=^({'|'.join(names)})$"
    return extended(watch, "GOFLAGS", flags)


def read(watch: Watch, printed: Printed) -> RunnerReport:
    report = RunnerReport(can_narrow=True)
    statuses: dict[str, Status] = {}
    said: dict[str, list[str]] = defaultdict(list)
    speaker = ""
    for line in _lines(printed.stdout):
        if turn := _TURN.search(line):
            speaker = turn[2]
            statuses.setdefault(speaker, "failed")  # until it is seen to end
        elif (result := _RESULT.search(line)) and result[2] in statuses:
            speaker = result[2]
            statuses[speaker] = _STATUS[result[1]]
        elif package := _PACKAGE.match(line):  # a package is named only after its tests
            for test, status in statuses.items():
                output = "\n".join(said[test])
                report.cases.append(CaseResult(f"{package[2]}::{test}", status, output))
            if package[1] == "FAIL" and "failed" not in statuses.values():
                output = "\n".join([*said[speaker], printed.stderr])
                report.cases.append(CaseResult(package[2], "unloaded", output))
            statuses, said, speaker = {}, defaultdict(list), ""
        else:
            said[speaker].append(line)
    return report


def _lines(stdout: str) -> list[str]:
    """Under the command's own -json, the same text, with each package's put together."""
    packages: dict[str, list[str]] = defaultdict(list)
    for line in stdout.split("\n"):
        if line.startswith('{"Time":'):
            with suppress(ValueError):
                event = json.loads(line)
                packages[str(event.get("Package"))].append(str(event.get("Output", "")))
    return ("".join(map("".join, packages.values())) if packages else stdout).split("\n")
