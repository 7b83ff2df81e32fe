"""`test`, `record` and `replay`."""

from argparse import Namespace
from pathlib import Path

import msgspec

from handrail.cli.common import opened
from handrail.records.failures import HandrailError
from handrail.report.model.view import RunView
from handrail.report.words import counted, table
from handrail.system.redaction import Redactor
from handrail.system.text import one_line, printable, say
from handrail.testing import faults, scenario
from handrail.testing import runner
from handrail.testing.against import against
from handrail.testing.junit import Case, junit
from handrail.testing.replay import replay as replay_log
from handrail.testing.routes import untaken
from handrail.testing.runner import Verdict
from handrail.testing.scenario_text import scenario_text
from handrail.testing.script_from_log import Recording


def test(args: Namespace) -> int:
    cases: list[Case] = []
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
        cases.append(Case("handrail", "test", 0, str(error) or "interrupted"))
        raise
    finally:
        if args.junit:
            _write(args.junit, junit(cases))
    failed = sum(bool(verdict.problems) for verdict in verdicts)
    print(f"\n{len(verdicts) - failed} passed" + (f", {failed} failed" if failed else ""))
    return int(any(case.failure for case in cases))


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


def _run(each: scenario.Scenario, cases: list[Case]) -> Verdict:
    verdict, file = runner.run(each), each.source.file
    why = verdict.explanation() if verdict.problems else None
    if not cases or cases[-1].file != file:
        print(one_line(file))
    print(f"  {'FAIL' if why else 'ok  '}  {one_line(each.name)}", flush=True)
    if why:
        print("".join(f"        {line}\n" for line in why.split("\n")), flush=True)
    cases.append(Case(file, each.name, verdict.seconds, why))
    return verdict


def _report_contract(args: Namespace, name: str, own: list[Verdict], cases: list[Case]) -> None:
    if not (passed := [verdict for verdict in own if not verdict.problems]):
        return
    total, left = untaken(own[0].scenario.workflow, (verdict.log for verdict in passed))
    lines = [f"{name}: {total - len(left)} of {counted(total, 'route')} taken"]
    text = "\n".join(map(one_line, lines + [f"  not taken, {route}" for route in left]))
    print(f"\n{text}", flush=True)
    if args.all_routes:
        cases.append(Case(name, "every route is taken", 0, text if left else None))
    if args.faults:
        print("\n" + table([["STEP", "FAULT", "ONCE", "EVERY TIME"], *faults.rows(passed)]))


def record(args: Namespace) -> int:
    with opened(args) as (settings, store):
        recording = Recording(settings, RunView.of(store, args.run))
        text = scenario_text(recording, (args.out.parent if args.out else Path()).resolve())
    if not args.out:
        print(text, end="")
    elif args.out.exists():
        raise HandrailError(f"{args.out} exists already; remove it, or name another file")
    else:
        _write(args.out, text)
        say(f"Wrote {args.out}. Read it before you commit it, and run: handrail test {args.out}")
    return 0


def replay(args: Namespace) -> int:
    with opened(args) as (settings, store):
        if args.against:
            return _against(Recording(settings, RunView.of(store, args.run)), args.against)
        run = store.find(args.run).id
        if not (difference := replay_log(store, run)):
            print(f"Run {run} replays: all {store.last_seq(run):,} entries are the same.")
            return 0
        redact = RunView(store, run).redactor.redact
    if not (difference.logged or difference.replayed):
        print(f"The log of run {run} has lost its end: entry {difference.seq} is missing.")
        return 1
    print(f"Run {run} differs at entry {difference.seq}.")
    for label, entry in (("logged:  ", difference.logged), ("replayed:", difference.replayed)):
        print(f"  {label} {printable(redact(msgspec.json.encode(entry).decode()))}")
    return 1


def _against(recording: Recording, contract: str) -> int:
    view = recording.view
    divergence, stopped, status = against(recording, scenario.load(contract, view.start.agent))
    lines = [f"Run {view.id} under {contract}:"]
    if divergence:
        lines += ["It first diverges here:", f"  recorded: {divergence.recorded}"]
        lines.append(f"  now:      {divergence.now}")
    if stopped:
        lines.append(f"It cannot go on: {stopped}.")
    elif divergence or status != view.status:
        lines.append(f"Its status would be {status}, where it was {view.status}.")
    same = len(lines) == 1
    for line in [*lines, "Every transition is the same."] if same else lines:
        print(one_line(view.redactor.redact(line)))
    return 0 if same else 1


def _short(name: str) -> str:
    path = Path(name)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else name


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
