"""The evidence of `refactor`: the original tests enter every changed function."""

from collections.abc import Iterator

from handrail.proof.languages import literals
from handrail.proof.reach import reach_of
from handrail.proof.trial import Trial, gap
from handrail.proof.verdict import COMMAND, passes
from handrail.records.proof import Doubt
from handrail.system.syntax import line


def check(trial: Trial) -> None:
    trial.weigh(_gaps(trial))


def _gaps(trial: Trial) -> Iterator[Doubt]:
    code, runs = trial.code, trial.runs
    if not trial.parts.source:
        yield gap("no source changed, apart from comments and layout")
    for path in sorted(set(trial.parts.source) - {file.path for file in code.files}):
        yield gap("nothing shows that the tests would notice a change to this file", path)
    for file in code.files:
        for old, new in file.changed_constants():
            if literals.values(file.old.code, old.node) != literals.values(file.new.code, new.node):
                yield gap(f"{new.name} has another value", file.path, line(new.node))

    tests = (passes(runs.checkpoint) & passes(runs.originals or runs.candidate)) - runs.flaky
    functions = [new for _, new in code.functions if new.code.can_probe(new.node)]
    if not tests:
        yield gap("no original test passes both before and after")
    elif functions:
        trial.reach = reach_of(
            tests - {COMMAND} or tests, code.files, trial.lab, trial.change.originals
        )
        if not trial.reach:
            yield gap("probes cannot see which functions the tests enter")
            return
        for each in functions:
            if each not in trial.reach.entered:
                yield gap(f"no original test enters {each.title}", each.code.path, each.line)
