"""cargo nextest, from what it prints. Cargo's shim serves it too."""

import re
from collections import defaultdict
from itertools import chain

from handrail.proof.runners import shims
from handrail.proof.runners.base import CaseResult, RunnerReport, Status, Watch
from handrail.proof.runners.printed import Printed, Quote

_START = re.compile(r" +Starting \d+ tests? across ")
_TEST = re.compile(r" *(?:TRY \d+ )?([A-Z][A-Z +-]*) \[[ \d.s]*\](?: \([^)]*\))? (\S+) (\S.*)$")
_END = re.compile(r" +Summary \[[ \d.s]*\] (\d+/)?\d+ tests? run")
_STATUS: dict[str, Status] = {"PASS": "passed", "LEAK": "passed", "SKIP": "skipped"}
_NO_RESULT = ("START", "SLOW", "RETRY", "DELAY", "SETUP", "SETUP PASS")


def prepare(watch: Watch) -> dict[str, str]:
    variables = {"NEXTEST_STATUS_LEVEL": "skip"}  # which takes in those that pass and fail
    tests = [name.partition("::")[2].partition(" ")[0] for name in watch.only]
    if tests and all(tests):
        shims.tell(watch, "cargo.nextest", sorted(set(tests)))
        variables["NEXTEST_NO_TESTS"] = "pass"
    return variables


def read(watch: Watch, printed: Printed) -> RunnerReport:
    report = RunnerReport(can_narrow=True)
    statuses: dict[str, Status] | None = None
    said: dict[str, Quote] = defaultdict(Quote)
    name = ""
    # It writes to stderr, which the shim joins to stdout.
    for line in chain(printed.lines(rb"Nextest run ID"), printed.stderr.split("\n")):
        if statuses is None:
            statuses = {} if _START.match(line) else None
        elif (test := _TEST.match(line)) and test[1] not in _NO_RESULT:
            name = f"{test[2].replace('::', '/')}::{test[3]}"
            statuses[name] = _STATUS.get(test[1], "failed")  # the last try counts
        elif end := _END.match(line):
            report.cases += [CaseResult(n, s, str(said.pop(n, ""))) for n, s in statuses.items()]
            if end[1]:
                report.incomplete = "nextest stopped at a failure"
            statuses = None
        elif statuses.get(name) == "failed":
            said[name].add(line)
    if statuses is not None:
        report.cut_short = "nextest stopped before it had run every test"
    return report
