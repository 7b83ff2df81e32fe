"""The `tests` gate: which runs a verdict needs, in an order that can stop early.

`handrail.proof` describes the four trees, and `proof.verdict` what their runs mean.
"""

from dataclasses import replace
from typing import NamedTuple

from handrail.contract.model import AgentWork, TestsGate, command_line, walk
from handrail.core.candidate import Candidate
from handrail.core.commands import printed
from handrail.core.gates.tests_gate_runs import Seen, Suite
from handrail.core.kernel import Task
from handrail.core.visit import Visit
from handrail.proof import feedback, verdict
from handrail.proof.verdict import COMMAND, Demands, Runs, failures, passes
from handrail.records.proof import ChangeReading, Proof, TestRun
from handrail.records.proof_effects import ReadChange

_USUAL_RUNS = 5  # reruns use up what the four trees leave of these
_MOST_NARROWED_TO = 200  # tests; a longer list may not fit in a variable


class Ruling(NamedTuple):
    proof: Proof
    feedback: str  # for the agent; its first line is the reason for a refusal
    effect: str | None  # the run that shows why
    notes: tuple[str, ...] = ()  # remarks that are no doubts


def baseline(visit: Visit, gate: TestsGate, tree: str | None) -> Task[str]:
    """Say what fails before anything is paid for. Pauses if the tests cannot start."""
    assert tree, "a tests gate has a workspace"
    suite = Suite(visit, gate, tree)
    while True:
        seen = yield from suite.checkpoint()
        # Where nothing is to be proved, writing the missing script may be the very task.
        if not (cause := seen.run.machine_lacks or (gate.prove and seen.run.project_lacks)):
            break
        yield from suite.pause(cause)
    works = (step.work for step in walk(visit.run.workflow.steps))
    # Every agent gets this note, so it quotes nothing if any of them may not read everything.
    quotes = not any(isinstance(work, AgentWork) and _is_blinkered(work) for work in works)
    output = printed(visit.run, seen.effect) if quotes else None
    return feedback.before_any_change(command_line(suite.command), seen.run, _demands(gate), output)


def prove(visit: Visit, gate: TestsGate, candidate: Candidate, base: str | None) -> Task[Ruling]:
    """What the tests say of the change from `base`. A refusal is a finding too."""
    assert base and candidate.tree, "a tests gate has a workspace"
    work, readable = visit.step.work, None
    if isinstance(work, AgentWork) and _is_blinkered(work):
        readable = work.role.globs["read"].render(visit.scope())
    trial = _Trial(visit, gate, base=base, tree=candidate.tree)
    runs = yield from trial.gather(readable)

    proof, reason = verdict.judge(runs, _demands(gate))
    notes = runs.change.notes
    # What fails before and after may only want something of the user's that the checkout lacks.
    if lacks := trial.lacks():
        if reason:
            reason = f"{reason}. {lacks}"
        else:
            notes += (lacks,)
    shown = trial.edited_in if trial.edited_in and not reason else trial.candidate
    text = feedback.on_the_change(
        proof,
        reason,
        run=shown.run,
        output=printed(visit.run, shown.effect),
        readable=readable if runs.change.hides_tests else None,
    )
    return Ruling(proof, text, shown.effect, notes)


def _demands(gate: TestsGate) -> Demands:
    return Demands(gate.prove, gate.known_failures.render({}), gate.allow.render({}))


def _is_blinkered(work: AgentWork) -> bool:
    return work.role.permissions.read is not None


