"""Judges: agent steps that run beside another step, to gate its work or to pick a lane."""

from typing import Any

from msgspec import to_builtins

from handrail.contract.model import AgentWork, JudgeGate, Step
from handrail.core.candidate import Candidate
from handrail.core.kernel import Task
from handrail.core.steps.agent import Attempts
from handrail.core.steps.brief import Brief
from handrail.core.visit import Visit
from handrail.records import events
from handrail.records.failures import Failed, failure


def judge(visit: Visit, gate: JudgeGate, candidate: Candidate) -> Task[dict[str, Any]]:
    """Fails closed: a judge that gives no valid verdict has not passed the work."""
    lanes = to_builtins(candidate.lanes, enc_hook=dict)
    evidence = {"output": candidate.output, "lanes": lanes, "patch": candidate.diff["patch"]}
    work = {**candidate.terms, **{name: value for name, value in evidence.items() if value}}
    try:
        return (yield from consult(visit, gate.judge, candidate.tree, [work]))
    except Failed as failed:
        detail = failed.failure.message
        raise Failed(failure("eval_error", "judge_failed", detail=detail, gate=gate.name)) from None


def consult(
    visit: Visit, step: Step, tree: str | None, artifacts: list[Any]
) -> Task[dict[str, Any]]:
    """Run a judge's step on these files, and give its output."""
    own = Visit(visit.run, visit.lane, step)
    own.tree = tree
    own.lineage = f"{visit.lineage}/{visit.attempt}"
    assert isinstance(step.work, AgentWork)
    own.emit(events.StepStarted())
    try:
        brief = Brief(own, step.work)
        brief.sender = visit.candidate.agent if visit.candidate else None
        brief.artifacts = artifacts
        verdict = yield from Attempts(own, brief, judge).until_accepted()
    except Failed as failed:
        own.emit(events.StepFinished("failed", error=failed.failure))
        raise
    own.emit(events.StepFinished("succeeded", verdict.output))
    return dict(verdict.output)
