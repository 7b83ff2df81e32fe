"""Freezing what a program left in its checkout, and reading it for the policy eval."""

from collections.abc import Collection, Mapping

from handrail.effects.context import RunContext, Workdir, redacted_record
from handrail.records.facts import Hit
from handrail.records.inputs import Change
from handrail.system.redaction import Redactor

_MOST_HITS = 100
_FILES_AT_ONCE = 200


def freeze(
    context: RunContext, workdir: Workdir, base: str | None, redactor: Redactor
) -> tuple[Change | None, str]:
    """The change and its patch. It is pinned, unless it holds a secret."""
    if not workdir.checkout or not base or (tree := workdir.checkout.freeze()) == base:
        return None, ""
    workspace, policy = context.workspace, context.workflow.policy
    diff, patch = workspace.diff(base, tree)
    added = workspace.added_lines(base, tree)
    hits = [] if policy.secrets == "off" else _secrets(added, diff.added, redactor)
    if hits:
        return redacted_record(redactor, Change(base, tree, diff, tuple(hits[:_MOST_HITS]))), patch
    workspace.pin(tree)
    hits = deprecated(context, tree, {path: [n for n, _ in lines] for path, lines in added.items()})
    return Change(base, tree, diff, tuple(hits)), patch


def deprecated(
    context: RunContext, tree: str, lines: Mapping[str, Collection[int] | None]
) -> list[Hit]:
    """On those lines of each file; None is all of them."""
    if not (rules := context.workflow.policy.deprecated):
        return []
    from handrail.contract.policy.deprecations import find_deprecated

    paths = covered(context, lines)
    hits: list[Hit] = []
    for first in range(0, len(paths), _FILES_AT_ONCE):
        for path, content in context.workspace.read(
            tree, paths[first : first + _FILES_AT_ONCE]
        ).items():
            hits += find_deprecated(rules, path, content, lines[path])
    return hits[:_MOST_HITS]


def covered(context: RunContext, paths: Collection[str]) -> list[str]:
    """Those that some deprecation rule applies to."""
    from handrail.contract.policy.deprecations import applies_to

    rules = context.workflow.policy.deprecated
    return [path for path in paths if any(applies_to(rule, path) for rule in rules)]


def _secrets(
    added: Mapping[str, list[tuple[int, str]]], new_files: Collection[str], redactor: Redactor
) -> list[Hit]:
    def hit(path: str, line: int, kind: str) -> Hit:
        return Hit("no-secret", path, line, f"remove the {kind}; read it from the environment")

    hits = [hit(path, 0, kind) for path in new_files if (kind := redactor.find(path))]
    for path, lines in added.items():
        # The lines are searched together, since a key spans several.
        if kind := redactor.find("\n".join(text for _, text in lines)):
            alone = (number for number, text in lines if redactor.find(text))
            hits.append(hit(path, next(alone, lines[0][0]), kind))
    return hits
