"""The names that expressions see, and their values."""

from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from handrail.contract.model import Step
from handrail.core.candidate import Candidate
from handrail.core.diffs import NO_DIFF
from handrail.core.lane import Lane, StepResult
from handrail.core.ledger import proof_view
from handrail.core.run import Run
from handrail.records.facts import ToolUse
from handrail.records.failures import Failure


def lane_scope(run: Run, lane: Lane) -> dict[str, Any]:
    frame, at = lane.frame, lane.at
    diff = run.diffs.get((frame.first_tree, at.tree), NO_DIFF)
    proof = proof_view(at.ledger.proof) if frame.reads_run else None
    return {
        "inputs": frame.inputs,
        "state": frame.state_view,
        "steps": at.results,
        "item": lane.item,
        "error": error_view(at.error),
        "run": {"id": run.id, "diff": diff, "proof": proof},
        "workflow_dir": frame.folder,
    }


def candidate_scope(run: Run, lane: Lane, step: Step, candidate: Candidate) -> dict[str, Any]:
    """As if the step had committed it."""
    scope, result = lane_scope(run, lane), step_result(step, candidate)
    scope["steps"] = {**scope["steps"], step.id: result}
    scope["output"], scope["diff"] = result["output"], candidate.diff
    scope["run"]["diff"] = run.diffs.get((lane.frame.first_tree, candidate.tree), NO_DIFF)
    scope["status"], scope["tools"] = candidate.status, _counted(candidate.tools)
    return scope


def step_result(step: Step, candidate: Candidate) -> StepResult:
    return {
        "status": "succeeded",
        "output": step.output.with_nulls(candidate.output) if step.output else candidate.output,
        "diff": candidate.diff,
        "lanes": candidate.lanes,
        "error": None,
        "agent": candidate.agent,
        "proof": proof_view(candidate.whole_proof),
    }


def error_view(error: Failure | None) -> dict[str, Any] | None:
    return {"fields": {}, "hint": None, "detail": None, **to_builtins(error)} if error else None


def _counted(tools: Sequence[ToolUse]) -> dict[str, int]:
    """An attempt's tool calls, as expressions see them. A shell may be how an agent reads."""
    worked = [use for use in tools if not (use.denied or use.failed)]
    reads = sum(use.kind in ("read", "shell") for use in worked)
    return {"used": len(tools), "failed": len(tools) - len(worked), "read": reads}
