"""Which concerns are still open, so that the list of what needs a person shrinks."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import takewhile

from handrail.records.address import Address
from handrail.records.events import LanesPlanned
from handrail.records.tickets import is_ticket
from handrail.report.model.attention import Concern
from handrail.report.model.view import only_judges
from handrail.store.base import RunRow, Store, StoreError
from handrail.store.dismissals import why_dismissed

_Tickets = dict[str, str]  # the title, by the lane's address


def needing_attention(
    store: Store, rows: Iterable[RunRow], read: Callable[[RunRow], list[Concern]]
) -> Iterator[tuple[RunRow, list[Concern]]]:
    """A run that ended well is not read for concerns."""
    tickets_in = cache(partial(_tickets_in, store))
    for row in rows:
        if row.status in ("succeeded", "cancelled") and not row.dead:
            continue
        is_closed = _is_closed(store, row)
        found = [each for each in read(row) if _always_stays(each) or not is_closed]
        done = {*store.applied(row.id), *_tried_again(store, row, tickets_in)} if found else set()
        if found := [each for each in found if _always_stays(each) or _is_open(each, done)]:
            yield row, found


def _is_closed(store: Store, row: RunRow) -> bool:
    with suppress(StoreError):  # the run is listed as unreadable
        if only_judges(store.start(row.id)[0]):
            return True
    return row.status == "cancelled" or bool(why_dismissed(store, row))


def _always_stays(concern: Concern) -> bool:
    """A question stays until it has a reply, and a failed compensation until it has run."""
    is_a_debt = Address.parse(concern.step or "").aside == "compensate"
    return is_a_debt or concern.kind in ("doubts", "asks", "expired")


def _is_open(concern: Concern, done: set[str]) -> bool:
    is_done = concern.kind == "failed" and (concern.lane or "") in done
    return not (is_done or concern.kind == "rejected")


def _tried_again(store: Store, row: RunRow, tickets_in: Callable[[str], _Tickets]) -> Iterator[str]:
    """The lanes whose tickets a later run has taken on."""
    if own := tickets_in(row.id):
        alike = store.runs(repo=row.repo, contract=row.contract)
        for later in takewhile(lambda each: each.id != row.id, alike):
            yield from (lane for lane, _ in own.items() & tickets_in(later.id).items())


def _tickets_in(store: Store, run: str) -> _Tickets:
    found = {}
    with suppress(StoreError):
        for entry in store.entries(run, types=("lanes_planned",)):
            plan = entry.event
            assert isinstance(plan, LanesPlanned)
            for key, item in zip(plan.keys, plan.items, strict=True):
                if is_ticket(item):
                    lane = Address.parse(entry.step or "").in_lane(key)
                    found[str(lane)] = item["task"].partition("\n")[0]
    return found
