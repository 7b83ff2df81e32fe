"""The commands that take a run further: run, resume, answer, retry and cancel."""

import math
import sys
from argparse import Namespace
from contextlib import redirect_stdout

from handrail import api
from handrail.cli.common import opened
from handrail.contract.building.values import seconds
from handrail.contract.reading.run_inputs import read_inputs
from handrail.engines.options import Options
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.result import exit_code, result_json
from handrail.report.summary import summary
from handrail.report.view import RunView
from handrail.runs import requests
from handrail.runs.driving import Interrupted, drive
from handrail.store.base import Store
from handrail.system.text import say


def run(args: Namespace) -> int:
    workflow = api.load(args.workflow, agent=args.agent)
    for warning in workflow.warnings:
        say(str(warning))
    if args.apply and args.detach:
        raise HandrailError("--apply cannot stand beside --detach")
    inputs = read_inputs(workflow, args.inputs, args.input)
    passed = {
        n: getattr(args, n) for n in ("repo", "key", "wait", "detach", "store", "engine", "remote")
    }
    interrupted = False
    try:
        with redirect_stdout(sys.stderr):  # a Python agent may print
            id = api.run(workflow, inputs, progress=True, **passed).run
    except Interrupted as stop:
        id, interrupted = stop.run, True
    with opened(args) as (settings, store):
        return _conclude(args, settings, RunView.of(store, id), interrupted=interrupted)


def resume(args: Namespace) -> int:
    with opened(args) as (settings, store):
        row = store.find(args.run)
        requests.resume(store, row, _budget(args.budget))
        return go_on(args, settings, store, row.id)


def retry(args: Namespace) -> int:
    with opened(args) as (settings, store):
        row = store.find(args.run)
        requests.retry(store, row, _budget(args.budget))
        return go_on(args, settings, store, row.id)


def answer(args: Namespace) -> int:
    with opened(args) as (settings, store):
        view = RunView.of(store, args.run)
        if not requests.answer(view, args.value, args.step):
            say("That reply was given already.")
        return go_on(args, settings, store, view.id)


def cancel(args: Namespace) -> int:
    with opened(args) as (settings, store):
        row = store.find(args.run)
        requests.cancel(store, row)
        return go_on(args, settings, store, row.id)


def go_on(args: Namespace, settings: Settings, store: Store, run: str) -> int:
    """Drive the run, ask its questions if there is a terminal, and report."""
    try:
        with redirect_stdout(sys.stderr):
            view = drive(settings, store, run, Options(args.wait, args.detach), progress=True)
    except Interrupted:
        return _conclude(args, settings, RunView.of(store, run), interrupted=True)
    return _conclude(args, settings, view)


def _conclude(
    args: Namespace, settings: Settings, view: RunView, *, interrupted: bool = False
) -> int:
    if args.detach:  # the log may not show the request yet, so its status would mislead
        print(result_json(view) if args.json else view.id)
        return 0
    at_terminal = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
    may_ask = at_terminal and not (interrupted or args.no_input)
    try:
        replied = may_ask and view.status == "needs_input" and _prompt(view)
    except KeyboardInterrupt:
        replied, interrupted = False, True
    if replied:
        return go_on(args, settings, view.store, view.id)
    applies = getattr(args, "apply", False) and view.status == "succeeded"
    reports = None
    try:
        if view.start.source == "audit":
            from handrail.audit.reports import write_reports

            reports = write_reports(settings, view)
    finally:
        print(result_json(view) if args.json else summary(view, applied=applies))
    if reports:
        print(f"\n{reports}", file=sys.stderr if args.json else sys.stdout)
    if applies:
        from handrail.cli.take import applied

        try:
            say(applied(settings, view, repo=args.repo))
        except HandrailError as error:
            error.exit_code = 1  # 2 would say that nothing ran
            raise
    return 130 if interrupted else exit_code(view.status)


def _prompt(view: RunView) -> bool:
    """False if the person would rather reply later."""
    step, asked = next(iter(view.questions.values()))
    choices = f" [{' / '.join(asked.options)}]" if asked.options else ""
    say(view.redactor.redact(f"\n{step} asks: {asked.question}{choices}"))
    while True:
        print("reply (empty to leave it waiting)> ", end="", file=sys.stderr, flush=True)
        if not (text := sys.stdin.readline().strip()):
            return False
        if asked.id not in RunView.of(view.store, view.id).questions:
            say("The question was closed meanwhile, so this reply is not used.")
            return True
        try:
            requests.answer(view, text, step)
            return True
        except HandrailError as error:
            say(str(error))


def _budget(pairs: list[str]) -> dict[str, float | None]:
    budget: dict[str, float | None] = {}
    for pair in (part for each in pairs for part in each.split(",")):
        name, _, text = pair.partition("=")
        try:
            read = {"calls": int, "tokens": int, "usd": float, "time": seconds}[name]
            limit = budget[name] = None if text == "none" else read(text)  # type: ignore[operator]
            if limit is not None and not 0 <= float(limit) < math.inf:
                raise ValueError
        except (KeyError, ValueError, OverflowError):
            hint = "it takes calls=40, tokens=900000, usd=5, time=2h, or NAME=none"
            raise HandrailError(f'--budget "{pair}": {hint}') from None
    return budget
