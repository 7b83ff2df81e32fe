"""What the templates are given, alike for the live pages and the saved one."""

from typing import Any

from handrail.records.settings import Settings
from handrail.report import words
from handrail.report.model.attempts import Attempt
from handrail.report.model.cards import Cards
from handrail.report.model.review import Review
from handrail.report.model.running_work import running_work
from handrail.report.model.step import for_a_person
from handrail.report.model.view import RunView, StepView
from handrail.ui.drawing import Drawing
from handrail.ui.followed import FollowedRun, LaneRow
from handrail.ui.rates import tally


def run_facts(run: FollowedRun, review: Review, lanes: list[LaneRow]) -> dict[str, Any]:
    view = run.view
    return {
        **review_facts(run, review),
        "top": [step for step in review.steps if not step.in_lane],
        "lanes": lanes,
        "drawing": Drawing(view, run.graph),
        "counts": tally(view.start.contract.name, run.attempts),
    }


def review_facts(run: FollowedRun, review: Review) -> dict[str, Any]:
    own = {step.id for step in review.steps}
    running = [work for work in running_work(run.view) if work.step in own or not review.lane]
    return {
        "review": review,
        "running": running,
        "attempts": run.attempts,
        "now": words.now(run.view),
    }


def step_facts(view: RunView, step: StepView, tried: list[Attempt]) -> dict[str, Any]:
    running = [work for work in running_work(view) if work.step == step.id]
    return {"step": for_a_person(view, step, tried), "tries": step.attempts, "running": running}


def audit_cards(settings: Settings, view: RunView) -> Cards:
    """The findings, if the run is an audit."""
    if view.start.source != "audit":
        return Cards()
    from handrail.audit.reports import report_cards

    return report_cards(settings, view)
