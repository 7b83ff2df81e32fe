"""A proof: run the tests at both ends of a change, and take it through its kind's stages."""

from collections.abc import Callable
from typing import NamedTuple

from handrail.proof import doubts, feedback, verdict
from handrail.proof.change.reading import read_change
from handrail.proof.lab import CannotStart, Lab, Seen
from handrail.proof.runners import startup
from handrail.proof.stages import (
    changed_tests,
    changed_text,
    checks,
    conflict_markers,
    dependencies,
    exit_code,
    hollow,
    incomplete,
    kind,
    loose_ends,
    lost_assertions,
    new_failures,
    new_tests,
    new_versions,
    old_failures,
    only_prose,
    originals,
    outside_code,
    probes,
    red_green,
    same_behaviour,
    special_case,
    steady,
    unneeded,
    untested,
    upheld_tests,
)
from handrail.proof.trial import Refused, Trial
from handrail.proof.verdict import Runs
from handrail.records.inputs import BaselineFinished, ProofFinished
from handrail.records.proof import Proof, Verdict
from handrail.records.proof_effects import Baseline, Prove, ReadChange

Stage = Callable[[Trial], None]

# Whatever the work is, it may break nothing. Its own evidence comes between these.
_FIRST: tuple[Stage, ...] = (
    conflict_markers.check,
    exit_code.check,
    dependencies.check,
    new_failures.check,
    upheld_tests.check,
    originals.check,
)
_LAST: tuple[Stage, ...] = (
    old_failures.check,
    incomplete.check,
    changed_tests.check,
    changed_text.check,
    checks.check,
)

STAGES: dict[str, tuple[Stage, ...]] = {  # by the kind of work
    "fix": (*_FIRST, red_green.check, *_LAST),
    "refactor": (*_FIRST, same_behaviour.check, *_LAST),
    "docs": (*_FIRST, only_prose.check, *_LAST),
    "tests": (*_FIRST, new_tests.check, *_LAST),
    "deps": (*_FIRST, new_versions.check, *_LAST),
    "flaky": (*_FIRST, steady.check, *_LAST),
}
# Red then green shows only that something changed. These show whether it was what matters.
CONTROLS: dict[str, tuple[Stage, ...]] = {
    "fix": (
        *(probes.check, outside_code.check),
        *(hollow.check, special_case.check, lost_assertions.check),
        *(untested.check, unneeded.check, loose_ends.check),
    ),
    "refactor": (outside_code.check, lost_assertions.check, untested.check, loose_ends.check),
}
_OTHER_CONTROLS = (outside_code.check, lost_assertions.check, loose_ends.check)
_BEFORE = "before the change"


class Finding(NamedTuple):
    outcome: BaselineFinished | ProofFinished
    shown: Seen  # the run that shows why


def baseline(lab: Lab, asked: Baseline) -> Finding:
    """What agents are told before any change. Raises CannotStart."""
    lab.stage = _BEFORE
    seen = lab.checkpoint(asked.base, must_start=True)
    # Where nothing is to be proved, writing the missing script may be the very task.
    if cause := seen.run.missing_on_machine or (
        asked.demands.prove and seen.run.missing_in_project
    ):
        raise CannotStart(cause)
    output = seen.output if asked.quotes else None
    note = feedback.before_any_change(asked.suite.command.line, seen.run, asked.demands, output)
    return Finding(BaselineFinished(asked.id, note), seen)


def prove(lab: Lab, asked: Prove) -> Finding:
    """A refusal is a finding too. Raises CannotStart."""
    outcome, shown = _through_the_stages(lab, asked)
    lab.stage = _BEFORE
    if outcome.proof.verdict in ("refused", "doubtful") and lab.refutes_checkpoint(asked.base):
        outcome, shown = _through_the_stages(lab, asked)
    return Finding(outcome, shown)


def _through_the_stages(lab: Lab, asked: Prove) -> tuple[ProofFinished, Seen]:
    trial, reason = _begin(lab, asked), None
    kind.settle(trial, has_agent=asked.has_agent)
    try:
        for stage in STAGES[trial.demands.kind]:
            _enter(stage, trial)
    except Refused as refused:
        reason, trial.shown = str(refused), refused.shown or trial.candidate
    if lab.is_real:  # a scenario's results do not follow from the files
        controls = CONTROLS.get(trial.demands.kind, _OTHER_CONTROLS)
        for control in (outside_code.check,) if reason else controls:
            _enter(control, trial)
    if not reason:
        lab.keep_as_checkpoint(trial.tree, trial.candidate)
    proof = _proof(trial, refused=reason is not None)
    detail = feedback.on_the_change(
        proof,
        run=trial.shown.run,
        output=trial.shown.output,
        readable=asked.readable if trial.change.hides_tests else None,
    )
    raised = dict.fromkeys(doubt.kind for doubt in proof.doubts)
    mendable = tuple(each for each in raised if doubts.KINDS[each].mended_by == "agent")
    return ProofFinished(asked.id, proof, reason, detail, mendable), trial.shown


def _enter(stage: Stage, trial: Trial) -> None:
    trial.lab.stage = stage.__module__.rpartition(".")[2].replace("_", " ")
    stage(trial)


def _begin(lab: Lab, asked: Prove) -> Trial:
    lab.stage = _BEFORE
    checkpoint = lab.checkpoint(asked.base)
    lab.stage = "with the change"
    is_seen = asked.tree == asked.base and not checkpoint.is_recalled
    candidate = checkpoint if is_seen else lab.run(asked.tree)
    before, after = checkpoint.run, candidate.run
    lacks_script = asked.demands.prove and before.missing_in_project and after.missing_in_project
    cause = (before.missing_on_machine and after.missing_on_machine) or lacks_script
    # An agent may yet write a module that is missing. With no agent, there is nothing to judge.
    if not (cause or asked.has_agent or any(run.passed or run.failed for run in (before, after))):
        cause = startup.both_lack(checkpoint.output, candidate.output)
    # A candidate that breaks its own set-up has a failure that blocks nothing.
    if cause and cause.class_ == "blocked":
        raise CannotStart(cause)
    command = asked.suite.command.line
    judges = "; ".join([command, *asked.demands.checks])  # a change may silence any of them
    both = ReadChange(base=asked.base, tree=asked.tree, command=judges, readable=asked.readable)
    return Trial(
        lab,
        asked.demands,
        base=asked.base,
        tree=asked.tree,
        command=command,
        task=asked.task,
        runs=Runs(read_change(lab.trees, both, installs=lab.installs), before, after),
        checkpoint=checkpoint,
        candidate=candidate,
        shown=candidate,
        upheld=asked.upheld,
    )


def _proof(trial: Trial, *, refused: bool) -> Proof:
    order, flaky, broken = list(doubts.KINDS), trial.runs.flaky, trial.broken
    raised = [] if refused else [d for d in trial.doubts if d.kind not in trial.demands.allow]
    undoubted: Verdict = "proved" if trial.proved else "passed"
    return Proof(
        "refused" if refused else "doubtful" if raised else undoubted,
        fixed=tuple(sorted(trial.fixed)),
        broken=tuple(sorted(broken)),
        failing=tuple(sorted(verdict.failures(trial.runs.candidate) - broken - flaky)),
        flaky=tuple(sorted(flaky - trial.steadied)),
        doubts=tuple(sorted(raised, key=lambda doubt: order.index(doubt.kind))),
        kind=trial.demands.kind,
        marks=tuple(trial.marks),
        notes=tuple(trial.notes),
    )
