"""The live pages. Each public method of `LivePages` gives one, from its query."""

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from handrail.records.settings import Settings
from handrail.report.model.attempts import attempts
from handrail.report.model.attention import Concern, concerns, concerns_of
from handrail.report.model.open_concerns import needing_attention
from handrail.report.model.review import Review, review_of
from handrail.report.model.run_list import runs_with
from handrail.report.model.step import find_step
from handrail.report.model.tasks import title_of
from handrail.report.model.view import RunView, StepView
from handrail.store.base import RunRow, Store, StoreError
from handrail.system.redaction import Redactor
from handrail.ui.change import ShownChange, change_of
from handrail.ui.facts import audit_cards, review_facts, run_facts, step_facts
from handrail.ui.followed import FollowedRun, LaneRow
from handrail.ui.page import render
from handrail.ui.rates import TALLIED, Tally, tally

_PAGE = 100
_FOLLOWED = 8  # runs kept in memory
_CHANGES = 16  # likewise
_TROUBLED = 50  # runs on the first page that need a person
_RATED = 200  # the newest runs
_ATTEMPTS = 20

Query = dict[str, str]


class LivePages:
    """For one thread at a time."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._redactor = Redactor.from_environment()
        self._followed = lru_cache(_FOLLOWED)(lambda run: FollowedRun(RunView(store, run)))
        self._title = lru_cache(2 * _PAGE)(self._read_title)
        self._changes: dict[Hashable, ShownChange] = {}
        # These go by a run's row, which changes whenever its log does.
        self._tally = lru_cache(2 * _RATED)(self._count)
        self._ended_concerns = lru_cache(2 * _TROUBLED)(self._read_concerns)

    def runs(self, query: Query) -> str:
        page, dead, status = _number(query, "page"), "dead" in query, query.get("status", "")
        limit = (page + 1) * _PAGE + 1
        listed = runs_with(self._store, statuses=[status] if status else [], dead=dead, limit=limit)
        first = not (page or dead or status)
        troubled = needing_attention(
            self._store, self._store.runs() if first else [], self._concerns
        )
        return render(
            "runs",
            None,
            redactor=self._redactor,
            troubled=list(islice(troubled, _TROUBLED + 1)) if first else None,
            title_of=self._title,
            most_troubled=_TROUBLED,
            runs=listed[page * _PAGE :][:_PAGE],
            page=page,
            dead=dead,
            status=status,
            more=len(listed) == limit,
        )

    def run(self, query: Query) -> str:
        run, page = self._follow(query.get("run", "")), _number(query, "page")
        text, node, status = (query.get(name, "") for name in ("q", "node", "status"))
        review = review_of(run.view)
        every = run.lanes(review.steps)
        lanes = _matching(every, text.casefold(), node) if text or node else every
        states = Counter(lane.status for lane in lanes)
        lanes = [lane for lane in lanes if status in ("", lane.status)]
        return render(
            "run",
            run.view,
            change_of=self._change,
            findings=audit_cards(self._settings, run.view),
            total=len(every),
            states=states,
            q=text,
            node=node,
            status=status,
            page=page,
            more=len(lanes) > (page + 1) * _PAGE,
            **run_facts(run, review, lanes[page * _PAGE :][:_PAGE]),
        )

    def lane(self, query: Query) -> str:
        run = self._follow(query.get("run", ""))
        review = review_of(run.view, run.view.find_lane(query.get("lane", "")))
        return render("lane", run.view, change_of=self._change, **review_facts(run, review))

    def step(self, query: Query) -> str:
        run, chosen = self._follow(query.get("run", "")), _number(query, "attempt")
        step = find_step(run.view, query.get("step", ""))
        tried = run.attempts.get(step.id, [])
        tried = [a for a in tried if a.number == chosen or a.number > step.attempts - _ATTEMPTS]
        return render("step", run.view, chosen=chosen, **step_facts(run.view, step, tried))

    def rates(self, query: Query) -> str:
        rows = self._store.runs(limit=_RATED)
        counts: Tally = sum(map(self._tally, rows), Counter())
        return render("rates", None, redactor=self._redactor, counts=counts, runs=len(rows))

    def _follow(self, name: str) -> FollowedRun:
        run: FollowedRun = self._followed(self._store.find(name).id)
        run.catch_up()
        return run

    def _change(self, review: Review) -> ShownChange:
        """A page is fetched every few seconds, and its trees seldom change."""
        key = (review.view.id, review.trees, review.doubts, review.marks)
        change = self._changes.pop(key, None) or change_of(self._settings, review)
        if not change.problem:
            self._changes[key] = change
        if len(self._changes) > _CHANGES:
            del self._changes[next(iter(self._changes))]
        return change

    def _concerns(self, row: RunRow) -> list[Concern]:
        """A process dies, and a question expires, with no word in the log."""
        if row.status == "running":
            return concerns(self._follow(row.id).view)
        return (
            self._read_concerns(row) if row.status == "needs_input" else self._ended_concerns(row)
        )

    def _read_concerns(self, row: RunRow) -> list[Concern]:
        return concerns_of(self._store, row)

    def _read_title(self, run: str) -> str | None:
        with suppress(StoreError):  # the run is listed as unreadable
            return title_of(RunView(self._store, run))
        return None

    def _count(self, row: RunRow) -> Tally:
        return tally(row.contract, attempts(self._store.entries(row.id, types=TALLIED)))


def _matching(lanes: list[LaneRow], text: str, node: str) -> list[LaneRow]:
    """With only the steps that match. A lane that has not started can match by its name alone."""
    found = []
    for lane in lanes:
        steps = [s for s in lane.steps if node in ("", s.node) and text in _words_of(s).casefold()]
        if steps or (not lane.steps and not node and text in lane.id.casefold()):
            found.append(replace(lane, steps=steps))
    return found


def _words_of(step: StepView) -> str:
    error = step.error
    said = (error.message, error.hint, error.detail) if error else ()
    return "\n".join(filter(None, (step.id, *said)))


def _number(query: Query, name: str) -> int:
    text = query.get(name, "")[:9]
    return int(text) if text.isdecimal() else 0
