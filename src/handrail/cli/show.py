"""`handrail show`: a run, or the attempts at one of its steps."""

import json
import os
from argparse import Namespace
from functools import partial
from pathlib import Path

import msgspec

from handrail.cli.common import opened
from handrail.records.failures import HandrailError
from handrail.report.attempts import attempts_at
from handrail.report.result import result_json
from handrail.report.step import find_step, step_report
from handrail.report.step_text import StepText
from handrail.report.summary import summary
from handrail.report.view import RunView
from handrail.system.text import safe_json, say


def show(args: Namespace) -> int:
    if args.html and args.step:
        raise HandrailError("--html writes the whole run; leave out the step")
    with opened(args) as (_, store):
        view = RunView.of(store, args.run)
        if args.html:
            _write_page(view, args.html)
        if args.step:
            print(_step(view, args.step, as_json=args.json))
        elif args.json or not args.html:
            print(result_json(view) if args.json else summary(view))
    return 0


def _step(view: RunView, address: str, *, as_json: bool) -> str:
    step = find_step(view, address)
    report = step_report(view, step, attempts_at(view.store, view.id, step.id))
    if as_json:
        # A tool's input may hold a lone surrogate, which msgspec cannot encode.
        text = json.dumps(msgspec.to_builtins(report), ensure_ascii=False, separators=(",", ":"))
        return safe_json(view.redactor.redact(text))
    return str(StepText(report, view.redactor)).rstrip("\n")


def _write_page(view: RunView, path: Path) -> None:
    from handrail.ui.page import static_page

    page = static_page(view)
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file:
        if path.is_file():  # one that was there already keeps its mode otherwise
            os.fchmod(file.fileno(), 0o600)
        file.write(page)
    say(f"Wrote {path}")
