"""Perl's prove and `make test`, whose harness can save the TAP of each file."""

from handrail.proof.runners import tap
from handrail.proof.runners.base import CaseResult, RunnerReport, Watch, files_in
from handrail.proof.runners.printed import Printed
from handrail.system.text import readable


def prepare(watch: Watch) -> dict[str, str]:
    return {"PERL_TEST_HARNESS_DUMP_TAP": str(watch.folder / "tap")}


def read(watch: Watch, printed: Printed) -> RunnerReport:
    report = RunnerReport()
    for name in sorted(files_in(watch.folder / "tap")):
        unit = f"/{name}".removeprefix(str(watch.checkout)).removeprefix("/")
        with (watch.folder / "tap" / name).open("rb") as file:
            stream = tap.Stream(readable(line).rstrip() for line in file)
        report.cases += stream.cases(unit)
        if stream.bailed_out:
            report.incomplete = f"{unit} bailed out"
        if not stream.is_whole:
            report.cases.append(CaseResult(unit, "unloaded", printed.stderr))
    return report
