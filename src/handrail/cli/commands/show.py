"""`handrail show`: a run, or the attempts at one of its steps."""

import json
import os
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

import msgspec

from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.model.attempts import attempts_at
from handrail.report.model.result import result_json
from handrail.report.model.review import review_of
from handrail.report.model.step import find_step, for_a_person, step_report
from handrail.report.model.view import LaneView, RunView
from handrail.report.terminal.colour import painted
from handrail.report.terminal.step import StepText
from handrail.report.terminal.summary import lane_summary, summary
from handrail.system.text import safe_json, say


def flags(add: Flags) -> None:
    add.run()
    add("step", nargs="?", metavar="STEP", help="as fix or each[KEY].fix; or a lane")
    add("--html", type=Path, metavar="FILE", help="write one self-contained page")
    add.switch("--markdown", "print a pull request's body, for the run or a lane")
    add.switch("--json", "print one JSON object")
    add.many_machines()


def main(args: Namespace) -> int:
    if args.html and args.step:
        raise HandrailError("--html writes the whole run; leave out the step")
    if args.markdown and args.json:
        raise HandrailError("--markdown cannot stand beside --json")
    with opened(args) as (settings, store):
        view = RunView.of(store, args.run)
        if args.html:
            _write_page(settings, view, args.html)
        if args.markdown:
            print(_markdown(settings, view, args.step))
        elif args.step:
            print(_step(view, args.step, as_json=args.json))
        elif args.json or not args.html:
            print(result_json(view) if args.json else painted(summary(view), sys.stdout))
    return 0


def _markdown(settings: Settings, view: RunView, lane: str | None) -> str:
    from handrail.runs.pull_request_body import pull_request_body

    review = review_of(view, view.find_lane(lane) if lane else None)
    return pull_request_body(settings, review)


def _step(view: RunView, address: str, *, as_json: bool) -> str:
    step = find_step(view, address)
    tried = attempts_at(view.store, view.id, step.id)
    report = (step_report if as_json else for_a_person)(view, step, tried)
    if as_json:
        # A tool's input may hold a lone surrogate, which msgspec cannot encode.
        text = json.dumps(msgspec.to_builtins(report), ensure_ascii=False, separators=(",", ":"))
        return safe_json(view.redactor.redact(text))
    lane = _result_lane(view, address)
    parts = [lane_summary(review_of(view, lane))] if lane else []
    if not lane or step.status == "failed":
        parts.append(str(StepText(report, view.redactor)).rstrip("\n"))
    return painted("\n\n".join(parts), sys.stdout)


def _result_lane(view: RunView, name: str) -> LaneView | None:
    """The ticket or rival with that name, if there is one."""
    named = (lane for lane in view.lanes() if name in (lane.key, str(lane.address)))
    lane = None if name in view.steps else next(named, None)
    return lane if lane and view.steps[lane.step].has_results else None


def _write_page(settings: Settings, view: RunView, path: Path) -> None:
    from handrail.ui.saved import saved_page

    page = saved_page(settings, view)
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file:
        if path.is_file():  # one that was there already keeps its mode otherwise
            os.fchmod(file.fileno(), 0o600)
        file.write(page)
    say(f"Wrote {path}")
