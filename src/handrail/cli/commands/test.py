"""`handrail test`: run *.test.yaml scenarios."""

from argparse import Namespace
from pathlib import Path

from handrail.cli.files import write_file
from handrail.cli.flags import Flags
from handrail.records.failures import HandrailError
from handrail.report.junit import JUnitCase, JUnitProblem, junit
from handrail.report.words import counted, table
from handrail.system.redaction import Redactor
from handrail.system.text import one_line, say
from handrail.testing import faults, runner, scenario
from handrail.testing.routes import untaken
from handrail.testing.runner import Verdict


def flags(add: Flags) -> None:
    add("paths", nargs="*", type=Path, metavar="PATH")
    add("-k", default="", metavar="TEXT", help="only the scenarios whose name holds this")
    add.switch("--all-routes", "fail if a contract has a route that no scenario takes")
    add.switch("--faults", "inject each class of failure, and a crash, at every step")
    add("--junit", type=Path, metavar="FILE", help="write JUnit XML")


def main(args: Namespace) -> int:
    cases: list[JUnitCase] = []
    try:
        verdicts = [_run(each, cases) for each in _read(args.paths or [Path()], args.k)]
        contracts: dict[str, list[Verdict]] = {}
        for verdict in verdicts:
            workflow = verdict.scenario.workflow
            name = workflow.source or verdict.scenario.source.file
            contracts.setdefault(name, []).append(verdict)
        for name, own in contracts.items():
            _report_contract(args, _short(name), own, cases)
    except BaseException as error:  # or CI would read an earlier report, or a part of this one
        cases.append(_case("handrail", "test", 0, str(error) or "interrupted"))
        raise
    finally:
        if args.junit:
            write_file(args.junit, junit("handrail test", cases))
    failed = sum(bool(verdict.problems) for verdict in verdicts)
    print(f"\n{len(verdicts) - failed} passed" + (f", {failed} failed" if failed else ""))
    return int(any(case.problem for case in cases))


def _read(paths: list[Path], wanted: str) -> list[scenario.Scenario]:
    scenarios, errors = [], []
    for file in {f.resolve(): f for path in paths for f in scenario.find(path)}.values():
        try:
            scenarios += scenario.read(file)
        except HandrailError as error:
            errors.append(error)
    for unreadable in errors[:-1]:
        say(Redactor.from_environment().redact(str(unreadable)))
    if errors:
        raise errors[-1]
    if not (scenarios := [each for each in scenarios if wanted in each.name]):
        raise HandrailError(f'no scenario has "{wanted}" in its name')
    return scenarios


def _run(each: scenario.Scenario, cases: list[JUnitCase]) -> Verdict:
    verdict, file = runner.run(each), each.source.file
    why = verdict.explanation() if verdict.problems else None
    if not cases or cases[-1].group != file:
        print(one_line(file))
    print(f"  {'FAIL' if why else 'ok  '}  {one_line(each.name)}", flush=True)
    if why:
        print("".join(f"        {line}\n" for line in why.split("\n")), flush=True)
    cases.append(_case(file, each.name, verdict.seconds, why))
    return verdict


def _report_contract(
    args: Namespace, name: str, own: list[Verdict], cases: list[JUnitCase]
) -> None:
    if not (passed := [verdict for verdict in own if not verdict.problems]):
        return
    total, left = untaken(own[0].scenario.workflow, (verdict.log for verdict in passed))
    lines = [f"{name}: {total - len(left)} of {counted(total, 'route')} taken"]
    text = "\n".join(map(one_line, lines + [f"  not taken, {route}" for route in left]))
    print(f"\n{text}", flush=True)
    if args.all_routes:
        cases.append(_case(name, "every route is taken", 0, text if left else None))
    if args.faults:
        print("\n" + table([["STEP", "FAULT", "ONCE", "EVERY TIME"], *faults.rows(passed)]))


def _case(group: str, name: str, seconds: float, why: str | None) -> JUnitCase:
    problem = JUnitProblem("failure", why.partition("\n")[0], why) if why else None
    return JUnitCase(group, name, seconds, problem)


def _short(name: str) -> str:
    path = Path(name)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else name
