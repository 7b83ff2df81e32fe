"""Taking a call's answer from an earlier run. It is gated again, as a new one would be."""

import re
import threading
from collections.abc import Callable
from pathlib import Path
from weakref import WeakKeyDictionary

from msgspec import structs

from handrail.effects.changes import examine
from handrail.effects.context import Done, RunContext, redacted_texts
from handrail.effects.surroundings import BRANCHES, surroundings
from handrail.records.checkouts import WorkspaceSpec
from handrail.records.effects import Call
from handrail.records.facts import Usage
from handrail.records.globs import matches
from handrail.store.paid_calls import PaidCall, PaidCalls

_FILES_ARE_GONE = re.compile(r"(?i)not a valid object name|couldn't find remote ref")
_MOST_TRIED = 20  # earlier calls whose files are compared, for one call
_opening = threading.Lock()
_of_context: "WeakKeyDictionary[RunContext, _Earlier]" = WeakKeyDictionary()

# Gives a stored call to a step. False if another step of the run has it.
Claim = Callable[[PaidCall, str], bool]


class _Earlier:
    """What one run has learned of the runs before it."""

    def __init__(self, context: RunContext) -> None:
        assert context.start.reuse
        self.calls = PaidCalls(context.store, context.start.reuse, context.run)
        # The paths in which two trees differ. An audit asks that for each of its scopes.
        self.differences: dict[tuple[str, str], tuple[str, ...]] = {}


def reused_call(context: RunContext, effect: Call, claim: Claim | None = None) -> Done | None:
    """Two steps never share one stored call, or two rivals would be one opinion."""
    if not context.start.reuse:
        return None
    from handrail.workspace.git.process import GitError

    def claim_in_store(paid: PaidCall, step: str) -> bool:
        name = ":".join(["reused", context.run, *paid.original])
        return context.store.swap_meta(name, step, step)

    alike = _earlier(context).calls.like(effect)
    for paid in _in_the_same_surroundings(context, effect, alike)[:_MOST_TRIED]:
        try:
            done = _had_the_same_files(context, effect, paid) and _copy(context, effect, paid)
            if done and (claim or claim_in_store)(paid, effect.step or ""):
                return done
        except GitError as error:  # any other fault must block the run, and not buy the call again
            if not _FILES_ARE_GONE.search(error.said):
                raise
    return None


def take_over(context: RunContext, run: str, tree: str) -> None:
    """Pin another run's tree as this run's own."""
    if remote := context.settings.remote:
        from handrail.workspace import Workspace

        repo = Path(context.start.repo)
        Workspace(context.settings.home, repo, run, WorkspaceSpec(), remote).files(tree)  # fetches
    context.workspace.pin(tree)


def _earlier(context: RunContext) -> _Earlier:
    with _opening:
        if context not in _of_context:
            _of_context[context] = _Earlier(context)
        return _of_context[context]


def _in_the_same_surroundings(
    context: RunContext, effect: Call, calls: list[PaidCall]
) -> list[PaidCall]:
    """A rerun stays at the old run's commit, wherever the user's branches have moved since."""
    assert context.start.reuse
    is_rerun = context.start.reuse.run is not None
    now = surroundings(context, effect).digests if calls else {}

    def is_same(then: dict[str, str] | None) -> bool:
        if then is None:  # not recorded, so only for a person who names the run
            return is_rerun
        return all(now.get(part) == then[part] or (is_rerun and part == BRANCHES) for part in then)

    return [paid for paid in calls if is_same(paid.surroundings)]


def _had_the_same_files(context: RunContext, effect: Call, paid: PaidCall) -> bool:
    """A role with `read` globs saw only those files, so the others may differ."""
    assert effect.key
    then, now, globs = paid.key.tree, effect.key.tree, effect.permissions.read
    if then == now or not (then and now) or globs is None:
        return then == now
    known = _earlier(context).differences
    if (then, now) not in known:
        take_over(context, paid.run, then)
        known[then, now] = context.workspace.changed(then, now).paths
    return not any(matches(globs, path) for path in known[then, now])


def _copy(context: RunContext, effect: Call, paid: PaidCall) -> Done | None:
    """With its files and evidence, so that removing the run that paid breaks nothing."""
    outcome = _earlier(context).calls.outcome(paid)
    if not outcome or (outcome.text and context.answer(outcome.text, context.redactor)[1]):
        return None
    change, patch = None, ""
    if outcome.change and effect.tree:
        take_over(context, paid.run, outcome.change.tree)
        tree: str | list[str] = outcome.change.tree
        if outcome.change.base != effect.tree:  # files that it could not see have changed
            take_over(context, paid.run, outcome.change.base)
            tree = context.workspace.merge(outcome.change.base, effect.tree, outcome.change.tree)
        if isinstance(tree, list):
            return None
        change, patch = examine(context, effect.step, effect.tree, tree, context.redactor)
    evidence = context.store.evidence(paid.run, outcome.effect) | {"patch": patch, "envelope": ""}
    payer, its_effect = paid.original
    copy = structs.replace(
        outcome,
        effect=effect.id,
        change=change,
        usage=Usage(),
        reused_from=payer,
        reused_effect=its_effect,
    )
    return Done(copy, redacted_texts(context.redactor, **evidence))
