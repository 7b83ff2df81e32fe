"""Finding, in earlier logs, the calls and `once` commands that need not be made again."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from handrail.records import events, inputs
from handrail.records.address import Address
from handrail.records.effects import UNKNOWN_OUTCOMES, Call, CallKey
from handrail.records.inputs import Broke, CallFinished, CommandFinished, Reuse
from handrail.store.base import Store, StoreError

_ONCE_ENTRIES = ("command_started", "command_finished", "broke", "compensated")


class PaidCall(NamedTuple):
    run: str
    step: str | None
    key: CallKey
    seq: int  # of its outcome


class EarlierOnce(NamedTuple):
    run: str
    request: str | None
    outcome: CommandFinished | None  # None if it is not known whether it took effect


class PaidCalls:
    """The logs are the index, so there is nothing to keep in step with `gc`. Each is read once."""

    def __init__(self, store: Store, reuse: Reuse, own_run: str | None) -> None:
        self._store, self._reuse = store, reuse
        self._by_request: dict[str, list[PaidCall]] = defaultdict(list)
        nearest, runs = (
            self._related(reuse.run) if reuse.run else ([], [r.id for r in store.runs()])
        )
        self._newest_first = [run for run in runs if run != own_run]
        for run in dict.fromkeys(nearest + self._newest_first):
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

    def once(self, step: str, visit: str | None) -> EarlierOnce | None:
        """The latest time that this visit's `once` command may have taken effect, unless undone."""
        if not self._reuse.run or self._is_again(step):
            return None
        for run in self._newest_first:
            earlier, is_undone = self._once_in(run, step, visit)
            # A run that only reused the command could not undo it: the one that ran it decides.
            if earlier and not (is_undone and earlier.outcome and earlier.outcome.reused):
                return None if is_undone else earlier
        return None

    def _once_in(self, run: str, step: str, visit: str | None) -> tuple[EarlierOnce | None, bool]:
        """And whether it was compensated afterwards."""
        started, before, earlier, is_undone = None, None, None, False
        for entry in self._store.entries(run, step=step, types=_ONCE_ENTRIES):
            match event := entry.event:
                case events.CommandStarted(purpose="step") if event.visit in (visit, None):
                    started, before, is_undone = event.effect, earlier, False
                    earlier = EarlierOnce(run, event.request, None)
                case CommandFinished(exit_code=0, failure=None) if event.effect == started:
                    earlier = earlier and earlier._replace(outcome=event)
                case CommandFinished() | Broke() if event.effect == started:
                    if isinstance(event, Broke) or _only_asked(event):
                        earlier = before  # it was not begun
                    elif not (event.failure and event.failure.code in UNKNOWN_OUTCOMES):
                        earlier = None  # it is known to have failed
                case events.Compensated(failure=None):
                    is_undone = True
        return earlier, is_undone

    def _related(self, run: str) -> tuple[list[str], list[str]]:
        """That run and those it came from; and, newest first, all that share its first run.

        Any of them may have got further than the run that was named, as when a person repeats
        the very same `rerun RUN`.
        """
        parents: dict[str, str | None] = {}
        for named in self._store.runs(id=run):
            for row in self._store.runs(repo=named.repo):
                with suppress(StoreError):
                    reuse = self._store.start(row.id)[0].reuse
                    parents[row.id] = reuse.run if reuse else None

        def ancestry(each: str) -> list[str]:
            line = [each]
            while parent := parents.get(line[-1]):
                line.append(parent)
            return line

        line = ancestry(run)
        family = [each for each in parents if ancestry(each)[-1] == line[-1]]
        return [each for each in line if each in parents], family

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


def _only_asked(outcome: CommandFinished) -> bool:
    """It stands for the doubt about an earlier run's command, which it names."""
    return bool(outcome.failure and "run" in outcome.failure.fields)


def _is_whole(call: CallFinished) -> bool:
    """A failure of the provider is no answer, and a redacted answer is not what the agent said."""
    has_secret = call.change and any(hit.policy == "no-secret" for hit in call.change.hits)
    is_broken = call.failure and call.failure.class_ in ("tool", "blocked")
    return not (call.secret or has_secret or is_broken)
