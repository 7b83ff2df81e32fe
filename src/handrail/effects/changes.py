"""Freezing what a program left in its checkout, and reading it for the policy eval."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from msgspec import structs

from handrail.contract.model import policy_at
from handrail.effects.context import RunContext, Workdir, redacted_record
from handrail.records.facts import Hit
from handrail.records.inputs import Change
from handrail.system.redaction import Redactor
from handrail.system.text import readable

_MOST_HITS = 100
_FILES_AT_ONCE = 200


def freeze(
    context: RunContext,
    workdir: Workdir,
    base: str | None,
    redactor: Redactor,
    *,
    step: str | None,
) -> tuple[Change | None, str]:
    """The change that a program left, and its patch."""
    if not workdir.checkout or not base:
        return None, ""
    change, patch = examine(context, step, base, workdir.checkout.freeze(), redactor)
    if change:
        not_kept = tuple(map(redactor.redact, workdir.checkout.not_kept[:_MOST_HITS]))
        change = structs.replace(change, merged=workdir.checkout.merged_in(), not_kept=not_kept)
    return change, patch


def examine(
    context: RunContext, step: str | None, base: str, tree: str, redactor: Redactor
) -> tuple[Change | None, str]:
    """The change and its patch, under that step's policy. Pinned, unless it holds a secret."""
    if tree == base:
        return None, ""
    workspace = context.workspace
    diff, patch = workspace.diff(base, tree)
    added = workspace.added_lines(base, tree)
    if diff.added and diff.deleted:
        removed = workspace.read(base, diff.deleted)
        added = _without_moved(added, diff.added, removed.values())
    hits = secrets(context, step, added, diff.added, redactor)
    # `prove` takes the user's files as they are, and delivers none.
    private = context.start.snapshot.private if context.start.snapshot else ()
    hits = [h for h in hits if not (h.file in private and workspace.is_users_edit(tree, h.file))]
    if hits:
        return redacted_record(redactor, Change(base, tree, diff, tuple(hits[:_MOST_HITS]))), patch
    workspace.pin(tree)
    numbers = {path: [number for number, _ in lines] for path, lines in added.items() if lines}
    return Change(base, tree, diff, tuple(deprecated(context, tree, numbers, step=step))), patch


def deprecated(
    context: RunContext,
    tree: str,
    lines: Mapping[str, Collection[int] | None],
    *,
    step: str | None,
) -> list[Hit]:
    """On those lines of each file; None is all of them."""
    if not (rules := policy_at(context.workflow, step).deprecated):
        return []
    from handrail.contract.policy.deprecations import find_deprecated

    paths = covered(context, lines, step=step)
    hits: list[Hit] = []
    for first in range(0, len(paths), _FILES_AT_ONCE):
        for path, content in context.workspace.read(
            tree, paths[first : first + _FILES_AT_ONCE]
        ).items():
            hits += find_deprecated(rules, path, content, lines[path])
    return hits[:_MOST_HITS]


def covered(context: RunContext, paths: Collection[str], *, step: str | None) -> list[str]:
    """Those that some deprecation rule applies to."""
    from handrail.contract.policy.deprecations import applies_to

    rules = policy_at(context.workflow, step).deprecated
    return [path for path in paths if any(applies_to(rule, path) for rule in rules)]


def _without_moved(
    added: Mapping[str, list[tuple[int, str]]], new_files: Collection[str], deleted: Iterable[bytes]
) -> dict[str, list[tuple[int, str]]]:
    """A line that a new file takes over from a deleted one is not new, unless it is repeated."""
    texts = map(readable, deleted)
    old_lines = Counter(line.removesuffix("\r") for text in texts for line in text.split("\n"))
    kept = dict(added)
    for path in new_files:
        kept[path] = []
        for number, line in added.get(path, ()):
            old_lines[line] -= 1
            if old_lines[line] < 0:
                kept[path].append((number, line))
    return kept


def secrets(
    context: RunContext,
    step: str | None,
    added: Mapping[str, list[tuple[int, str]]],
    new_files: Collection[str],
    redactor: Redactor,
) -> list[Hit]:
    if policy_at(context.workflow, step).secrets == "off":
        return []

    def hit(path: str, line: int, kind: str) -> Hit:
        return Hit("no-secret", path, line, f"remove the {kind}; read it from the environment")

    hits = [hit(path, 0, kind) for path in new_files if (kind := redactor.find(path))]
    for path, lines in added.items():
        # The lines are searched together, since a key spans several.
        if lines and (kind := redactor.find("\n".join(text for _, text in lines))):
            alone = (number for number, text in lines if redactor.find(text))
            hits.append(hit(path, next(alone, lines[0][0]), kind))
    return hits
