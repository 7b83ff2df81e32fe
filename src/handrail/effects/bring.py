"""Merging revisions into a checkpoint: all of them, or those that pass their tests together."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from handrail.effects.changes import examine
from handrail.effects.context import Done, RunContext, redacted_record, redacted_texts
from handrail.proof import verdict
from handrail.proof.chains import why_incomplete
from handrail.proof.clashes import NOT_RUN, Failures, sort_out
from handrail.proof.lab import CannotStart, Lab
from handrail.proof.stages.checks import is_new_failure
from handrail.records.effects import Bring
from handrail.records.inputs import Brought, Change
from handrail.records.proof_effects import Land
from handrail.records.revisions import CHECKPOINT, History, Landing
from handrail.workspace import Workspace


def bring(context: RunContext, effect: Bring) -> Done:
    base, ids = effect.history[CHECKPOINT].tree, (CHECKPOINT, *effect.wanted.values())
    tree, conflicts = context.workspace.merge_in_order(effect.history, ids, keep_conflicts=True)
    for id, paths in conflicts.items():
        tree = _with_markers(context.workspace, effect.history, tree, id, paths)
    change, patch = examine(context, effect.step, base, tree, context.redactor)
    files = sorted(set().union(*conflicts.values()))
    ours, *theirs = (
        set(context.workspace.read(effect.history[id].tree, files) if files else ()) for id in ids
    )
    landing = Landing(
        tuple(effect.wanted),
        conflicts=tuple(files),
        only_in_base=tuple(sorted(ours.difference(*theirs))),
        only_in_branch=tuple(sorted(set().union(*theirs) - ours)),
    )
    evidence = redacted_texts(context.redactor, patch=patch)
    return Done(Brought(effect.id, landing, change), evidence)


def _with_markers(
    workspace: Workspace, history: History, tree: str, id: str, paths: Sequence[str]
) -> str:
    """Of a binary file, git keeps the base's version with no sign that the other is lost."""
    base, branch = history[CHECKPOINT], history[id]
    merged, ours, theirs = (workspace.read(each, paths) for each in (tree, base.tree, branch.tree))
    text = (
        f"<<<<<<< {base.tree}\nBoth sides changed this file, and git cannot merge it. Make it "
        f"anew, or take it from one of the commits {', '.join([*base.parents, id])}.\n"
        f">>>>>>> {branch.tree}\n"
    )
    lost = [
        path for path in theirs if path in ours and theirs[path] != ours[path] == merged.get(path)
    ]
    return workspace.graft(tree, branch.tree, dict.fromkeys(lost, text.encode())) if lost else tree


def land(context: RunContext, lab: Lab, effect: Land) -> Done:
    """Raises CannotStart."""
    base, branches = effect.history[CHECKPOINT].tree, _Branches(context, lab, effect)
    tree, landing = sort_out(branches, list(effect.wanted))
    diff, patch = context.workspace.diff(base, tree)
    change = Change(base, tree, diff) if tree != base else None
    evidence = {**branches.evidence, **redacted_texts(context.redactor, patch=patch)}
    return Done(Brought(effect.id, redacted_record(context.redactor, landing), change), evidence)


class _Branches:
    """What the search for clashes works on."""

    def __init__(self, context: RunContext, lab: Lab, effect: Land) -> None:
        self._workspace, self._lab, self._effect = context.workspace, lab, effect
        self._history, self._ids = effect.history, effect.wanted
        self.evidence: Mapping[str, str] = {}  # of the first run, which is of all branches

    def merge(self, branches: Sequence[str]) -> tuple[str, Mapping[str, Sequence[str]]]:
        ids = (CHECKPOINT, *(self._ids[branch] for branch in branches))
        tree, conflicts = self._workspace.merge_in_order(self._history, ids)
        return tree, {b: conflicts[self._ids[b]] for b in branches if self._ids[b] in conflicts}

    def failures(self, tree: str, only: Collection[str]) -> Failures:
        seen = self._lab.run(tree, only)
        self.evidence = self.evidence or seen.evidence
        if not only and seen.run.missing_on_machine:
            cause = self._lab.checkpoint(self._history[CHECKPOINT].tree).run.missing_on_machine
            if cause and cause.class_ == "blocked":
                raise CannotStart(cause)
        failed = verdict.failures(seen.run)
        names = frozenset(self._effect.demands.unknown(failed))
        command = self._effect.suite.command.line
        may_stop = failed and not only and why_incomplete(self._lab, command, tree, seen.run)
        names |= frozenset(() if only else self._failing_checks(tree))
        hidden = [NOT_RUN] if may_stop else []
        return Failures(names.union(hidden), self._lab.can_pick(names))

    def _failing_checks(self, tree: str) -> Iterator[str]:
        lab, base = self._lab, self._history[CHECKPOINT].tree
        for command in self._effect.demands.checks if lab.is_real and tree != base else ():
            if is_new_failure(lab, command, lab.check(tree, command), base):
                yield f"the check `{command}`"

    def holds(self, branch: str, other: str) -> bool:
        reached, waiting = set(), [self._ids[branch]]
        while waiting:
            if (id := waiting.pop()) not in reached:
                reached.add(id)
                waiting += self._history[id].parents
        return self._ids[other] in reached

    def changes_test(self, branch: str, test: str) -> bool:
        own = self._history[self._ids[branch]]
        before = self._history[own.parents[0]].tree if own.parents else own.tree
        unit = verdict.unit_of(test)  # a file, or a module with dots
        paths = self._workspace.changed(before, own.tree).paths
        return any(unit in (path, path.removesuffix(".py").replace("/", ".")) for path in paths)
