"""Finding, in earlier logs, the calls and `once` commands that need not be made again."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from handrail.records import events, inputs
from handrail.records.address import Address
from handrail.records.effects import Call, CallKey
from handrail.records.inputs import CallFinished, CommandFinished, Reuse
from handrail.store.base import Store, StoreError

_ONCE_ENTRIES = ("command_started", "command_finished", "compensated")


class PaidCall(NamedTuple):
    run: str
    step: str | None
    key: CallKey
    seq: int  # of its outcome


class PaidCalls:
    """The logs are the index, so there is nothing to keep in step with `gc`. Each is read once."""

    def __init__(self, store: Store, reuse: Reuse, own_run: str | None) -> None:
        self._store, self._reuse = store, reuse
        self._by_request: dict[str, list[PaidCall]] = defaultdict(list)
        self._runs = list(self._reruns()) if reuse.run else [row.id for row in store.runs()]
        for run in self._runs:
            if run != own_run:
                with suppress(StoreError):  # a newer or damaged log has nothing to offer
                    self._index(run)

    def like(self, call: Call) -> list[PaidCall]:
        """Those with the same request, best first. The caller compares their files."""
        key, step = call.key, call.step or ""
        reaches_out = "web" in call.permissions.tools or bool(call.mcp)
        if not key or self._is_again(step) or (reaches_out and not self._reuse.run):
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

    def once(self, step: str, visit: str | None) -> tuple[str, CommandFinished] | None:
        """The run in which this visit's `once` command succeeded and was not undone, and how."""
        if not self._reuse.run or self._is_again(step):
            return None
        for run in self._runs:
            started, done, is_undone = None, None, False
            for entry in self._store.entries(run, step=step, types=_ONCE_ENTRIES):
                match event := entry.event:
                    case events.CommandStarted(purpose="step") if event.visit in (visit, None):
                        started = event.effect
                    case CommandFinished(exit_code=0, failure=None) if event.effect == started:
                        done, is_undone = event, False
                    case events.Compensated(failure=None):
                        is_undone = True
            # A run that only reused the command could not undo it: the one that ran it decides.
            if done and not (is_undone and done.reused):
                return None if is_undone else (run, done)
        return None

    def _reruns(self) -> Iterator[str]:
        """A rerun may have ended before it reached a step that the run before it had paid for."""
        run = self._reuse.run
        while run and self._store.runs(id=run):
            yield run
            earlier = self._store.start(run)[0].reuse
            run = earlier.run if earlier else None

    def _index(self, run: str) -> None:
        keys: dict[str, CallKey] = {}
        found = []
        for entry in self._store.entries(run, types=("call_started", "call_finished")):
            match event := entry.event:
                case events.CallStarted() if event.reuse:
                    keys[event.effect] = event.reuse
                case inputs.CallFinished() if event.effect in keys and _is_whole(event):
                    found.append(PaidCall(run, entry.step, keys.pop(event.effect), entry.seq))
        for paid in reversed(found):
            self._by_request[paid.key.request].append(paid)

    def _is_again(self, step: str) -> bool:
        return any(names_step(name, Address.parse(step)) for name in self._reuse.again)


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
