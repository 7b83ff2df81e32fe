"""go test, from what it prints under -v. A -json among its flags would also change `go list`.

Our flags go in a copy of Go's env file. The variable GOFLAGS would replace that file's, and would
reach a Makefile's `GOFLAGS ?=` and `go build $(GOFLAGS)`.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail.proof.runners import shims
from handrail.proof.runners.base import CaseResult, RunnerReport, Status, Watch
from handrail.proof.runners.printed import Printed, Quote
from handrail.system.text import decode, encode

_STATUS: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_PACKAGE_OR_TEST = re.compile(r"[^\s:]+(?:$|::((?:Test|Example|Fuzz)\w*)(?:/|$))")
_TURN = re.compile(r"=== (RUN|CONT|NAME) +(\S+)$")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_PACKAGE = re.compile(r"(ok  |FAIL)\t(\S+)(?:\t[\d.]+s|\t\(cached\)| \[(?:build|setup) failed\])")


def prepare(watch: Watch) -> dict[str, str]:
    flags = ["-v", "-count=1"]
    tops = [found[1] for name in watch.only if (found := _PACKAGE_OR_TEST.match(name))]
    if tops and all(tops):
        flags.append(f"-run=^({'|'.join(sorted(set(tops)))})$")
    shims.tell(watch, "go.flags", flags)
    shims.tell(watch, "go.packages", sorted({n.partition("::")[0] for n in watch.only}))

    settings = _settings(watch)
    theirs = re.findall(r"(?m)^GOFLAGS=(.*)", settings)[-1:]
    ours = " ".join([*flags, *theirs, "-failfast=false"])
    (watch.folder / "go.env").write_bytes(encode(f"{settings}\nGOFLAGS={ours}\n"))
    return {"GOENV": str(watch.folder / "go.env")} | shims.install(watch, "go.sh", "go")


def _settings(watch: Watch) -> str:
    """The user's env file, from where Go would look for it."""
    home = watch.env.get("HOME", "")
    config = watch.env.get("XDG_CONFIG_HOME") or f"{home}/.config"
    if sys.platform == "darwin":
        config = f"{home}/Library/Application Support"
    with suppress(OSError):  # as when GOENV is "off"
        return decode(
            Path(watch.checkout, watch.env.get("GOENV") or f"{config}/go/env").read_bytes()
        )
    return ""


class _Package:
    """What has been printed of one. It is named only after its tests."""

    def __init__(self) -> None:
        self.statuses: dict[str, Status | None] = {}  # None until it is seen to end
        self.said: dict[str, Quote] = defaultdict(Quote)
        self.speaker = ""
        self.panicked = False

    def add(self, line: str) -> None:
        if turn := _TURN.search(line):
            self.speaker = turn[2]
            self.statuses.setdefault(self.speaker, None)
        elif (result := _RESULT.search(line)) and result[2] in self.statuses:
            self.speaker = result[2]
            if self.statuses[self.speaker] != "failed":  # under -count, one failure is enough
                self.statuses[self.speaker] = _STATUS[result[1]]
            if self.statuses[self.speaker] != "failed":
                self.said.pop(self.speaker, None)
        else:
            self.said[self.speaker].add(line)
            self.panicked |= line.startswith("panic: ") and "[recovered" in line


def read(watch: Watch, printed: Printed) -> RunnerReport:
    report = RunnerReport(can_narrow=True)
    packages: dict[str, _Package] = defaultdict(_Package)
    for source, line in _lines(printed):
        if not (end := _PACKAGE.match(line)):
            packages[source].add(line)
            continue
        package, name = packages.pop(source, _Package()), end[2]
        cases = [
            CaseResult(f"{name}::{test}", status or "failed", str(package.said.get(test, "")))
            for test, status in package.statuses.items()
        ]
        if end[1] == "FAIL" and not any(case.status == "failed" for case in cases):
            said = f"{package.said[package.speaker]}\n{printed.stderr}"
            cases.append(CaseResult(name, "unloaded", said))
        elif end[1] == "FAIL" and (package.panicked or None in package.statuses.values()):
            report.incomplete = f"a test ended the process, so later tests of {name} did not run"
        report.cases += cases
    return report


def _lines(printed: Printed) -> Iterator[tuple[str, str]]:
    """Under the command's own -json, packages print at once, so each line comes with its own."""
    for line in printed.lines(rb"ok  (?:\t|\\t)|FAIL(?:\t|\\t)"):
        source = ""
        if line.startswith('{"Time":'):
            with suppress(ValueError):
                event = json.loads(line)
                source, line = str(event.get("Package")), str(event.get("Output", ""))
                if not line:
                    continue
        yield source, line.removesuffix("\n")
