"""Taking a call's answer from an earlier run. It is gated again, as a new one would be."""

import re
import threading
from pathlib import Path
from weakref import WeakKeyDictionary

from msgspec import structs

from handrail.effects.changes import examine
from handrail.effects.context import Done, RunContext, redacted_texts
from handrail.records.checkouts import WorkspaceSpec
from handrail.records.effects import Call, RunCommand
from handrail.records.facts import Usage
from handrail.records.failures import failure
from handrail.records.globs import matches
from handrail.records.inputs import CommandFinished
from handrail.store.paid_calls import PaidCall, PaidCalls
from handrail.workspace.git.process import GitError

_FILES_ARE_GONE = re.compile(r"(?i)not a valid object name|couldn't find remote ref")
_MOST_TRIED = 20  # earlier calls whose files are compared, for one call
_opening = threading.Lock()
_of_context: "WeakKeyDictionary[RunContext, _Earlier]" = WeakKeyDictionary()


class _Earlier:
    """What one run has learned of the runs before it."""

    def __init__(self, context: RunContext) -> None:
        assert context.start.reuse
        self.calls = PaidCalls(context.store, context.start.reuse, context.run)
        # The paths in which two trees differ. An audit asks that for each of its scopes.
        self.differences: dict[tuple[str, str], tuple[str, ...]] = {}


def reused_call(context: RunContext, effect: Call) -> Done | None:
    earlier = _earlier(context)
    for paid in earlier.calls.like(effect)[:_MOST_TRIED]:
        try:
            if _saw_the_same(context, effect, paid) and (done := _copy(context, effect, paid)):
                return done
        except GitError as error:  # any other fault must block the run, and not buy the call again
            if not _FILES_ARE_GONE.search(error.said):
                raise
    return None


def reused_once(context: RunContext, effect: RunCommand) -> Done | None:
    """It is neither repeated nor taken for done on a guess: in doubt, the core asks a person."""
    once = effect.once
    assert once and effect.step
    if once.rerun or once.done_with is not None or context.store.once(once.key):
        return None  # a person's word, or this run's own record, settles it
    if not (earlier := _earlier(context).calls.once(effect.step, once.visit)):
        return None
    run, outcome = earlier.run, earlier.outcome
    if not outcome or earlier.request not in (None, once.request):
        what = "ran it with other text or inputs" if outcome else "began it, and has no outcome"
        cause = failure("tool_error", "outcome_unknown", hint=f"Run {run} {what}.", run=run)
        return Done(CommandFinished(effect.id, failure=cause), {})
    if outcome.change:
        _take_over(context, run, outcome.change.tree)
    evidence = context.store.evidence(run, outcome.effect)
    return Done(structs.replace(outcome, effect=effect.id, reused=True), evidence)


def _earlier(context: RunContext) -> _Earlier:
    with _opening:
        if context not in _of_context:
            _of_context[context] = _Earlier(context)
        return _of_context[context]


def _saw_the_same(context: RunContext, effect: Call, paid: PaidCall) -> bool:
    """A role with `read` globs saw only those files, so the others may differ."""
    assert effect.key
    then, now, globs = paid.key.tree, effect.key.tree, effect.permissions.read
    if then == now or not (then and now) or globs is None:
        return then == now
    known = _earlier(context).differences
    if (then, now) not in known:
        _take_over(context, paid.run, then)
        known[then, now] = context.workspace.changed(then, now).paths
    return not any(matches(globs, path) for path in known[then, now])


def _copy(context: RunContext, effect: Call, paid: PaidCall) -> Done | None:
    """With its files and evidence, so that removing the run that paid breaks nothing."""
    outcome = _earlier(context).calls.outcome(paid)
    if not outcome or (outcome.text and context.answer(outcome.text, context.redactor)[1]):
        return None
    change, patch = None, ""
    if outcome.change and effect.tree:
        _take_over(context, paid.run, outcome.change.tree)
        tree: str | list[str] = outcome.change.tree
        if outcome.change.base != effect.tree:  # files that it could not see have changed
            _take_over(context, paid.run, outcome.change.base)
            tree = context.workspace.merge(outcome.change.base, effect.tree, outcome.change.tree)
        if isinstance(tree, list):
            return None
        change, patch = examine(context, effect.step, effect.tree, tree, context.redactor)
    evidence = context.store.evidence(paid.run, outcome.effect) | {"patch": patch, "envelope": ""}
    payer = outcome.reused_from or paid.run
    copy = structs.replace(
        outcome, effect=effect.id, change=change, usage=Usage(), reused_from=payer
    )
    return Done(copy, redacted_texts(context.redactor, **evidence))


def _take_over(context: RunContext, run: str, tree: str) -> None:
    """Pin another run's tree as this run's own."""
    if remote := context.settings.remote:
        from handrail.workspace import Workspace

        repo = Path(context.start.repo)
        Workspace(context.settings.home, repo, run, WorkspaceSpec(), remote).files(tree)  # fetches
    context.workspace.pin(tree)
