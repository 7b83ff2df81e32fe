"""An objection is a test: run the tests that a reviewer left, on the work that it objects to."""

import re
from typing import NamedTuple

from handrail.proof import feedback
from handrail.proof.borrowed_tests import with_tests_of
from handrail.proof.lab import Lab, Seen
from handrail.proof.verdict import COMMAND, failures, listed, passes, unit_of
from handrail.records.proof import ChallengeOutcome, TestRun
from handrail.records.proof_effects import TryChallenge

_RERUNS = 2
_NO_PROGRAM = b"(((\nexit 1\n"  # in any language
# What runners print for a test that they gave up on.
_HUNG = re.compile(r"Failed: Timeout|Exceeded timeout of|[Tt]est timed out (?:in|after)")
# Where there is only an exit code, the output alone can say that a test did not load.
_UNLOADED = re.compile(
    r"(?i)syntax ?error|(?:Import|ModuleNotFound|Indentation)Error|Cannot find module|: not found$",
    re.MULTILINE,
)
# Such an error may be the very fault, if a traceback shows that a test had begun.
_IN_A_TEST = re.compile(r'(?m)^\s*File ".*", line \d+, in test\w*$')


class Verdict(NamedTuple):
    outcome: ChallengeOutcome
    tree: str  # the work, with the tests that were taken
    seen: Seen | None = None
    tests: frozenset[str] = frozenset()
    why: str = ""  # none of them counts

    @property
    def output(self) -> str:
        if not self.seen or self.outcome != "upheld":
            return ""
        return feedback.on_failures(self.tests, self.seen.run, self.seen.output)


def try_challenge(lab: Lab, asked: TryChallenge) -> Verdict:
    command = asked.suite.command.line
    tree = with_tests_of(lab, asked.donor, onto=asked.tree, command=command)
    if tree == asked.tree:
        return Verdict("untested", tree, why="it changed no test file")
    before = lab.checkpoint(asked.tree).run
    seen = lab.run(tree, may_hang=True)
    files = set(lab.trees.diff(asked.tree, tree)[0].paths)
    # A file that cannot load must neither hide the others, nor be handed on with them.
    loaded = {path for path in files if not any(_names(path, unit) for unit in seen.run.unloaded)}
    if loaded and loaded != files:
        tree, files = lab.trees.graft(asked.tree, tree, dict.fromkeys(loaded)), loaded
        seen = lab.run(tree, may_hang=True)
    if why := _why_it_says_nothing(before, seen):
        return Verdict("untested", tree, seen, why=why)

    run = seen.run
    if failing := asked.demands.unknown(failures(run) - failures(before)):
        if steady := _steadily_failing(lab, tree, failing):
            return Verdict("upheld", tree, seen, frozenset(steady))
        return Verdict("untested", tree, seen, why=f"it fails only at times: {listed(failing)}")
    new = run.names - before.names
    if passed := new.intersection(run.passed):
        return Verdict("refuted", tree, seen, frozenset(passed))
    if not new and _are_run(lab, tree, files, run):
        return Verdict("refuted", tree, seen)
    return Verdict("untested", tree, seen, why="the test command skips its tests, or lacks them")


def _names(path: str, unit: str) -> bool:
    """unittest knows a file as a module, from whichever folder it started in."""
    module = unit.replace(".", "/") + ".py"
    return path == unit_of(unit) or f"/{path}".endswith(f"/{module}")


def _why_it_says_nothing(before: TestRun, seen: Seen) -> str | None:
    run = seen.run
    new = failures(run) - failures(before)
    if run.cut_short or any(_HUNG.search(run.failed.get(test, "")) for test in new):
        return f"its tests did not finish: {run.cut_short or 'one timed out'}"
    if unloaded := new.intersection(run.unloaded):
        return f"its tests cannot load: {listed(unloaded)}"
    if COMMAND not in new:
        return None
    if before.names or run.names:  # as when a linter dislikes the new file
        return "the command fails, but no test does"
    did_not_load = _UNLOADED.search(seen.output) and not _IN_A_TEST.search(seen.output)
    if run.missing_on_machine or run.missing_in_project or did_not_load:
        return "its tests cannot load"
    return None


def _steadily_failing(lab: Lab, tree: str, tests: set[str]) -> set[str]:
    """Alone where the runner allows, so that a test which another one spoils does not count."""
    for _ in range(_RERUNS):
        if tests:
            again = lab.run(tree, tests, may_hang=True).run
            tests = set() if again.cut_short else tests & failures(again)
    return tests


def _are_run(lab: Lab, tree: str, files: set[str], run: TestRun) -> bool:
    """With no new name to go by: does the command so much as notice these files?"""
    spoilt = lab.run(tree, edits=dict.fromkeys(files, _NO_PROGRAM), may_hang=True).run
    return bool(passes(run) - passes(spoilt))
