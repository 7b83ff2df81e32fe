"""A whole run on one page that needs nothing else."""

from functools import partial

from markupsafe import Markup

from handrail.records import limits
from handrail.records.settings import Settings
from handrail.report.model.cards import Cards
from handrail.report.model.review import review_of, reviews_in
from handrail.report.model.view import RunView, StepView
from handrail.ui.change import change_of
from handrail.ui.facts import audit_cards, review_facts, run_facts, step_facts
from handrail.ui.followed import FollowedRun
from handrail.ui.page import render

_LANES = 1_000
_FEW_LANES = 50
_REVIEWED_LANES = 100
_LANES_ROOM = limits.MIB  # of patch, shared by the lanes' own changes
_STEPS_BYTES = 4 * limits.MIB
_ATTEMPTS = 5


def saved_page(settings: Settings, view: RunView, *, findings: Cards | None = None) -> str:
    """`findings` stand in place of an audit's own cards."""
    run, review = FollowedRun(view), review_of(view)
    lanes = run.lanes(review.steps)
    top = [step for step in review.steps if not step.in_lane]
    top.sort(key=lambda step: step.status == "succeeded")
    in_lanes = [step for lane in lanes[:_LANES] for step in lane.steps]
    sections, full = _step_sections(run, [*top, *in_lanes], crowded=len(lanes) > _FEW_LANES)

    results = [each for s in review.steps if s.has_results for each in reviews_in(view, s)]
    results = sorted(results, key=lambda each: each.status == "succeeded")[:_REVIEWED_LANES]
    lanes_change = partial(change_of, settings, room=_LANES_ROOM // max(1, len(results)))
    present = {*sections, *(each.address for each in results)}
    lane_sections = [
        render(
            "lane",
            view,
            live=False,
            present=present,
            change_of=lanes_change,
            **review_facts(run, each),
        )
        for each in results
    ]
    return render(
        "run",
        view,
        live=False,
        present=present,
        sections=[*map(Markup, lane_sections), *sections.values()],
        total=len(lanes),
        full=full,
        change_of=lambda each: lanes_change(each) if each.lane else change_of(settings, each),
        findings=findings or audit_cards(settings, view),
        **run_facts(run, review, lanes[:_LANES]),
    )


def _step_sections(
    run: FollowedRun, steps: list[StepView], *, crowded: bool
) -> tuple[dict[str, Markup], bool]:
    """In the order given, while there is room; and whether the room ran out."""
    sections: dict[str, Markup] = {}
    room = _STEPS_BYTES
    for step in steps:
        # Of many lanes, one that passed at once is given by its output alone.
        plain = crowded and step.in_lane and (step.status, step.attempts) == ("succeeded", 1)
        tried = [] if plain else run.attempts.get(step.id, [])[-_ATTEMPTS:]
        if tried or step.error or step.output:
            section = render("step", run.view, live=False, **step_facts(run.view, step, tried))
            if (room := room - len(section.encode())) < 0:
                return sections, True
            sections[step.id] = Markup(section)
    return sections, False
