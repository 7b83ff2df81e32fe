"""Which changed code some tests run, seen by planting probes in a scratch copy."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import count

from ast_grep_py import SgNode

from handrail.proof.lab import Lab
from handrail.proof.languages.comparison import ChangedFile
from handrail.proof.languages.outline import Function
from handrail.proof.languages.rewrites import with_probes
from handrail.proof.verdict import COMMAND, passes


@dataclass(frozen=True)
class Reach:
    tests: frozenset[str]  # all that passed, since a runner may run more than it was asked for
    loaded: frozenset[str]  # paths; a compiled language does not say
    entered: frozenset[Function]
    ran: frozenset[SgNode]  # statements

    def __or__(self, other: "Reach") -> "Reach":
        return Reach(
            self.tests | other.tests,
            self.loaded | other.loaded,
            self.entered | other.entered,
            self.ran | other.ran,
        )


def reach_of(
    tests: Collection[str], files: Iterable[ChangedFile], lab: Lab, tree: str
) -> Reach | None:
    """None if the tests do not pass with the probes in place, so that nothing is known."""
    names = map(str, count())
    paths: dict[str, str] = {}
    functions: dict[str, Function] = {}
    statements: dict[str, SgNode] = {}
    edits = {}
    for file in files:
        changes = [each for each in file.functions if file.new.code.can_probe(each.new.node)]
        if changes or (file.added and file.path.endswith(".py")):  # which may load from elsewhere
            loaded = next(names)
            entries = {next(names): each.new for each in changes}
            inside = {next(names): node for each in changes for node in each.statements()}
            edits[file.path] = with_probes(file.new.code, loaded, entries, inside)
            paths[loaded] = file.path
            functions |= entries
            statements |= inside

    seen = lab.run(tree, tests, edits=edits, may_hang=True)
    if not passes(seen.run).issuperset(tests):
        return None
    # Then the command may be a linter, or its tests may run what `setup` built before our edits.
    if not seen.probes and (COMMAND in tests or lab.installs):
        return None
    return Reach(
        frozenset(passes(seen.run)),
        frozenset(paths[name] for name in paths if name in seen.probes),
        frozenset(functions[name] for name in functions if name in seen.probes),
        frozenset(statements[name] for name in statements if name in seen.probes),
    )
