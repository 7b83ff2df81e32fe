"""Putting the log that today's core writes in the place of an older core's."""

from contextlib import suppress
from functools import partial

from msgspec import structs

from handrail.effects.context import Done
from handrail.engines.adoption.matching import NewLog, Perform, new_log, renamed
from handrail.engines.adoption.old_log import OldLog, request_of
from handrail.engines.fingerprint import core_fingerprint
from handrail.engines.journal import LogDiffers
from handrail.records import events, inputs, rules
from handrail.records.effects import Effect
from handrail.records.events import Entry
from handrail.records.inputs import Answered, AnyInput, Outcome
from handrail.records.version import VERSION, version_numbers
from handrail.records.words import a_few
from handrail.store.base import AdoptedLog, NeedsUpgrade, Store, StoreError

_MOST_NAMED = 5


class _NeedsAnEngine(Exception):
    pass


def adopt(store: Store, run: str, differs: LogDiffers, perform: Perform) -> None:
    """All or nothing. Only an engine that may write the run's log calls this."""

    def carry_out(effect: Effect) -> Done:
        done = perform(effect)
        cause = getattr(done.outcome, "failure", None)
        if isinstance(done.outcome, inputs.Lost) or (cause and cause.class_ == "blocked"):
            why = f" by {cause.message}" if cause else ""
            raise StoreError(
                f"the adoption of run {run} was stopped{why}, and nothing was changed. "
                f"Go on with: handrail resume {run}"
            )
        return done

    earlier = len(store.adoptions(run))
    old, new = _matched(store, run, differs, carry_out)
    adopted = AdoptedLog(
        entries=new.entries,
        replaces=(earlier, old.length),
        standing=new.machine.index,
        ids=new.ids,
        kept_evidence=new.kept_evidence,
        new_evidence=new.new_evidence,
        pending=list(new.machine.pending.values()),
    )
    store.replace_log(run, adopted, partial(_readdressed, run, old, new))


def refuse_unadoptable(store: Store, run: str, differs: LogDiffers) -> None:
    """As far as that can be told with nothing run, and before a request is left for the run."""

    def give_up(effect: Effect) -> Done:
        raise _NeedsAnEngine

    with suppress(_NeedsAnEngine):
        _matched(store, run, differs, give_up)


def _matched(
    store: Store, run: str, differs: LogDiffers, perform: Perform
) -> tuple[OldLog, NewLog]:
    old = OldLog(store.entries(run))
    if old.start.core == core_fingerprint():  # then it is the log that is wrong
        raise differs
    if version_numbers(old.start.handrail or "") > version_numbers(VERSION):
        raise NeedsUpgrade(run, f"the rules of Handrail {old.start.handrail}")
    start = structs.replace(
        old.start, rules=rules.CURRENT, handrail=VERSION, core=core_fingerprint()
    )
    new = new_log(run, old, start, partial(store.evidence_named, run), perform)
    if new.unplaced:
        raise _no_place(run, old, new, new.unplaced)
    return old, new


def _readdressed(run: str, old: OldLog, new: NewLog, letter: AnyInput) -> AnyInput | None:
    """A letter that waits in the inbox, with today's id. None if it is of no more use."""
    if not isinstance(letter, Outcome | Answered):
        return letter
    if id := new.ids.get(request_of(letter)):
        return renamed(letter, id)
    request = old.requests.get(request_of(letter))
    if request and old.must_be_placed(request, letter):
        raise _no_place(run, old, new, [request.entry])
    return None


def _no_place(run: str, old: OldLog, new: NewLog, unplaced: list[Entry]) -> StoreError:
    cause = new.machine.announced.error
    return StoreError(
        f"run {run} began under older rules, and today's have no place for "
        f"{a_few([_described(entry) for entry in unplaced], _MOST_NAMED)}"
        + (f", since they stop with {cause.message}" if cause else "")
        + ".\nNothing was changed. Either finish it with the version that started it "
        f"({old.start.handrail or '0.1.0'}), or start anew, which may pay again and undoes "
        f"nothing: handrail rerun {run}\nTo see where the rules differ: handrail replay {run}"
    )


def _described(entry: Entry) -> str:
    match event := entry.event:
        case events.CallStarted():
            return f"the answer of {entry.step} (attempt {entry.attempt})"
        case events.CommandStarted():
            what = "compensation" if event.purpose == "compensate" else "command"
            return f"the {what} of {entry.step}"
        case events.QuestionAsked():
            return f"the reply to {entry.step}"
    return f"a person's {'retry' if isinstance(event, inputs.Retried) else 'cancel'}"
