"""Making a request of a run, asking its questions, and reporting how it ended."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial

from handrail.api.client import Client
from handrail.cli.run_flags import options_of
from handrail.contract.model import Workflow
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.model.cards import Cards
from handrail.report.model.result import exit_code, result_json
from handrail.report.model.view import RunView
from handrail.report.terminal.colour import painted
from handrail.report.terminal.summary import summary
from handrail.runs import requests
from handrail.runs.driver import Interrupted
from handrail.store.base import Store
from handrail.system.text import say


def go_on(args: Namespace, settings: Settings, store: Store, run: str) -> int:
    """For a command that has created a run itself."""
    client = Client(settings, store, options_of(args))
    return carry_out(args, client, partial(client.drive, run))


def with_warnings(workflow: Workflow) -> Workflow:
    for warning in workflow.warnings:
        say(str(warning))
    return workflow


def carry_out(args: Namespace, client: Client, request: Callable[[], RunView]) -> int:
    """Make the request, ask the run's questions if there is a terminal, and report."""
    try:
        with redirect_stdout(sys.stderr):  # a Python agent may print
            view = request()
    except Interrupted as stop:
        _report(args, client.settings, RunView.of(client.store, stop.run))
        return 130
    if args.detach:  # the log may not show the request yet, so its status would mislead
        print(result_json(view) if args.json else view.id)
        return 0
    at_terminal = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
    try:
        replied = (
            at_terminal and not args.no_input and view.status == "needs_input" and _prompt(view)
        )
    except KeyboardInterrupt:
        _report(args, client.settings, view)
        return 130
    if replied:
        return carry_out(args, client, partial(client.drive, view.id))
    return _report(args, client.settings, view)


def _report(args: Namespace, settings: Settings, view: RunView) -> int:
    applies = getattr(args, "apply", False) and view.status == "succeeded"
    reports = None
    try:
        if (view.start.source or "").partition("@")[0] == "audit":
            from handrail.audit.reports import write_reports

            reports = write_reports(settings, view, partial(_page, settings, view))
    finally:
        print(
            result_json(view) if args.json else painted(summary(view, applied=applies), sys.stdout)
        )
    if reports:
        print(f"\n{reports.text}", file=sys.stderr if args.json else sys.stdout)
    if applies:
        from handrail.cli.applied import applied

        try:
            say(applied(settings, view, repo=args.repo))
        except HandrailError as error:
            error.exit_code = 1  # 2 would say that nothing ran
            raise
    if reports and reports.fails and view.status == "succeeded":
        return 1
    return exit_code(view.status)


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


def _page(settings: Settings, view: RunView, findings: Cards) -> str:
    from handrail.ui.saved import saved_page

    return saved_page(settings, view, findings=findings)
