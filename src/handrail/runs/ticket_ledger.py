"""Which tickets a run works on. One that git or a stored run has already is not paid for again."""

from collections.abc import Collection, Iterator, Mapping
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from handrail.contract.datatypes.types import ticket_lists
from handrail.contract.model import Workflow
from handrail.contract.problems import suggest
from handrail.contract.tickets.listing import is_named_by_its_words
from handrail.records.failures import HandrailError
from handrail.records.tickets import Skipped, is_ticket
from handrail.report.model.view import LaneView, RunView
from handrail.store.base import Store
from handrail.workspace.git.ticket_commits import TicketCommit, TicketCommits

_Ticket = dict[str, Any]


def sort_out(
    store: Store,
    workflow: Workflow,
    inputs: Mapping[str, Any],
    repo: Path,
    again: Collection[str],
) -> tuple[dict[str, Any], tuple[Skipped, ...]]:
    """The inputs with only the tickets that are to be worked on, and the others."""
    lists = {name: inputs[name] for name in ticket_lists(workflow.inputs) if inputs.get(name)}
    ids = [ticket["id"] for tickets in lists.values() for ticket in tickets]
    for id in set(again).difference(ids):
        raise HandrailError(f'--again: no ticket has the id "{id}"; {suggest(id, ids[:50])}')
    if not lists:
        return dict(inputs), ()
    ledger = _Ledger(store, repo, starting_point(workflow), again)
    open_tickets = {name: ledger.open_among(tickets) for name, tickets in lists.items()}
    return {**inputs, **open_tickets}, tuple(ledger.skipped)


def starting_point(workflow: Workflow) -> str:
    return (workflow.workspace and workflow.workspace.from_) or "HEAD"


def commits_of(ticket: _Ticket, by_hash: Mapping[str, list[TicketCommit]]) -> list[TicketCommit]:
    return [each for each in by_hash.get(ticket["text_hash"], ()) if _is(ticket, each.id)]


def _is(ticket: _Ticket, id: str) -> bool:
    """Given the same text. An id that we made may have needed its hash in another list."""
    return id == ticket["id"] or is_named_by_its_words(ticket)


class _Ledger:
    def __init__(self, store: Store, repo: Path, start: str, again: Collection[str]) -> None:
        self._again, self._commits = again, TicketCommits(repo, start).by_hash()
        self._waiting: dict[str, list[tuple[str, str]]] = {}  # by hash: each id, with its run
        for run, item in _waiting_tickets(store, repo):
            self._waiting.setdefault(item["text_hash"], []).append((item["id"], run))
        self.skipped: list[Skipped] = []

    def open_among(self, tickets: list[_Ticket]) -> list[_Ticket]:
        by_id = {ticket["id"]: ticket for ticket in tickets}
        skipped = {id: why for id, ticket in by_id.items() if (why := self._reason(ticket))}
        needs = {id: ticket["depends_on"] for id, ticket in by_id.items() if id not in skipped}
        for id in TopologicalSorter(needs).static_order():
            for needed in needs.get(id, ()):
                if needed in skipped and skipped[needed].reason in ("waiting", "blocked"):
                    skipped[id] = Skipped(id, "blocked", needed)
        self.skipped += [skipped[id] for id in by_id if id in skipped]

        def without_skipped(ticket: _Ticket) -> _Ticket:
            done = [by_id[id] for id in ticket["depends_on"] if id in skipped]
            branches = filter(None, map(self._unmerged_work, done))
            return ticket | {
                "depends_on": [id for id in ticket["depends_on"] if id not in skipped],
                "stacked_on": list(dict.fromkeys([*ticket["stacked_on"], *branches])),
            }

        return [without_skipped(ticket) for id, ticket in by_id.items() if id not in skipped]

    def _reason(self, ticket: _Ticket) -> Skipped | None:
        id = ticket["id"]
        if ticket["finished"]:
            return Skipped(id, "finished")
        if id in self._again:
            return None
        if commits := commits_of(ticket, self._commits):
            return Skipped(id, "committed", commits[0].branch)
        waiting = self._waiting.get(ticket["text_hash"], ())
        return next((Skipped(id, "waiting", run) for its, run in waiting if _is(ticket, its)), None)

    def _unmerged_work(self, ticket: _Ticket) -> str | None:
        """Its own branch, with whatever was added to that, or else its commit."""
        commits = [] if ticket["finished"] else commits_of(ticket, self._commits)
        if not commits or (newest := commits[0]).merged:
            return None
        return newest.branch if newest.branch.endswith(f"/{newest.id}") else newest.commit


def _waiting_tickets(store: Store, repo: Path) -> Iterator[tuple[str, _Ticket]]:
    for row in store.runs(repo=str(repo)):
        if row.status != "cancelled" and _has_tickets(store.start(row.id)[0].inputs):
            view, applied = RunView.of(store, row.id), store.applied(row.id)
            begun = {
                step.address.lane for step in view.steps.values() if step.status == "succeeded"
            }
            for lane in view.lanes():
                taken = str(lane.address) in applied or not view.steps[lane.step].separate
                if is_ticket(lane.item) and _waits(view, lane, lane.address in begun, taken):
                    yield row.id, lane.item


def _has_tickets(inputs: Mapping[str, Any]) -> bool:
    return any(isinstance(each, list) and any(map(is_ticket, each[:1])) for each in inputs.values())


def _waits(view: RunView, lane: LaneView, begun: bool, taken: bool) -> bool:
    """Its result has yet to be taken, or it will go on with work that was paid for."""
    if lane.status == "succeeded":
        return not taken and lane.tree != lane.base
    if lane.status in ("failed", "cancelled"):
        return False
    is_asking = view.status == "needs_input" and lane.status == "running"
    return begun or is_asking or view.status == "running"
