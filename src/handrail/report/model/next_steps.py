"""The commands that a person would run next, ready to copy."""

import shlex
import time

from handrail.records.events import QuestionAsked
from handrail.report.model.step import step_of
from handrail.report.model.view import LaneView, RunView, only_judges
from handrail.store.dismissals import why_dismissed

_MOST_QUESTIONS, _MOST_OPTIONS, _OPTION_CHARS = 3, 10, 200
_PLACEHOLDER = "<reply>"  # a shell refuses it, so it cannot be sent by mistake


def command(view: RunView, verb: str, *words: str) -> str:
    return shlex.join(["handrail", verb, view.id, *words])


def has_changes(view: RunView) -> bool:
    return view.start.snapshot is not None and view.tree not in (None, view.start.snapshot.tree)


def dismissal(view: RunView) -> str | None:
    """Why a run that did not end well needs nobody."""
    is_fine = view.status == "succeeded" and not view.dead_letters
    return None if is_fine else why_dismissed(view.store, view.store.find(view.id))


def has_expired(asked: QuestionAsked) -> bool:
    """The log says so only once the run is next driven."""
    return asked.expires is not None and asked.expires <= time.time()


def next_commands(view: RunView) -> list[str]:
    status, applied = view.status, view.store.applied(view.id)
    # The first to fail, and the one that ended the run: a lane's failure may have been tolerated.
    causes = [id for id, dead in view.dead_letters.items() if dead.failure == view.announced.error]
    steps = dict.fromkeys(map(step_of, [*view.dead_letters][:1] + causes[-1:]))
    looks = [command(view, "show", step) for step in steps]
    retry = [] if dismissal(view) or only_judges(view.start) else [command(view, "retry")]
    apart = (lane for s in view.steps.values() if s.separate for lane in (s.lanes or {}).values())
    ready = any(_is_ready(view, lane) and str(lane.address) not in applied for lane in apart)
    branches = [command(view, "apply", "--branches", "handrail")] if ready else []
    diff = [command(view, "diff")] if has_changes(view) else []
    may_apply = has_changes(view) and "" not in applied and not only_judges(view.start)
    if status == "succeeded":
        takes = [*diff, command(view, "apply")] if may_apply else diff
        return takes + branches + ([*looks, *retry] if looks else [])
    if status in ("failed", "cancelled"):
        partial = [command(view, "apply", "--partial")] if may_apply else []
        return [*looks, *retry, *partial, *branches]
    if view.questions and status in ("needs_input", "running"):  # other lanes may go on
        replies = [
            each
            for step, asked in list(view.questions.values())[:_MOST_QUESTIONS]
            for each in (*_doubted_diff(view, step, asked), *answers(view, step, asked))
        ]
        return list(dict.fromkeys([*replies, *looks, *branches]))
    return [command(view, "watch") if status == "running" else resumption(view), *branches]


def answers(view: RunView, step: str, asked: QuestionAsked) -> list[str]:
    if has_expired(asked):  # a reply would not be used; going on takes the contract's way out
        return [command(view, "resume")]
    # Each names its step, so that sending it twice cannot answer the next question unseen.
    which, asker = ["--step", step], view.steps[step]
    if (asker.calls or asker.reused_from) and not asked.doubts:
        which += ["--attempt", str(asker.attempts)]
    options = [each for each in asked.options if _can_be_pasted(view, each)][:_MOST_OPTIONS]
    commands = [command(view, "answer", option, *which) for option in options]
    if not options or options != asked.options:
        commands.append(f"{command(view, 'answer', *which)} {_PLACEHOLDER}")
    return commands


def resumption(view: RunView) -> str:
    error = view.announced.error
    if error and error.kind == "budget_error" and error.hint:
        return error.hint.partition(": ")[2]
    return command(view, "resume", *(["--wait"] if error and error.retry_at else []))


def _can_be_pasted(view: RunView, option: str) -> bool:
    is_shown_as_it_is = option.isprintable() and view.redactor.redact(option) == option
    return is_shown_as_it_is and 0 < len(option) <= _OPTION_CHARS and not option.startswith("-")


def _doubted_diff(view: RunView, step: str, asked: QuestionAsked) -> list[str]:
    """What to read before accepting doubts."""
    lane = view.steps[step].address.lane
    if not asked.doubts:
        return []
    return [command(view, "diff", *(["--lane", str(lane)] if lane.parts else []))]


def _is_ready(view: RunView, lane: LaneView) -> bool:
    return view.steps[lane.step].separate and lane.status == "succeeded" and lane.tree != lane.base