class _Trial:
    """The runs that one candidate needs."""

    candidate: Seen
    _checkpoint: Seen
    _runs: Runs

    def __init__(self, visit: Visit, gate: TestsGate, *, base: str, tree: str) -> None:
        self._visit, self._base, self._tree = visit, base, tree
        self._suite, self._demands = Suite(visit, gate, base), _demands(gate)
        self.edited_in: Seen | None = None  # the originals' run, if it fails where the new do not

    def gather(self, readable: tuple[str, ...] | None) -> Task[Runs]:
        checkpoint = self._checkpoint = yield from self._both_ends()
        change = yield from self._read_change(readable)
        self._runs = Runs(change, checkpoint=checkpoint.run, candidate=self.candidate.run)
        yield from self._doubt_new_failures()
        if not verdict.plain_refusal(self._runs, self._demands) or self._may_be_old_failures():
            yield from self._try_originals()
        if verdict.plain_refusal(self._runs, self._demands):
            return self._runs

        yield from self._repeat(
            verdict.shown_by_originals(self._runs), old=self._base, new=change.originals
        )
        wants_proof = self._demands.prove or self._still_failing()
        differs = change.new_tests not in (self._base, self._tree)
        if wants_proof and (differs or change.tests_new_code) and not self._has_proof():
            new_tests = checkpoint
            if differs:
                new_tests = yield from self._suite.run_new_tests(change.new_tests)
            self._runs = replace(self._runs, new_tests=new_tests.run)
            yield from self._repeat(
                verdict.shown_by_new_tests(self._runs), old=change.new_tests, new=self._tree
            )
        if not self._has_proof() and (failing := self._still_failing()):
            yield from self._try_again(self._tree, failing)
        self._suite.remember(self._tree, self.candidate)
        return self._runs

    def lacks(self) -> str:
        """What the checkout lacks, if old failures are all that is wrong."""
        if verdict.plain_refusal(self._runs, self._demands) or not self._still_failing():
            return ""
        return self._suite.lacks(self._checkpoint)

    def _both_ends(self) -> Task[Seen]:
        """Run the checkpoint and the candidate. If neither can start, no change is to blame."""
        while True:
            checkpoint = self.candidate = yield from self._suite.checkpoint()
            if self._tree != self._base:
                self.candidate = yield from self._suite.run(self._tree)
            before, after = checkpoint.run, self.candidate.run
            lacks_script = self._demands.prove and before.project_lacks and after.project_lacks
            cause = (before.machine_lacks and after.machine_lacks) or lacks_script
            # A candidate that breaks its own set-up has a failure that blocks nothing.
            if not cause or cause.class_ != "blocked":
                return checkpoint
            yield from self._suite.pause(cause)

    def _read_change(self, readable: tuple[str, ...] | None) -> Task[ChangeReading]:
        visit, command = self._visit, command_line(self._suite.command)
        read = yield from visit.carry_out(
            lambda: ReadChange(
                **visit.header(),
                base=self._base,
                tree=self._tree,
                command=command,
                readable=readable,
            )
        )
        reading: ChangeReading = read.reading
        return reading

    def _doubt_new_failures(self) -> Task[None]:
        """Before the change is blamed for a test that passed, the test must fail again, and
        must still pass without the change."""
        runs = self._runs
        broken = verdict.broken(runs, self._demands)
        if not broken or runs.candidate.cut_short or not broken <= set(runs.checkpoint.passed):
            return
        yield from self._try_again(self._tree, broken)
        if broken := broken - self._runs.flaky:
            again = yield from self._suite.run(self._base)
            self._runs = replace(self._runs, fails_anyway=frozenset(broken & failures(again.run)))

    def _may_be_old_failures(self) -> bool:
        """Only the originals can tell a new test from an old one that never got to run."""
        runs = self._runs
        broken = verdict.broken(runs, self._demands)
        return bool(broken) and broken <= verdict.never_reached(runs)

    def _try_originals(self) -> Task[None]:
        tree = self._runs.change.originals
        if tree in (self._tree, self._base):  # one side of the change is empty
            same = self._runs.candidate if tree == self._tree else self._runs.checkpoint
            self._runs = replace(self._runs, originals=same)
            return
        seen = yield from self._suite.run(tree)
        self._runs = replace(self._runs, originals=seen.run)
        if newly := verdict.edited(self._runs, self._demands) & set(self._runs.checkpoint.passed):
            yield from self._try_again(tree, newly)
        if verdict.edited(self._runs, self._demands):
            self.edited_in = seen

    def _try_again(self, tree: str, failed: set[str]) -> Task[None]:
        """The whole suite, since a test that another one spoils would pass alone."""
        again = yield from self._suite.run(tree)
        self._note_flaky(failed & passes(again.run))

    def _repeat(self, proof: set[str], *, old: str, new: str) -> Task[None]:
        """A proof must pass again on the new source. If a run is spare, it must fail again too."""
        if not (proof := proof - self._runs.flaky):
            return
        failing = self._still_failing()
        only = self._narrowed(proof | failing)
        spare = min(_USUAL_RUNS - self._suite.times_run, 3 if only else 2)
        for _ in range(max(spare - 1, 1)):
            again = yield from self._suite.run(new, only)
            if new == self._tree:
                self._note_flaky(failing & passes(again.run))
            if missed := proof - passes(again.run) - self._runs.flaky:
                if only:
                    missed -= yield from self._need_the_others(missed, new)
                self._note_flaky(missed)
                if not proof - self._runs.flaky:
                    return
        if spare > 1:
            again = yield from self._suite.run(old, only)
            if only and proof & passes(again.run):  # the bug may show only beside other tests
                again = yield from self._suite.run(old)
            self._note_flaky(proof & passes(again.run))

    def _need_the_others(self, missed: set[str], tree: str) -> Task[set[str]]:
        """Those that always fail alone and always pass in the suite, and so are not flaky."""
        steady = set(missed)
        for only in ((), (), tuple(sorted(missed))):
            if steady:
                run: TestRun = (yield from self._suite.run(tree, only)).run
                steady = steady - passes(run) if only else steady & passes(run)
        return steady

    def _narrowed(self, tests: set[str]) -> tuple[str, ...]:
        can_narrow = self._runs.candidate.can_narrow and COMMAND not in tests
        return tuple(sorted(tests)) if can_narrow and len(tests) <= _MOST_NARROWED_TO else ()

    def _note_flaky(self, tests: set[str]) -> None:
        self._runs = replace(self._runs, flaky=self._runs.flaky | tests)

    def _still_failing(self) -> set[str]:
        return verdict.still_failing(self._runs, self._demands)

    def _has_proof(self) -> bool:
        shown = verdict.shown_by_originals(self._runs) | verdict.shown_by_new_tests(self._runs)
        return bool(shown - self._runs.flaky)
