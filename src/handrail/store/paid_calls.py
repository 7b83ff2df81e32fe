"""Finding, in earlier logs, the calls that need not be made again."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from handrail.records import events
from handrail.records.address import Address
from handrail.records.effects import Call, CallKey
from handrail.records.inputs import CallFinished, Reuse
from handrail.store.base import Store, StoreError


class PaidCall(NamedTuple):
    run: str
    step: str | None
    key: CallKey
    seq: int  # of its outcome
    surroundings: dict[str, str] | None
    original: tuple[str, str]  # the run that paid, and the effect there. Its copies share this


class PaidCalls:
    """The logs are the index, so there is nothing to keep in step with `gc`. Each is read once."""

    def __init__(self, store: Store, reuse: Reuse, own_run: str) -> None:
        self._store, self._reuse = store, reuse
        self._by_request: dict[str, list[PaidCall]] = defaultdict(list)
        if reuse.run:
            nearest, others = relatives(store, reuse.run)
        else:
            nearest, others = [], [row.id for row in store.runs()]
        for run in dict.fromkeys(nearest + others):
            if run != own_run:
                with suppress(StoreError):  # a newer or damaged log has nothing to offer
                    self._index(run)

    def like(self, call: Call) -> list[PaidCall]:
        """Those with the same request, best first. The caller compares what they could see."""
        key, step = call.key, call.step or ""
        reaches_out = "web" in call.permissions.tools or bool(call.mcp)
        if not key or is_again(self._reuse, step) or (reaches_out and not self._reuse.run):
            return []
        found = [
            each for each in self._by_request.get(key.request, ()) if each.key.repeat == key.repeat
        ]
        # Rivals that were asked the same each keep their own answer.
        return sorted(found, key=lambda each: (each.key.tree != key.tree, each.step != step))

    def outcome(self, paid: PaidCall) -> CallFinished | None:
        """None if its run has been removed meanwhile."""
        for entry in self._store.entries(paid.run, paid.seq - 1, until=paid.seq):
            if isinstance(entry.event, CallFinished):
                return entry.event
        return None

    def _index(self, run: str) -> None:
        keys: dict[str, CallKey] = {}
        found = []
        for entry in self._store.entries(run, types=("call_started", "call_finished")):
            match event := entry.event:
                case events.CallStarted() if event.reuse:
                    keys[event.effect] = event.reuse
                case CallFinished() if event.effect in keys and _is_whole(event):
                    original = event.reused_from or run, event.reused_effect or event.effect
                    key, saw = keys.pop(event.effect), event.surroundings
                    found.append(PaidCall(run, entry.step, key, entry.seq, saw, original))
        for paid in reversed(found):
            self._by_request[paid.key.request].append(paid)


def relatives(store: Store, run: str) -> tuple[list[str], list[str]]:
    """That run and those it came from; and, newest first, all that share its first run.

    Any of them may have got further than the run that was named, as when a person repeats
    the very same `rerun RUN`.
    """
    parents: dict[str, str | None] = {}
    for named in store.runs(id=run):
        for row in store.runs(repo=named.repo):
            with suppress(StoreError):
                reuse = store.start(row.id)[0].reuse
                parents[row.id] = reuse.run if reuse else None

    def ancestry(each: str) -> list[str]:
        line = [each]
        while parent := parents.get(line[-1]):
            line.append(parent)
        return line

    line = ancestry(run)
    family = [each for each in parents if ancestry(each)[-1] == line[-1]]
    return [each for each in line if each in parents], family


def is_again(reuse: Reuse, step: str) -> bool:
    return any(names_step(name, Address.parse(step)) for name in reuse.again)


def names_step(name: str, address: Address) -> bool:
    """`fix`, `each.fix` and `each[a].fix` all name each[a].fix, and whatever is inside it."""
    wanted = Address.parse(name)
    if not wanted.parts or (wanted.aside and wanted.aside != address.aside):
        return False
    for start in range(len(address.parts) - len(wanted.parts) + 1):
        pairs = zip(wanted.parts, address.parts[start:], strict=False)
        if all(mine.step == its.step and mine.key in (None, its.key) for mine, its in pairs):
            return True
    return False


def _is_whole(call: CallFinished) -> bool:
    """A failure of the provider is no answer, and a redacted answer is not what the agent said."""
    has_secret = call.change and any(hit.policy == "no-secret" for hit in call.change.hits)
    is_broken = call.failure and call.failure.class_ in ("tool", "blocked")
    return not (call.secret or has_secret or is_broken)
