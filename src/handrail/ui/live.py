"""The live pages. Each public method of `LivePages` gives one, from its query."""

from collections import Counter
from functools import lru_cache

from handrail.report.attempts import attempts
from handrail.report.step import find_step
from handrail.report.view import RunView
from handrail.store.base import RunRow, Store
from handrail.system.redaction import Redactor
from handrail.ui.page import render, run_facts, step_facts
from handrail.ui.watch import Tally, Watch, tally

_PAGE = 100
_WATCHED = 8  # runs kept in memory
_RATED = 200  # the newest runs
_ATTEMPTS = 20

Query = dict[str, str]


class LivePages:
    """For one thread at a time."""

    def __init__(self, store: Store) -> None:
        self._store, self._redactor = store, Redactor.from_environment()
        self._watches = lru_cache(_WATCHED)(lambda run: Watch(RunView(store, run)))
        self._tally = lru_cache(2 * _RATED)(self._count)  # a row changes whenever its log does

    def runs(self, query: Query) -> str:
        page, dead = _number(query, "page"), "dead" in query
        rows = self._store.runs(limit=(page + 1) * _PAGE + 1, dead=dead)[page * _PAGE :]
        listed = [(row, self._store.status(row)) for row in rows[:_PAGE]]
        facts = {"runs": listed, "page": page, "dead": dead, "more": len(rows) > _PAGE}
        return render("runs", None, live=True, redactor=self._redactor, **facts)

    def run(self, query: Query) -> str:
        watch, page = self._watch(query), _number(query, "page")
        view, text, status = watch.view, query.get("q", ""), query.get("status", "")
        top, lanes = watch.steps()
        total, sought = len(lanes), text.casefold()
        if sought:
            lanes = [
                s for s in lanes if sought in f"{s.id} {s.error and s.error.message}".casefold()
            ]
        states = Counter(map(view.status_of, lanes))
        if status:
            lanes = [step for step in lanes if view.status_of(step) == status]
        facts = run_facts(watch, top, lanes[page * _PAGE : (page + 1) * _PAGE])
        facts |= {"total": total, "states": states, "q": text, "status": status, "page": page}
        return render("run", view, more=len(lanes) > (page + 1) * _PAGE, **facts)

    def step(self, query: Query) -> str:
        watch, chosen = self._watch(query), _number(query, "attempt")
        step = find_step(watch.view, query.get("step", ""))
        tried = watch.attempts.get(step.id, [])
        tried = [a for a in tried if a.number == chosen or a.number > step.attempts - _ATTEMPTS]
        return render("step", watch.view, chosen=chosen, **step_facts(watch.view, step, tried))

    def rates(self, query: Query) -> str:
        rows = self._store.runs(limit=_RATED)
        counts: Tally = sum(map(self._tally, rows), Counter())
        return render("rates", None, redactor=self._redactor, counts=counts, runs=len(rows))

    def _watch(self, query: Query) -> Watch:
        watch: Watch = self._watches(self._store.find(query.get("run", "")).id)
        watch.catch_up()
        return watch

    def _count(self, row: RunRow) -> Tally:
        judged = self._store.entries(row.id, types=("call_started", "attempt_finished"))
        return tally(row.contract, attempts(judged).values())


def _number(query: Query, name: str) -> int:
    text = query.get(name, "")[:9]
    return int(text) if text.isdecimal() else 0
